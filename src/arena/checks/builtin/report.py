"""Gathers what one built-in check saw into its `CheckRun`."""

import re
import time
from pathlib import Path

from arena.checks.context import CheckContext
from arena.core import wording
from arena.core.evidence import Artifact, CheckRun, Execution, Outcome
from arena.core.finding import CHECK, Finding, raised
from arena.core.text import excerpt, one_line, printable

MAX_FINDINGS = 25


class Observations:
    """Collects a check's faults. The check passes if it examined something and found none."""

    def __init__(self, command: str, runner: str, context: CheckContext) -> None:
        self.say = context.task.say
        self.examined = 0
        self.tests: dict[str, Outcome] = {}
        self.measurements: dict[str, str] = {}
        self._command = command
        self._runner = runner
        self._context = context
        self._began = time.monotonic()
        self._findings: dict[str, Finding] = {}
        self._notes: list[str] = []
        self._artifacts: list[Artifact] = []
        self._timed_out = False

    @property
    def failed(self) -> bool:
        return bool(self._findings)

    @property
    def time_left(self) -> float:
        return max(self._context.timeout - (time.monotonic() - self._began), 0.0)

    @property
    def log(self) -> Path:
        return self._context.folder / self._context.stem / "output.log"

    def fault(
        self,
        title: str,
        identity: str,
        *,
        file: str | None = None,
        line: int | None = None,
        quote: str | None = None,
        expected: str | None = None,
    ) -> None:
        finding = raised(
            CHECK,
            one_line(title, 400),
            identity=f"{self._runner} {identity}",
            file=file,
            line=line,
            quote=one_line(quote) if quote else None,
            expected=one_line(expected) if expected else None,
        )
        self._findings.setdefault(finding.id, finding)

    def missing(self, path: str) -> None:
        title = self.say("builtin.does_not_exist", path=path)
        self.fault(title, f"missing {path}", file=path)

    def time_out(self) -> None:
        self._timed_out = True
        limit = f"{self._context.timeout:g}"
        title = self.say("builtin.did_not_end", limit=limit)
        self.fault(f"{self._command} {title}", f"time-out {self._command}")

    def broke(self, title: str, identity: str, done: Execution) -> None:
        """Record that a command failed or timed out, with its output."""
        if done.timed_out:
            self.time_out()
        else:
            self.fault(title, identity)
        self.note(excerpt(done.output.strip(), 1500))

    def nothing_applies(self, why: str) -> None:
        """Pass a check that names no target, when the tree has nothing for it to examine."""
        self.examined += 1
        self.measurements["examined"] = "nothing"
        self.note(why)

    def note(self, text: str) -> None:
        if text and text not in self._notes:
            self._notes.append(printable(text))

    def attach(self, name: str, suffix: str, data: bytes, media_type: str) -> None:
        plain = re.sub(r"\W+", "-", name).strip("-")[-60:]
        path = f"{self._context.stem}/{len(self._artifacts) + 1}-{plain}{suffix}"
        (self._context.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self._context.folder / path).write_bytes(data)
        self._artifacts.append(Artifact(name, path, media_type))

    def finish(self) -> CheckRun:
        if not self.examined and not self.failed:
            title = self.say("builtin.found_nothing_examine")
            self.fault(f"{self._command} {title}", f"nothing {self._command}")
        findings = tuple(self._findings.values())
        lines = [_line(finding) for finding in findings[:MAX_FINDINGS]]
        if (more := len(findings) - MAX_FINDINGS) > 0:
            lines.append(self.say("builtin.more", more=more))
        return CheckRun(
            command=self._command,
            tree=self._context.tree,
            passed=not findings,
            timed_out=self._timed_out,
            seconds=time.monotonic() - self._began,
            runner=self._runner,
            tests=self.tests,
            output=excerpt("\n".join([*lines, *self._notes]), 6000),
            log=str(self.log.relative_to(self._context.folder)) if self.log.exists() else "",
            findings=findings[:MAX_FINDINGS],
            artifacts=tuple(self._artifacts),
            measurements=self.measurements,
        )


def _line(finding: Finding) -> str:
    place = wording.place(finding)
    return finding.title if finding.title.startswith(place) else f"{place}: {finding.title}"
