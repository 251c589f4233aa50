"""Runs a reviewer's probe: a command that should fail now, and pass once the fault is mended."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.checks.compare import word
from arena.core.evidence import Execution
from arena.core.facts import Showing
from arena.core.task import Task
from arena.workspace.workspace import Workspace

_LONGEST = 120.0
_OWN_FAULT = re.compile(
    r'File "<(?:string|stdin)>", line \d+[^\n]*\n(?:    .*\n)*(?:Syntax|Indentation|Name)Error'
    r"|\[(?:eval|stdin)\]:\d+\n(?:.*\n){1,4}(?:Syntax|Reference)Error"
    r"|sh: (?:-c: )?(?:line )?\d+: (?:[Ss]yntax error|unexpected EOF)"
    r"|ERROR: (?:file or directory )?not found|error: unrecognized arguments: .*\n +inifile"
)
_UNKNOWN_NAME = re.compile(
    r"cannot import name '(\w+)'|module '[\w.]+' has no attribute '(\w+)'"
    r"|No module named '?(?:\w+\.)*(\w+)|(\w+) is not a function|export named '(\w+)'"
    r"|can't open file '(?:[^']*/)?([^'/]+)'"
)
_DEEPER_FRAME = re.compile(r'File "(?!<string>|<stdin>|<frozen)[^"]*", line \d+.*\n')


@dataclass(frozen=True)
class Prober:
    workspace: Workspace
    task: Task
    base: str
    tree: str

    def show(self, probe: str, file: str | None) -> Showing:
        changed = [change.path for change in self.workspace.store.changes(self.base, self.tree)]
        now, has_read = self._run(probe, self.tree, [*filter(None, [file]), *changed[:200]])
        if now.ok:
            return "passes"
        if self._run(probe, self.base)[0].ok:
            return "regressed"
        if self._misses_what_was_asked(probe, now):
            return "fails"
        if _is_broken(now):
            return "void"
        if has_read:
            return "fails"
        # What fails in just the same way with no project at all never got as far as its code.
        alone = self._run(probe, self.workspace.store.empty)[0]
        return "void" if _gist(alone) == _gist(now) else "fails"

    def _misses_what_was_asked(self, probe: str, now: Execution) -> bool:
        """Tell whether the probe fails for want of a name or a file that the task asks for."""
        files = self.workspace.store.files(self.tree)
        tested = re.findall(r"(?:\s-[defsx]|\./)\s*['\"]?([\w./-]+)", probe)
        absent = [p for p in tested if not any(f"/{f}".endswith(f"/{p}") for f in files)]
        names = [*_unknown_names(now), *absent]
        return any(re.search(word(name), self.task.words) for name in names)

    def _run(self, probe: str, tree: str, watched: Sequence[str] = ()) -> tuple[Execution, bool]:
        """Run the probe, and tell whether it read a watched file, where access times are kept."""
        with self.workspace.checkout(tree) as checkout:
            listing = self.workspace.store.files(tree) if watched else {}
            files = [checkout.path / path for path in watched if path in listing]
            files = [file for file in files if file.is_file() and not file.is_symlink()]
            for file in files:
                os.utime(file, ns=(0, file.stat().st_mtime_ns))
            limit = min(self.workspace.settings.check_timeout, _LONGEST)
            done = checkout.run(probe.replace("\0", ""), timeout=limit)
            return done, any(map(_was_read, files))


def _was_read(file: Path) -> bool:
    return file.exists() and file.stat().st_atime_ns > 0


def _is_broken(run: Execution) -> bool:
    if run.exit_code in (126, 127) or _OWN_FAULT.search(run.output):
        return True
    return bool(_unknown_names(run)) and not _DEEPER_FRAME.search(run.output)


def _unknown_names(run: Execution) -> list[str]:
    return ["".join(groups) for groups in _UNKNOWN_NAME.findall(run.output)]


def _gist(run: Execution) -> tuple[int, str]:
    return run.exit_code, re.sub(r"0x[0-9a-f]+|[\d.]+", "", run.output)
