"""Runs a linter on the base and the candidate, and blames the change for the difference."""

import posixpath
import re
from dataclasses import dataclass
from functools import cache, partial

from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.line import CommandLine
from arena.checks.builtin.lint import diagnostics, novelty, rules
from arena.checks.builtin.lint.novelty import Occurrence
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext
from arena.core.errors import SetupError
from arena.core.evidence import CheckRun, Execution
from arena.core.text import one_line
from arena.formats.encoding import decode
from arena.workspace import reading
from arena.workspace.git import split
from arena.workspace.process import MAX_LOG_BYTES
from arena.workspace.store import Change

USAGE = "@lint [--all] CMD"
_NOT_FOUND = 127
_CRASH = (
    r"(?m)^Traceback \(most recent|INTERNAL ERROR|internal compiler error|panicked at"
    r"|errors prevented further checking"
)


@dataclass(frozen=True)
class _Pass:
    done: Execution
    seen: list[Occurrence]
    # Whether it stopped, or its log did, before all was said.
    cut_short: bool


@dataclass(frozen=True)
class LintCheck:
    command: str
    linter: str
    # Whether old diagnostics count too.
    all: bool
    protected: tuple[str, ...] = ()
    evidence: frozenset[str] = frozenset({"diagnostics"})

    def run(self, context: CheckContext) -> CheckRun:
        report = Observations(self.command, "lint", context)
        report.examined = 1
        own = self._lint(context, context.tree, "output", report)
        if context.tree == context.base:
            self._require_program(own.done)
            self._judge(own, own, {}, report)
            return report.finish()
        changed = rules.changed_rules(context, self.linter)
        needs_base = not self.all and bool(own.seen or changed)
        base = self._lint(context, context.base, "base", report) if needs_base else None
        renamed = _renames(context)
        self._judge(base, own, renamed, report)
        if changed and not report.failed:
            self._judge_by_old_rules(context, changed, base, renamed, report)
        diff = reading.diff(context.workspace.store, context.base, context.tree, context=0)
        if mutes := rules.new_mutes(diff):
            report.measurements["new comments that mute a diagnostic"] = str(mutes)
        return report.finish()

    def _judge_by_old_rules(
        self,
        context: CheckContext,
        changed: list[Change],
        base: _Pass | None,
        renamed: dict[str, str],
        report: Observations,
    ) -> None:
        tree = context.workspace.store.compose(context.tree, {c.path: c.old for c in changed})
        strict = self._lint(context, tree, "base-rules", report)
        flags = " ".join(f"--unprotect {change.path}" for change in changed)
        remedy = report.say("builtin.base_rules_report", flags=flags)
        self._blame(self._new(base, strict, renamed), report, remedy)
        # A linter that the change sets up cannot run without its new files.
        was_set_up = all(change.old for change in changed) or (base and base.done.ok)
        if was_set_up and not report.failed and not _is_explained(base, strict):
            self._fail(strict, report)
            report.note(remedy)

    def _lint(self, context: CheckContext, tree: str, name: str, report: Observations) -> _Pass:
        log, files = report.log.with_stem(name), TreeFiles(context, tree)
        with context.workspace.checkout(tree) as checkout:
            done = checkout.run(self.linter, timeout=report.time_left, log=log)
        if done.timed_out:
            report.time_out()
        output = log.read_bytes().decode(errors="replace").replace(f"{checkout.inside}/", "//")
        found = diagnostics.read(output, cache(partial(_locate, files)))
        texts = context.workspace.store.read_many(tree, {each.file for each in found})
        rows = {path: decode(data).split("\n") for path, data in texts.items()}
        seen = []
        for each in found:
            source = rows.get(each.file, [])[each.line - 1 : each.line] if each.line else []
            seen.append(Occurrence(each.file, each.line, each.message, "".join(source).strip()))
        is_cut = done.exit_code >= _NOT_FOUND or log.stat().st_size >= MAX_LOG_BYTES
        return _Pass(done, seen, is_cut or bool(re.search(_CRASH, output)))

    def _require_program(self, done: Execution) -> None:
        if done.exit_code == _NOT_FOUND and not re.match(r"\S*/", self.linter):
            raise SetupError(
                f"`{self.linter}` did not start: {one_line(done.output)}",
                "Install it, or put it on PATH",
            )

    def _new(self, base: _Pass | None, own: _Pass, renamed: dict[str, str]) -> list[Occurrence]:
        return novelty.new(base.seen, own.seen, renamed) if base and not self.all else own.seen

    def _judge(
        self, base: _Pass | None, own: _Pass, renamed: dict[str, str], report: Observations
    ) -> None:
        new = self._new(base, own, renamed)
        report.measurements["diagnostics"] = f"{len(new)} new, {len(own.seen) - len(new)} old"
        self._blame(new, report)
        if not new and not _is_explained(base, own):
            self._fail(own, report)

    def _fail(self, own: _Pass, report: Observations) -> None:
        status = own.done.exit_code
        title = report.say("builtin.fails_status_old", linter=self.linter, status=status)
        report.broke(title, f"fails {self.linter}", own.done)

    def _blame(
        self, new: list[Occurrence], report: Observations, remedy: str | None = None
    ) -> None:
        for each in new:
            report.fault(
                report.say("builtin.diagnostic", message=each.message),
                f"{each.gist} {each.source}",
                file=each.file,
                line=each.line,
                quote=each.source,
                expected=remedy,
            )


def _is_explained(base: _Pass | None, own: _Pass) -> bool:
    """Tell whether the linter passed, or failed on old diagnostics that failed the base too."""
    return own.done.ok or bool(own.seen and base and not base.done.ok and not own.cut_short)


def _locate(files: TreeFiles, name: str) -> str | None:
    """Find the file that a diagnostic names: from the top after `//`, else from any folder."""
    path = posixpath.normpath(name[2:]) if name.startswith("//") else files.locate(name)
    if path in files.listing:
        return path
    tail = "/" + posixpath.normpath(name)
    if not re.search(r"\.\w+$", tail):
        return None
    ends = [path for path in files.listing if f"/{path}".endswith(tail)]
    return min(ends, key=len, default=None)


def _renames(context: CheckContext) -> dict[str, str]:
    words = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R")
    fields = split(context.workspace.store.git(*words, context.base, context.tree))
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def parse(command: str, text: str) -> LintCheck:
    everything = re.match(r"--all(\s+|$)", text)
    linter = CommandLine(USAGE).shell_command(text[everything.end() :] if everything else text)
    return LintCheck(command, linter, bool(everything))
