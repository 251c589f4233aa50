"""Running git."""

import os
import subprocess
from collections.abc import Iterable, Mapping
from pathlib import Path

from arena.core.errors import DiskFull, SetupError
from arena.core.text import one_line


class GitError(SetupError):
    pass


def git(
    *words: str,
    cwd: Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    allow: tuple[int, ...] = (0,),
) -> bytes:
    # A hook's GIT_DIR or GIT_INDEX_FILE would aim these commands at the wrong repository.
    kept = ("GIT_CONFIG_GLOBAL", "GIT_CEILING_DIRECTORIES", "GIT_EXEC_PATH")
    ambient = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or k in kept}
    quiet = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    try:
        done = subprocess.run(
            ["git", "-c", "core.fsmonitor=false", *words],
            cwd=cwd,
            env={**ambient, **quiet, **(env or {})},
            input=stdin,
            capture_output=True,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise SetupError("git is not installed", "Install git and put it on PATH") from None
    if done.returncode not in allow:
        raise _failure(words[0], done.stderr.decode(errors="replace"))
    return done.stdout


def _failure(command: str, said: str) -> SetupError:
    if "No space left" in said or "quota exceeded" in said:
        return DiskFull()
    return GitError(f"git {command} failed: {one_line(said, 300)}", "Mend that and try again")


def split(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join(fields: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{field}\0" for field in fields))
