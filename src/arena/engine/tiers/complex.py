"""The complex tier: decompose, solve side by side, merge, and judge the whole."""

from dataclasses import replace

from arena.core.events import Planned
from arena.engine.context import Run
from arena.engine.job import Job, Outcome
from arena.engine.round.loop import carry_out
from arena.engine.tiers import phases
from arena.engine.tiers.planning import planned
from arena.engine.tiers.subtasks import Assembly, assemble

CLEAN_ROUNDS = 2


def build(run: Run, job: Job, plan: Planned) -> Outcome:
    settings = run.settings
    rounds = settings.clean_rounds or min(CLEAN_ROUNDS, settings.max_rounds)
    whole = replace(job, scope="whole", clean_rounds=rounds)
    return _judge_whole(run, whole, assemble(run, whole, plan))


def build_in_phases(run: Run, job: Job) -> Outcome:
    """The next phase's reviewers confirm each phase, so one clean round is the default."""
    whole = replace(job, clean_rounds=run.settings.clean_rounds or 1)
    outcome = carry_out(run, phases.architecture(whole))
    if not outcome.approved:
        return outcome
    whole = phases.designed(run.store, whole, outcome.tree)
    prototype = phases.prototype(whole, outcome)
    # Without --phases the planner has been asked once already, and chose them.
    step = "plan" if run.settings.phases else "plan-from-design"
    assembly = assemble(run, prototype, planned(run, prototype, step))
    # A resumed run keeps the work of the gates that it has begun.
    is_built = assembly.is_whole and prototype.scope not in run.state.staff
    if is_built and phases.fits_one_review(run.store, whole.base, assembly.tree):
        return _judge_whole(run, phases.all_at_once(prototype), assembly)
    outcome = _judge_whole(run, prototype, assembly)
    whole = replace(whole, checks=whole.checks.with_extra(assembly.checks))
    for phase in ("hardening", "polish"):
        if not outcome.approved:
            break
        job = phases.following(run.store, whole, phase, outcome)
        outcome = _going_on_from(outcome, carry_out(run, job), whole.base)
    return outcome


def _judge_whole(run: Run, whole: Job, assembly: Assembly) -> Outcome:
    if assembly.failure:
        return assembly.failure
    background = "\n".join(filter(None, (whole.hints.background, *assembly.unfinished)))
    checks = whole.checks.with_extra(assembly.checks)
    job = replace(whole, start=assembly.tree, judge_first=assembly.is_whole, checks=checks)
    outcome = carry_out(run, job.hinted(background=background))
    return outcome.as_part_of(assembly.tree) if outcome.tree == whole.base else outcome


def _going_on_from(earlier: Outcome, later: Outcome, base: str) -> Outcome:
    """What earlier phases said of a tree still holds, if this one left it as it was."""
    if later.tree == base:
        return later.as_part_of(earlier.tree)
    if later.tree != earlier.tree:
        return later
    return replace(
        later,
        reviews=earlier.reviews + later.reviews,
        seen_by=earlier.seen_by + later.seen_by,
        summary=later.summary or earlier.summary,
    )
