"""Counts what the statistics need of one run, to be kept in its summary row."""

import re
from dataclasses import dataclass, field

from arena.core.budget import Usage
from arena.journal.views.run_state import RunState


@dataclass(frozen=True)
class Tally:
    roles: dict[str, Usage] = field(default_factory=dict)
    models: dict[str, Usage] = field(default_factory=dict)
    # Each as "rung: signal".
    escalations: tuple[str, ...] = ()
    # For each reviewer, the standing of each distinct finding.
    findings: dict[str, list[str]] = field(default_factory=dict)
    # The reviewer, if any, who passed work that the user then rejected.
    misses: tuple[str, ...] = ()
    # The lessons that were in force, and those that caught something.
    lessons: tuple[str, ...] = ()
    catches: tuple[str, ...] = ()


def tally(state: RunState) -> Tally:
    members = [member for staffed in state.staff.values() for member in staffed.members]
    roles = dict.fromkeys((member.role for member in members), Usage())
    models = dict.fromkeys((member.agent for member in members), Usage())
    for (role, model), usage in state.spending.items():
        roles[role] = roles.get(role, Usage()) + usage
        models[model] = models.get(model, Usage()) + usage
    standings: dict[str, dict[str, str]] = {}
    for review in (review for turn in state.rounds for review in turn.reviews):
        for finding in review.findings:
            standings.setdefault(review.role, {}).setdefault(finding.id, finding.standing)
        standings.setdefault(review.role, {})
    bases = [
        finding.basis
        for turn in state.rounds
        for finding in turn.findings
        if finding.basis and finding.standing == "confirmed"
    ]
    carried = dict.fromkeys(id for staffed in state.staff.values() for id in staffed.lessons)
    cited = dict.fromkeys(word for basis in bases for word in re.findall(r"\w[\w.-]*\w", basis))
    return Tally(
        roles=roles,
        models=models,
        escalations=tuple(f"{step.step}: {step.signal}" for step in state.escalations),
        findings={role: list(found.values()) for role, found in standings.items()},
        misses=_misses(state),
        lessons=tuple(carried),
        catches=tuple(id for id in cited if id in carried or re.fullmatch("L[0-9a-f]{8}", id)),
    )


def _misses(state: RunState) -> tuple[str, ...]:
    """Name the reviewer, if any, who passed work that the user rejected in the end."""
    word = state.judgements[-1] if state.judgements else None
    if not word or word.accepted or not state.result or state.result.status != "approved":
        return ()
    present = {review.role for turn in state.rounds for review in turn.reviews}
    if word.reviewer in present:
        return (word.reviewer,)
    # The lesson may go to a specialist who was not there. A lone reviewer answered for everything.
    return tuple(present) if len(present) == 1 else ()
