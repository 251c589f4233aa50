"""Puts one finding before the referee, in a fresh context."""

from collections.abc import Sequence

from arena.agents.judging.referee import Case, rule
from arena.core.events import Began, Examined
from arena.core.facts import Fact, Ruled, TestsWritten, of_kind
from arena.core.needs import Refer
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.round.agent_workspace import AgentWorkspace
from arena.engine.round.reviewer_tree import reviewer_tree
from arena.workspace import reading

REFEREE = "referee"


def refer(run: Run, job: Job, need: Refer, facts: Sequence[Fact], step: str) -> Ruled:
    seat, finding, tree = run.agents.referee, need.finding, need.tree
    assert seat
    examined = [fact for fact in of_kind(facts, Examined) if fact.examination.tree == tree][-1]
    written = of_kind(facts, TestsWritten)
    test = next((t for one in written for t in one.requirements if t.id == finding.id), None)
    case = Case(
        task=run.clarified(job.task),
        diff=reading.diff(run.store, job.base, tree),
        finding=finding,
        dispute=need.dispute,
        checks=job.checks.visible,
        edit=next((edit for edit in examined.examination.edits if edit.id == finding.id), None),
        command=test.command if test else None,
        files=written[0].files if test else (),
    )
    if seat.command:
        tree = reviewer_tree(run.store, run.base, tree, seat.command)
    if test and job.tester:
        tree = job.tester.tests.laid_over(written[0], tree)
    run.limits.check()
    number = examined.round
    run.log.append(Began(scope=job.scope, round=number, step="refer", who=finding.title))
    with AgentWorkspace(
        run, job, tree, round=number, seat=REFEREE, agent=seat.name, step=step
    ) as desk:
        ruling, reason = rule(run.respondent(seat.holder, step, REFEREE, job.cancel), case, desk)
    return Ruled(
        scope=job.scope,
        tree=need.tree,
        finding=finding.id,
        probe=finding.probe,
        dispute=need.dispute,
        ruling=ruling,
        reason=reason,
    )
