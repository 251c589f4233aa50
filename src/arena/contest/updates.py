"""Builds a candidate from a sift, and updates it with what traces and its other parts find."""

from collections.abc import Callable, Collection
from dataclasses import replace

from arena.contest.candidate import (
    APPROVED,
    LEVELS,
    Candidate,
    Level,
    Option,
    candidate_id,
    file_of,
)
from arena.contest.records import Found, Sift

# What an answer gains by holding for another part. A part's own strong evidence stays ahead.
_SHARED = 0.3
# What an earlier investigation's answers keep, once a later one has seen the ledger.
_SUPERSEDED = 0.3


def sifted_candidate(sift: Sift) -> Candidate:
    level = Level().move("needs-review", sift.problem) if sift.problem else Level()
    return Candidate(
        id=candidate_id(sift.commit),
        fix=sift.commit,
        subject=sift.subject,
        signal=sift.signal,
        signs=sift.signs,
        files=sift.files,
        levels=(level, level, level),
    )


def with_findings(
    candidate: Candidate,
    found: Found,
    wrong: Callable[[Candidate, int], Collection[str]],
    is_investigated: bool,
    was_investigated: bool,
) -> Candidate:
    """Take in a trace. What a person approved or an investigator found earlier outlasts it."""
    files = tuple(dict.fromkeys(file_of(option.value) for option in found.options[0]))
    if candidate.level(1).state == "hit" and any(found.options):
        # The platform has shown that the baseline has the fault, whatever git makes of its lines.
        found = replace(found, grounds=None, problem="")
    if was_investigated and found.problem:
        return candidate
    candidate = replace(
        candidate,
        share=found.share,
        presence=found.presence,
        functions=found.functions,
        files=files or candidate.files,
    )
    for number, options in zip(LEVELS, found.options, strict=True):
        level = candidate.level(number)
        level = level if found.problem else level.revived()
        if level.final:
            continue
        approved = tuple(o for o in level.options if o.evidence.startswith(APPROVED))
        if was_investigated:
            options = _with_earlier(options, level.options, _SUPERSEDED if is_investigated else 1)
        level = replace(level, options=merged(approved, options))
        if found.problem and not approved:
            level = _stopped(level, found)
        else:
            level = level.judged(wrong(candidate.with_level(number, level), number))
        candidate = candidate.with_level(number, level)
    return candidate


def shared_with(level: Level, value: str, why: str) -> Level:
    own = next((o for o in level.options if o.value == value), Option(value, 0.0, "", False))
    evidence = "; ".join(filter(None, (own.evidence, why)))
    raised = replace(own, confidence=min(own.confidence + _SHARED, 1.0), evidence=evidence)
    return replace(level, options=_best_first(merged((raised,), level.options)))


def merged(first: tuple[Option, ...], rest: tuple[Option, ...]) -> tuple[Option, ...]:
    """Join two lists, with each value where it stands first."""
    options: dict[str, Option] = {}
    for option in (*first, *rest):
        options.setdefault(option.value, option)
    return tuple(options.values())


def _stopped(level: Level, found: Found) -> Level:
    level = level.reach(
        "rejected" if found.grounds else "needs-review", found.problem, found.grounds
    )
    # The lines that a fix changes may be newer than its fault, which an investigator can find.
    return replace(level, lacks="answers") if found.grounds == "not-in-baseline" else level


def _with_earlier(
    options: tuple[Option, ...], earlier: tuple[Option, ...], weight: float
) -> tuple[Option, ...]:
    kept = tuple(replace(o, confidence=round(o.confidence * weight, 4)) for o in earlier)
    return merged(_best_first((*options, *kept)), ())


def _best_first(options: tuple[Option, ...]) -> tuple[Option, ...]:
    return tuple(sorted(options, key=lambda option: -option.confidence))
