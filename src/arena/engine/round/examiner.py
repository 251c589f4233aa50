"""Runs all the checks that apply to one job, and joins their results into one examination."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import PurePosixPath

from arena.checks.discover import discover, touches_code
from arena.checks.gate.gate import Gate
from arena.checks.obstacles.blame import Blame
from arena.core.codec import dump
from arena.core.errors import SetupError
from arena.core.events import Began
from arena.core.evidence import Baseline, CheckRun, Examination, Proof, Tests
from arena.core.excuses import could_pass, judged
from arena.core.finding import CHECK, finding_id, raised
from arena.core.protocols import Check
from arena.core.task import PROSE_KINDS
from arena.core.text import excerpt, one_line
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.round.documents import rewritten_design, with_readmes
from arena.engine.round.leaks import leaks
from arena.engine.round.rendering import with_rendering
from arena.languages.paths import is_code, name_of
from arena.roles.lessons import Lesson
from arena.roles.relevance import Work, applies
from arena.system.secrets import masked_output

_MOST_NAMES = 200
MARKERS = rb"(?m)^(?:<<<<<<< ours|>>>>>>> theirs)\r?$"


class Examiner:
    def __init__(self, run: Run, job: Job) -> None:
        self._run, self._job = run, job
        # Every verdict asks again, and these search the tree and match every lesson.
        self._proving = cache(self._find_proving)
        self._additional = cache(self._find_additional)

    @cached_property
    def baseline(self) -> Baseline:
        job = self._job
        checks = job.checks.given + (() if job.kind in PROSE_KINDS else job.checks.found)
        if not checks and not self._custom:
            return Baseline(job.base)

        def measure() -> Baseline:
            self._run.log.append(Began(scope=job.scope, step="baseline", who=", ".join(checks)))
            gate = self._main if checks == job.checks.proving else self._gate(checks, job.base)
            baseline = gate.baseline() if job.is_root else _tolerant(gate, checks, job.base)
            if job.is_root:
                self._blame.on_baseline(baseline)
            for hint in gate.hints(baseline):
                self._run.notify(hint)
            return baseline

        return self._run.log.step(f"baseline/{job.base}/{finding_id(*checks)}", Baseline, measure)

    def changed(self, tree: str) -> tuple[str, ...]:
        return tuple(change.path for change in self._run.store.changes(self._job.base, tree))

    def required(self, tree: str) -> tuple[str, ...]:
        """List the commands that must pass on this tree."""
        custom = (check.name for check in self._custom)
        return (*self._proving(tree), *self._additional(tree), *custom)

    def examine(self, tree: str, label: str) -> Examination:
        job = self._job
        if job.checks.conflicts:
            return self._markers(tree)
        run = self._run
        whole = with_rendering(run, job, self._by_working_checks(tree, label), label)
        found = (*leaks(run.store, job.task, job.base, tree), *rewritten_design(run, job, tree))
        return with_readmes(run, job, replace(whole, findings=(*found, *whole.findings)))

    def _by_working_checks(self, tree: str, label: str) -> Examination:
        """Raise if the checks cannot judge this tree here."""
        job = self._job
        if not job.is_root or tree == job.base:
            return self._by_checks(tree, label)
        self._blame.before_checks(job.base, tree, self._proving(tree) + self._additional(tree))
        whole = self._by_checks(tree, label)
        self._blame.on_candidate(self.baseline, whole)
        return whole

    def _by_checks(self, tree: str, label: str) -> Examination:
        job = self._job
        whole = self._by_proving(tree, label)
        if not job.is_root and whole.proof == "fixed":
            # A planner's check is no proof.
            whole = replace(whole, proof="held", proof_by=None)
        started = self._run.state.started
        if started.refusal and tree == started.tree != job.base:
            title = job.task.say("run.refusal")
            refused = raised(CHECK, title + one_line(started.refusal, 600), identity="refusal")
            return replace(whole, findings=(refused, *whole.findings))
        if started.parent and tree == started.tree != job.base and could_pass(whole):
            nothing = raised(CHECK, job.task.say("landing.nothing_new"), identity="nothing new")
            return replace(whole, findings=(nothing, *whole.findings))
        if not could_pass(whole):
            return whole
        if additional := self._additional(tree):
            more = self._examine_by(additional, job.base, tree, f"{label}-more")
            whole = self._with_lessons(_joined(whole, more))
        if job.checks.floor and job.checks.floor != tree and could_pass(whole):
            checks = (*self._proving(job.checks.floor), *self._additional(job.checks.floor))
            kept = self._examine_by(checks, job.checks.floor, tree, f"{label}-earlier")
            whole = _joined(whole, _as_floor(kept, whole))
        return whole

    def _by_proving(self, tree: str, label: str) -> Examination:
        job, checks = self._job, self._proving(tree)
        if job.checks.proving or not checks:
            return self._main.examine(tree, self.baseline, label=label, only=checks)
        gate = self._gate(checks, job.base)
        found = gate.examine(tree, _tolerant(gate, checks, job.base), label=label)
        # The project had no tests, so these are the change's own.
        return replace(found, proof_by="solver") if found.proof_by and not self._custom else found

    def _find_proving(self, tree: str) -> tuple[str, ...]:
        job = self._job
        if job.is_root and not job.checks.proving and touches_code(self.changed(tree)):
            return discover(self._run.store, tree)
        applies = job.checks.found and (tree == job.base or self._bears_on_code(tree))
        return job.checks.given + (job.checks.found if applies else ())

    def _bears_on_code(self, tree: str) -> bool:
        """A document or picture that code names is data to it. Packaging names the README."""
        if touches_code(changed := self.changed(tree)):
            return True
        names = [name_of(path) for path in changed[:_MOST_NAMES]]
        # Code may build a file's name, as in f"messages/{code}.txt", so its folder counts too.
        folders = (PurePosixPath(path).parent.name for path in changed[:_MOST_NAMES])
        names += [f"{name}{end}" for name in dict.fromkeys(folders) if name for end in "/\"'"]
        readers = self._run.store.mentioning(tree, *names)
        return any(is_code(path) and name_of(path) != "setup.py" for path in readers)

    def _find_additional(self, tree: str) -> tuple[str, ...]:
        """List the checks that can refuse a candidate but prove nothing, such as a lesson's."""
        job, changed = self._job, self.changed(tree)
        commands = [*job.checks.extra, *(lesson.check for lesson in self._lessons(changed))]
        commands += self._run.settings.extra_checks if job.is_root else ()
        return tuple(c for c in dict.fromkeys(commands) if c and c not in self._proving(tree))

    def _lessons(self, changed: Sequence[str]) -> list[Lesson]:
        job = self._job
        return [
            lesson
            for lesson in (self._run.guidance.lessons if job.is_root else ())
            if lesson.check and applies(lesson, Work(job.task.text, job.kind, tuple(changed)))
        ]

    def _with_lessons(self, examination: Examination) -> Examination:
        """A lesson whose check failed is named, for the solver and for the statistics."""
        failed = {run.command for run in judged(examination).checks if not run.passed}
        broken = (x for x in self._lessons(self.changed(examination.tree)) if x.check in failed)
        cited = (
            replace(raised(CHECK, x.line, identity=x.id, expected=x.check), basis=x.id)
            for x in broken
        )
        return replace(examination, findings=(*cited, *examination.findings))

    def _examine_by(self, checks: Sequence[str], base: str, tree: str, label: str) -> Examination:
        gate = self._gate(checks, base, whole=False)
        return gate.examine(tree, _tolerant(gate, checks, base), label=label)

    @property
    def _blame(self) -> Blame:
        run, job = self._run, self._job
        return Blame(run.workspace.for_part(job.cancel), job.task, run.state.started.verifies)

    @cached_property
    def _main(self) -> Gate:
        return self._gate(self._job.checks.proving, self._job.base)

    def _gate(self, checks: Sequence[str], base: str, whole: bool = True) -> Gate:
        run, job = self._run, self._job
        custom: list[Callable[[str], CheckRun]] = [partial(self._observe, c) for c in self._custom]
        return Gate(
            run.workspace.for_part(job.cancel, holdouts=whole and job.is_root),
            task=job.task,
            base=base,
            checks=checks,
            folder=run.folder,
            custom=custom if whole else (),
            deadline=lambda: run.limits.seconds_left,
            is_proving=whole,
        )

    @property
    def _custom(self) -> tuple[Check, ...]:
        return self._run.agents.checks if self._job.is_root else ()

    def _observe(self, check: Check, tree: str) -> CheckRun:
        with AgentWorkspace(
            self._run, self._job, tree, seat="check", agent=check.name, step=""
        ) as desk:
            seen = check.observe(desk)
        return CheckRun(
            command=check.name,
            tree=tree,
            passed=seen.passed is True and "failed" not in seen.tests.values(),
            runner="python" if seen.tests else "",
            tests=dict(seen.tests),
            output=excerpt(masked_output(seen.output), 16_000),
        )

    def _markers(self, tree: str) -> Examination:
        job = self._job
        texts = self._run.store.read_many(tree, job.checks.conflicts)
        title = job.task.say("run.merge_conflict_unresolved")
        findings = tuple(
            raised(CHECK, title, identity="conflict", file=path, line=_line(data, found.start()))
            for path, data in texts.items()
            if (found := re.search(MARKERS, data))
        )
        proof: Proof = "none" if findings else "fixed"
        return Examination(base=job.base, tree=tree, findings=findings, proof=proof)


