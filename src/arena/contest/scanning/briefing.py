"""Tells an investigator what the contest knows of a fix: its challenges, and the ledger."""

from collections.abc import Iterator

from arena.contest.planning import all_tries
from arena.contest.state import SentAnswer, State
from arena.contest.strategy import Strategy
from arena.contest.team_state import Try
from arena.core.text import one_line
from arena.trace.records import Trace

_KINDS = ("line", "origin", "class")
_MOST_CHALLENGES = 3
_CONTEST = (
    "This is for a contest, whose judges hold the fault's line at the baseline, its origin and its "
    "class. Wrong answers are limited, so give runners-up too."
)
_NO_LINE = (
    "The baseline lacks the lines that the fix changes. If it has the fault all the same, in "
    "code that was rewritten since, name that line of the baseline."
)


def notes(state: State, found: Trace) -> list[str]:
    """List the facts, with those first that matter most if the list is cut."""
    return [
        _CONTEST,
        *[_NO_LINE] * (found.in_baseline is False),
        *map(_verdict, _tries(state, found.fix)),
        *_earlier(state, found.fix),
        *_proposals(state, found.fix),
        *_challenges(state, found.fix),
        *_other_classes(state, found.fix),
    ]


def ruled_out(state: State, fix: str) -> set[str]:
    """Collect the origins and classes that are wrong for every open track of the fix."""
    tries, found = _tries(state, fix), set()
    for level in (2, 3):
        opened = [c for c in state.parts(fix) if c.track and c.level(level).state != "hit"]
        wrong = [
            {t.value for t in tries if t.outcome == "wrong" and t.was_sent_to(*place, level)}
            for place in ((c.challenge or "", c.track) for c in opened)
        ]
        found |= set.intersection(*wrong) if wrong else set()
    return found


def _tries(state: State, fix: str) -> list[Try]:
    """List this member's answers for the fix, and anyone's on the tracks that it holds."""
    own = {attempt.id for attempt in state.attempts_on(fix)}
    held = {(c.challenge, c.track) for c in state.parts(fix) if c.track}
    return [
        one
        for one in all_tries(state)
        if one.id in own or (one.level > 1 and (one.challenge, one.track) in held)
        if one.outcome != "refused" and state.stands(one)
    ]


def _verdict(one: Try) -> str:
    where = f"challenge {one_line(one.challenge, 80)}" + f", track {one.track}" * bool(one.track)
    said = one.message if isinstance(one, SentAnswer) else ""
    words = f' The platform said: "{one_line(said, 300)}"' if said else ""
    return f"The {_KINDS[one.level - 1]} {one.value} was sent to {where}: {one.outcome}.{words}"


def _earlier(state: State, fix: str) -> Iterator[str]:
    """Recall the last investigation, since each one is a new conversation."""
    sent = {one.value for one in _tries(state, fix)}
    for traced in state.investigations.get(fix, [])[-1:]:
        for options in traced.faults[0].options[1:]:
            for option in [one for one in options[:3] if one.value not in sent]:
                why = one_line(option.evidence, 240)
                yield f"Ranked high by the last investigation, and not sent: {option.value} ({why})"
        yield from (f"In the last investigation: {one_line(note, 300)}" for note in traced.notes)


def _proposals(state: State, fix: str) -> Iterator[str]:
    for proposal in state.proposals.get(fix, ()):
        if said := " ".join(filter(None, (*proposal.answers, proposal.why))):
            yield f"Suggested by {proposal.by}: {said}"


def _challenges(state: State, fix: str) -> Iterator[str]:
    strategy, fits = Strategy(state), dict[str, float]()
    for part in state.parts(fix):
        fits |= {part.challenge: float("inf")} if part.challenge else strategy.fits(part)
    for name in sorted(fits, key=lambda name: -fits[name])[:_MOST_CHALLENGES]:
        if (challenge := state.challenge(name)) is None:
            continue
        scope = f" Its faults are in {one_line(', '.join(challenge.scope), 300)}."
        text = one_line(f"{challenge.title} {challenge.description}", 800)
        words = f' It says: "{text}"'
        facts = scope * bool(challenge.scope) + words * bool(text)
        yield f"The fix may belong to challenge {one_line(name, 80)}.{facts}"


def _other_classes(state: State, fix: str) -> Iterator[str]:
    """Show how the judges have classed other faults, since each has habits of their own."""
    for attempt in state.ledger.values():
        candidate = state.candidates[attempt.candidate]
        if (attempt.level, attempt.outcome) == (3, "accepted") and candidate.fix != fix:
            yield f'The judges took {attempt.value} for "{one_line(candidate.subject, 80)}".'
