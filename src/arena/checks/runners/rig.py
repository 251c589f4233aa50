"""Sets reporters up in a checkout's scratch folder, and gathers what they wrote."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

from arena.checks.runners import records
from arena.checks.runners.report import Report
from arena.workspace.checkout import Checkout

_INJECTED = Path(__file__).parent / "inject"
_MAX_LINE = 1_000_000


class Rig:
    """`origin` is the user's own tree, given when a check could read it by mistake."""

    def __init__(self, checkout: Checkout, ambient: Mapping[str, str], origin: Path | None) -> None:
        self._checkout = checkout
        self._hooks = checkout.scratch / "hooks"
        self._reports = checkout.scratch / "reports"
        self._reports.mkdir()
        shutil.copytree(_INJECTED, self._hooks, ignore=shutil.ignore_patterns("__*"))
        (self._hooks / "sitecustomize.py").write_text("__import__('_arena_hook').install()\n")
        self.env = {
            "ARENA_CHECKOUT": str(checkout.inside),
            "ARENA_ORIGIN": str(origin or ""),
            "PYTHONPATH": os.pathsep.join(
                filter(None, [str(self._hooks), ambient.get("PYTHONPATH")])
            ),
        }

    def adapt(self, command: str) -> str:
        """A command that sets its own PYTHONPATH would lose the reporters."""
        own = shlex.quote(str(self._hooks))
        return re.sub(r"(?<![\w'\"$-])PYTHONPATH=(?=\S)", lambda m: f"{m[0]}{own}:", command)

    def gather(self, log: Path) -> Report:
        report = Report()
        for file in sorted(self._reports.glob("*.jsonl")):
            records.read(_lines(file), report)
        return report


def _lines(file: Path) -> Iterator[str]:
    """The check could have left a link or a pipe in a report's place."""
    if file.is_symlink() or not file.is_file():
        return
    with file.open(encoding="utf-8", errors="replace") as text:
        while line := text.readline(_MAX_LINE):
            yield line.rstrip("\r\n")
