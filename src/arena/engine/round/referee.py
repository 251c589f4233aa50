"""Puts findings before the referee, each in a fresh context. Edits to old tests share one."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from arena.agents.judging.referee import Decision, Hearing
from arena.core.events import Began, Examined
from arena.core.facts import Fact, Ruled, TestsWritten, of_kind
from arena.core.finding import Finding, finding_id
from arena.core.needs import Refer
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.reviewer_evidence import screenshots
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.round.reviewer_tree import reviewer_tree
from arena.workspace import reading

REFEREE = "referee"
# A change of test framework edits every test, and a conversation for each would use up the budget.
_EDITS_AT_ONCE = 25


@dataclass(frozen=True)
class Referee:
    run: Run
    job: Job
    facts: Sequence[Fact]
    tree: str

    def hearings(self, wanted: Sequence[Refer]) -> list[Sequence[Refer]]:
        """Group what is wanted by the conversation that will rule on it."""
        ids = {edit.id for edit in self._examined.examination.edits}
        edits = [need for need in wanted if need.finding.id in ids]
        groups = (edits[n : n + _EDITS_AT_ONCE] for n in range(0, len(edits), _EDITS_AT_ONCE))
        return [*groups, *([need] for need in wanted if need not in edits)]

    def rule(self, group: Sequence[Refer]) -> list[Ruled]:
        log, keys = self.run.log, [self._key([need]) for need in group]
        if not all(log.recall(key, Ruled) for key in keys):
            for need, key, (ruling, reason) in zip(group, keys, self._hear(group), strict=True):
                ruled = Ruled(
                    scope=self.job.scope,
                    tree=self.tree,
                    finding=need.finding.id,
                    probe=need.finding.probe,
                    dispute=need.dispute,
                    ruling=ruling,
                    reason=reason,
                )
                log.append(ruled, key)
        return [recorded for key in keys if (recorded := log.recall(key, Ruled))]

    def _hear(self, group: Sequence[Refer]) -> list[Decision]:
        finding, edits = group[0].finding, {e.id: e for e in self._examined.examination.edits}
        if finding.id in edits:
            with self._hearing(group, None) as hearing:
                return hearing.on_edits([edits[need.finding.id] for need in group])
        tests = (
            (one, test) for one in of_kind(self.facts, TestsWritten) for test in one.requirements
        )
        written, test = next((pair for pair in tests if pair[1].id == finding.id), (None, None))
        with self._hearing(group, written) as hearing:
            command, files = (test.command, written.files) if test and written else (None, ())
            return [
                hearing.on_finding(self._with_lesson(finding), group[0].dispute, command, files)
            ]

    def _with_lesson(self, finding: Finding) -> Finding:
        """Spell out a cited lesson, or the referee would take its breach for a matter of taste."""
        cited = [x.line for x in self.run.guidance.lessons if x.id in (finding.basis or "")]
        return (
            replace(finding, basis="\n".join((finding.basis or "", *cited))) if cited else finding
        )

    @contextlib.contextmanager
    def _hearing(self, group: Sequence[Refer], tests: TestsWritten | None) -> Iterator[Hearing]:
        run, job, tree, seat = self.run, self.job, self.tree, self.run.agents.referee
        assert seat
        if seat.command:
            tree = reviewer_tree(run.store, run.base, tree, seat.command)
        if tests and job.tester:
            tree = job.tester.tests.laid_over(tests, tree)
        run.limits.check()
        number, step = self._examined.round, self._key(group)
        run.log.append(
            Began(scope=job.scope, round=number, step="refer", who=group[0].finding.title)
        )
        diff = reading.diff(run.store, job.base, self.tree)
        with AgentWorkspace(
            run, job, tree, round=number, seat=REFEREE, agent=seat.name, step=step
        ) as desk:
            respondent = run.respondent(seat.holder, step, REFEREE, job.cancel)
            task, pictures = (
                run.clarified(job.task),
                screenshots(self._examined.examination, run.folder),
            )
            yield Hearing(respondent, desk, task, diff, job.checks.visible, pictures)

    @property
    def _examined(self) -> Examined:
        return [e for e in of_kind(self.facts, Examined) if e.examination.tree == self.tree][-1]

    def _key(self, group: Sequence[Refer]) -> str:
        first = group[0]
        heard = finding_id(first.finding.probe, first.dispute)
        return self.job.key(REFEREE, self.tree, first.finding.id, heard, len(group))
