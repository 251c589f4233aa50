"""Takes a run from its task to its outcome, and moves it up a tier if it was routed too low."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from arena.agents.asking import is_small
from arena.checks.discover import touches_code
from arena.core.errors import OverBudget, SetupError
from arena.core.events import Planned, Routed
from arena.core.task import Tier
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.hiring import hire_expert
from arena.engine.job import Job, Outcome
from arena.engine.root_job import root_job
from arena.engine.round.escalation import NextTier
from arena.engine.round.examiner import Examiner
from arena.engine.round.loop import carry_out
from arena.engine.round.tester import testing
from arena.engine.tiers.attempts import race
from arena.engine.tiers.complex import build, build_in_phases
from arena.engine.tiers.planning import planned


def perform(run: Run) -> Outcome:
    run.agents.require_programs(run.project.root / run.project.folder)
    try:
        with run.limits.timed():
            return _verify(run) if run.state.started.verifies else _solve(run)
    except OverBudget as error:
        return Outcome(tree=run.state.base, reason="budget", detail=str(error))


def _job(run: Run, kind: str) -> Job:
    started, library = replace(run.state.started, base=run.base), run.guidance.library
    return root_job(run.store, library, run.settings, started, kind, run.limits.cancel)


def _verify(run: Run) -> Outcome:
    kind = "code"
    # The kind chooses reviewers and lessons, and is not worth loading the classifier without them.
    if run.task.text and (run.agents.reviewer_model or run.guidance.lessons):
        from arena.engine.routing.classifier import classify

        kind = classify(run.task.text).kind
    why = run.task.say("run.given_change_judged")
    run.log.append(Routed(tier="medium", kind=kind, confidence=1.0, why=why), "route")
    job = _job(run, kind)
    changed = (change.path for change in run.store.changes(job.base, job.start))
    with testing(run, job, bool(run.task.text) and touches_code(changed)) as job:
        return carry_out(run, job)


def _solve(run: Run) -> Outcome:
    routed = run.log.step("route", Routed, partial(_route, run))
    if routed.tier != "simple":
        return _on_files(run, routed, _job(run, routed.kind))
    from arena.engine.tiers import simple

    if outcome := simple.reply(run, routed):
        return outcome
    why = run.task.say("run.answer_failed_gate")
    routed = _reroute(run, routed, "medium", why)
    job = _job(run, routed.kind).hinted(background=simple.background(run))
    outcome = _on_files(run, routed, job)
    return replace(outcome, answer=_written_answer(run, outcome))


def _on_files(run: Run, routed: Routed, job: Job) -> Outcome:
    with testing(run, job, routed.kind == "code") as job:
        return _at_tier(run, routed, job)


def _at_tier(run: Run, routed: Routed, job: Job) -> Outcome:
    say, settings = run.task.say, run.settings
    # What already fails, or cannot run at all, is known before anything is spent.
    _ = Examiner(run, job).baseline
    if job.tester and job.tester.is_expected:
        job.tester.start()
    hire_expert(run, job)
    if routed.tier == "complex":
        plan = Planned(phases=True) if settings.phases else planned(run, job)
        if plan.subtasks or plan.phases or run.agents.thinker is None:
            return _complex(run, job, plan)
        _reroute(run, routed, "medium", say("run.no_usable_plan") + plan.problem)
        return carry_out(run, job)
    if settings.attempts > 1:
        return race(run, job, settings.attempts)

    def replan() -> bool:
        return not planned(run, job).problem

    outcome = carry_out(run, job, NextTier(replan, routed.soft))
    if not outcome.escalated:
        return outcome
    _reroute(run, routed, "complex", say("run.one_solver_not"))
    examination = outcome.verdict.examination if outcome.verdict else None
    is_sound = examination and not (examination.tampered or examination.tests.broken)
    carried = replace(job, start=outcome.tree if is_sound else job.start)
    return _complex(run, carried, planned(run, job))


def _complex(run: Run, job: Job, plan: Planned) -> Outcome:
    return build_in_phases(run, job) if plan.phases else build(run, job, plan)


def _route(run: Run) -> Routed:
    from arena.agents import classifier
    from arena.engine.routing import router

    model = run.agents.thinker

    def ask(kinds: Sequence[str]) -> tuple[Tier, str] | None:
        assert model
        role = teams.prompt(run.guidance, router.CLASSIFIER, run.task, model)
        recorded = run.recorded(model, "route", router.CLASSIFIER)
        return classifier.classify(recorded, role, run.task, kinds)

    # The default embedded model is not fetched and loaded for an opinion.
    is_at_hand = model is not None and (bool(run.settings.model) or not is_small(model))
    started, precedents = run.state.started, run.precedents()
    asker, can_check = ask if is_at_hand else None, partial(_can_check, run)
    return router.route(started, run.settings, run.agents, precedents, asker, can_check)


def _can_check(run: Run) -> bool:
    """Say whether the checks work here. If the task needs them, its baseline reports why not."""
    try:
        _ = Examiner(run, _job(run, "code")).baseline
    except SetupError:
        return False
    return True


def _reroute(run: Run, routed: Routed, tier: Tier, why: str) -> Routed:
    again = replace(routed, tier=tier, why=why, soft=False)
    return run.log.step(f"route/{routed.tier}-{tier}", Routed, lambda: again)


def _written_answer(run: Run, outcome: Outcome) -> str | None:
    """A question that had to be answered in a file still prints its answer."""
    changes = run.store.changes(run.base, outcome.tree) if outcome.approved else ()
    if len(changes) != 1 or changes[0].old is not None:
        return None
    return run.store.text(outcome.tree, changes[0].path).strip()
