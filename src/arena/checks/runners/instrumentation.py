"""Sets reporters up in a checkout's scratch folder, and gathers what they wrote."""

import os
import re
import shlex
import shutil
from collections.abc import Container, Iterator, Mapping
from pathlib import Path

from arena.checks.runners import cargo, go, junit, records, shims, tap
from arena.checks.runners.report import Report
from arena.workspace.checkout import Checkout

_INJECTED = Path(__file__).parent / "inject"
_MAX_LINE = 1_000_000
_READERS = {".jsonl": records.read, ".go": go.read, ".cargo": cargo.read}


class Instrumentation:
    """`origin` is the user's own tree, given when a check could read it by mistake."""

    def __init__(self, checkout: Checkout, ambient: Mapping[str, str], origin: Path | None) -> None:
        self._checkout = checkout
        self._hooks = checkout.scratch / "hooks"
        self._reports = checkout.scratch / "reports"
        self._reports.mkdir()
        shutil.copytree(_INJECTED, self._hooks, ignore=shutil.ignore_patterns("__*"))
        (self._hooks / "sitecustomize.py").write_text("__import__('_arena_hook').install()\n")
        search = ambient.get("PATH", os.defpath)
        self.env = {
            "ARENA_CHECKOUT": str(checkout.inside),
            "ARENA_ORIGIN": str(origin or ""),
            "PATH": f"{shims.write(self._hooks, self._reports, search)}:{search}",
            "PYTHONPATH": ":".join(filter(None, [str(self._hooks), ambient.get("PYTHONPATH")])),
            "NODE_OPTIONS": (
                f'--require "{self._hooks}/_arena_node.cjs" {ambient.get("NODE_OPTIONS", "")}'
            ),
        }
        # By the file system's own clock: what has changed after this, the check wrote.
        self.since = self._reports.stat().st_ctime_ns

    def adapt(self, command: str) -> str:
        """A command that sets its own PYTHONPATH would lose the reporters."""
        own = shlex.quote(str(self._hooks))
        return re.sub(r"(?<![\w'\"$-])PYTHONPATH=(?=\S)", lambda m: f"{m[0]}{own}:", command)

    def gather(self, log: Path, committed: Container[str]) -> Report:
        """Files and output are read only where no runner was heard, or tests would count twice."""
        report = Report()
        for file in sorted(self._reports.glob("*")):
            if read := _READERS.get(file.suffix):
                read(_lines(file), report)
        if not report.runners:
            files = junit.written(self._checkout.path, self.since, committed)
            junit.read(map(Path.read_bytes, files), report)
        if not report.runners:
            tap.read(_lines(log), report)
        return report


def _lines(file: Path) -> Iterator[str]:
    """The check could have left a link or a pipe in a report's place."""
    if file.is_symlink() or not file.is_file():
        return
    with file.open(encoding="utf-8", errors="replace") as text:
        while line := text.readline(_MAX_LINE):
            yield line.rstrip("\r\n")
