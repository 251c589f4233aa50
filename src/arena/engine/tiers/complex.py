"""The complex tier: decompose, solve side by side, merge, and judge the whole."""

from dataclasses import replace

from arena.core.events import Planned
from arena.engine.context import Run
from arena.engine.job import Job, Outcome
from arena.engine.round.loop import carry_out
from arena.engine.tiers import phases
from arena.engine.tiers.subtasks import assemble

CLEAN_ROUNDS = 2


def build(run: Run, job: Job, plan: Planned) -> Outcome:
    settings = run.settings
    whole = replace(
        job,
        scope="whole",
        checks=job.checks.with_extra(part.check for part in plan.subtasks if part.check),
        clean_rounds=settings.clean_rounds or min(CLEAN_ROUNDS, settings.max_rounds),
    )
    if not (plan.phases or settings.phases):
        return _deliver(run, whole, plan)
    outcome = carry_out(run, phases.architecture(whole))
    if not outcome.approved:
        return outcome
    outcome = _deliver(run, phases.prototype(whole, outcome), plan)
    for phase in ("hardening", "polish"):
        if not outcome.approved:
            break
        earlier = outcome
        outcome = carry_out(run, phases.following(whole, phase, earlier))
        if outcome.tree == whole.base:
            outcome = outcome.as_part_of(earlier.tree)
    return outcome


def _deliver(run: Run, whole: Job, plan: Planned) -> Outcome:
    assembly = assemble(run, whole, plan.subtasks)
    if assembly.failure:
        return assembly.failure
    is_whole = bool(plan.subtasks) and not assembly.unfinished
    background = "\n".join(filter(None, (whole.hints.background, *assembly.unfinished)))
    job = replace(whole, start=assembly.tree, judge_first=is_whole)
    outcome = carry_out(run, job.hinted(background=background))
    return outcome.as_part_of(assembly.tree) if outcome.tree == whole.base else outcome
