"""Finds Arena's own Python for a command in the sandbox, wherever Arena is installed."""

import sys
from collections.abc import Callable
from pathlib import Path

# Makes a path readable in the sandbox, and gives its name there.
Show = Callable[[Path], Path]


def interpreter(show: Show) -> list[str]:
    """Give the words that start it with the standard library alone, in no virtual environment.

    With -I, neither the working folder nor PYTHONPATH can shadow an import.
    """
    program = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    prefix = Path(sys.base_prefix).resolve()
    if program.is_relative_to(prefix):
        program = show(prefix) / program.relative_to(prefix)
    return [str(program), "-I", "-S"]


def package_folders() -> list[Path]:
    return [Path(entry) for entry in sys.path if entry.endswith("-packages")]