def _tolerant(gate: Gate, checks: Sequence[str], base: str) -> Baseline:
    """A check of work still to be done may name a program that the work is to create."""
    try:
        return gate.baseline()
    except SetupError as error:
        runs = (CheckRun(command=c, tree=base, passed=False, output=str(error)) for c in checks)
        return Baseline(base, tuple(runs))


def _as_floor(kept: Examination, whole: Examination) -> Examination:
    """An earlier phase's tests must pass. This run wrote them, so it may edit but not drop them."""
    edits = {edit.id for edit in (*whole.edits, *(edit for edit in kept.edits if edit.new))}
    findings = tuple(finding for finding in kept.findings if finding.id not in edits)
    tests = kept.tests if findings else Tests()
    guards = kept.checks + kept.guards
    return Examination(
        base=kept.base, tree=kept.tree, guards=guards, tests=tests, findings=findings
    )


def _joined(first: Examination, more: Examination) -> Examination:
    """Join two examinations. `more` can refuse the candidate, and adds nothing to the proof."""
    added = dump(replace(more.tests, fixed=()))
    tests = {
        name: tuple(dict.fromkeys(ids + added[name])) for name, ids in dump(first.tests).items()
    }
    return replace(
        first,
        checks=first.checks + more.checks,
        comparisons=first.comparisons + more.comparisons,
        guards=first.guards + more.guards,
        tests=Tests(**tests),
        findings=first.findings + more.findings,
        edits=first.edits + more.edits,
        changed_tests=tuple(dict.fromkeys(first.changed_tests + more.changed_tests)),
        notes=tuple(dict.fromkeys(first.notes + more.notes)),
    )


def _line(data: bytes, offset: int) -> int:
    return data.count(b"\n", 0, offset) + 1
