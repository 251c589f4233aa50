"""Records people's and agents' proposals and decisions. Nothing here submits an answer."""

import itertools
from dataclasses import replace

from arena.contest import answers
from arena.contest.candidate import (
    APPROVED,
    LEVELS,
    Candidate,
    Grounds,
    IllegalMove,
    Option,
    candidate_id,
)
from arena.contest.records import Assigned, Proposal, Review, Settled
from arena.contest.scanning.scan import sift
from arena.contest.state import SentAnswer, State
from arena.contest.store import Contest
from arena.contest.team_state import Outcome
from arena.core.errors import UsageError
from arena.core.text import one_line, printable
from arena.trace.repository import Repository
from arena.trace.trace import trace


def find(state: State, name: str) -> Candidate:
    """Find the candidate that an id, a unique prefix or its fix's full hash names."""
    name = name.strip().lower()
    if name in state.candidates:
        return state.candidates[name]
    named = [c for c in state.candidates.values() if c.fix.startswith(name) and len(name) >= 4]
    fixes = {candidate.fix for candidate in named}
    if len(fixes) > 1:
        raise UsageError(f"More than one candidate starts with {name!r}", "Give more of its id")
    if not fixes:
        raise UsageError(
            f"There is no candidate {one_line(name)!r}",
            "See `arena contest candidates`, or `propose` the commit",
        )
    return state.candidates[candidate_id(fixes.pop())]


def propose(
    contest: Contest,
    fix: str,
    by: str,
    why: str = "",
    hints: tuple[str, str, str] = ("", "", ""),
    quote: str = "",
) -> Candidate:
    """Put a commit first in line for the workers, who check any suggested answer against git."""
    rules = contest.read().rules
    repo = Repository(rules.repo)
    commit = repo.commit(fix)
    if repo.is_ancestor(commit.id, rules.baseline):
        raise UsageError(f"The baseline already holds {commit.id[:12]}", "Propose a later fix")
    line, first, weakness = (
        _answer(repo, rules.baseline, level, text) if text.strip() else ""
        for level, text in zip(LEVELS, hints, strict=True)
    )
    if quote.strip():
        _check_line(repo, rules.baseline, commit.id, line, quote, by)
    proposal = Proposal(
        sift=replace(sift(commit), subject=commit.subject, problem=""),
        by=one_line(by, 60) or "someone",
        why=one_line(why, 1000),
        answers=(line, first, weakness),
        quote=quote.strip()[:1000],
    )
    contest.record(lambda s: None if proposal in s.proposals.get(commit.id, ()) else proposal)
    return contest.read().candidates[candidate_id(commit.id)]


def approve(contest: Contest, name: str, level: int, answer: str | None, why: str) -> Candidate:
    """Record that a person vouches for an answer, once git shows that it is possible."""
    state = contest.read()
    candidate = find(state, name)
    if not why.strip():
        raise UsageError("An approval needs its evidence", "Say in --why what you checked")
    if answer is None:
        wrong = state.wrong(candidate, level)
        left = [o.value for o in candidate.level(level).options if o.value not in wrong]
        if not left:
            raise UsageError(f"L{level} of {candidate.id} has no answer to approve", "Give one")
        answer = left[0]
    value = _answer(Repository(state.rules.repo), state.rules.baseline, level, answer)
    if value in state.wrong(candidate, level):
        raise UsageError(f"The platform has turned down {value}", "Give another answer")
    copy = None
    if candidate.level(level).state == "rejected":
        names = (f"{candidate.id}-r{number}" for number in itertools.count(1))
        copy = next(free for free in names if free not in state.candidates)
    option = Option(value, 1.0, f"{APPROVED}: {one_line(why, 1000)}", True)
    review = Review(candidate=candidate.id, level=level, action="approve", option=option, copy=copy)
    return _decide(contest, review)


def reject(contest: Contest, name: str, level: int, grounds: Grounds, why: str) -> Candidate:
    candidate, note = find(contest.read(), name), one_line(why, 1000)
    review = Review(candidate=candidate.id, level=level, action="reject", note=note)
    return _decide(contest, replace(review, grounds=grounds))


def reopen(contest: Contest, name: str, level: int) -> Candidate:
    state = contest.read()
    candidate = find(state, name)
    now = candidate.level(level).state
    if now != "needs-review" and not (now == "ready" and state.wrong(candidate, level)):
        raise UsageError(
            f"L{level} of {candidate.id} is {now}",
            "Only a level that needs review, or is ready after a wrong answer, is reopened",
        )
    return _decide(contest, Review(candidate=candidate.id, level=level, action="reopen"))


def assign(contest: Contest, name: str, challenge: str, track: str | None) -> Candidate:
    state = contest.read()
    candidate, known = find(state, name), state.challenge(challenge)
    if known is None:
        listed = ", ".join(one.id for one in state.challenges[:20]) or "none; run `sync`"
        raise UsageError(f"There is no challenge {challenge!r}", f"The platform lists {listed}")
    if track is not None and known.track(track) is None:
        listed = ", ".join(one.id for one in known.tracks) or "none"
        raise UsageError(f"{challenge} has no track {track!r}", f"It has {listed}")
    if candidate.level(1).state == "hit":
        held = candidate.track if known.track(candidate.track) else None
        track = track or held
        if (challenge, held or track) != (candidate.challenge, track):
            raise UsageError(f"{candidate.id} has hit a track of {candidate.challenge} and stays")
    contest.record(lambda _: Assigned(candidate.id, challenge, track))
    return state.candidates[candidate.id]


def resolve(contest: Contest, name: str, outcome: Outcome, track: str | None) -> SentAnswer:
    """Record the outcome that a person gives for an attempt that the platform leaves unclear."""

    def choose(state: State) -> Settled:
        attempt = state.ledger.get(name)
        if attempt is None:
            raise UsageError(f"There is no attempt {name!r}", "See `arena contest ledger`")
        if attempt.outcome not in ("unknown", "unseen"):
            raise UsageError(f"Attempt {name} is already known to be {attempt.outcome}")
        challenge = state.challenge(attempt.challenge)
        if track is not None and not (challenge and challenge.track(track)):
            raise UsageError(f"{attempt.challenge} has no track {track!r}", "See `status`")
        return Settled(attempt=name, outcome=outcome, source="person", track=track)

    contest.record(choose)
    return contest.read().ledger[name]


def _check_line(repo: Repository, baseline: str, fix: str, line: str, quote: str, by: str) -> None:
    """Refuse a named line at once, while whoever named it can still mend it."""
    from arena.trace.model.lines import with_line

    if not line:
        raise UsageError("A quote needs its line", "Give the location too, as FILE:LINE")
    with_line(repo, trace(repo, fix, baseline=baseline), *answers.location(line), quote, by)


def _decide(contest: Contest, review: Review) -> Candidate:
    def choose(state: State) -> Review:
        try:
            state.after_review(review)
        except IllegalMove:
            now = state.candidates[review.candidate].level(review.level).state
            raise UsageError(
                f"L{review.level} of {review.candidate} is {now}", "That is final"
            ) from None
        return review

    contest.record(choose)
    return contest.read().candidates[review.copy or review.candidate]


def _answer(repo: Repository, baseline: str, level: int, text: str) -> str:
    if level == 3:
        return answers.weakness(text)
    if level == 2:
        origin = repo.resolve(text)
        if not repo.is_ancestor(origin, baseline):
            raise UsageError(f"{origin[:12]} is not in the baseline", "Give one of its ancestors")
        return origin
    path, line = answers.location(text)
    lines = repo.lines(baseline, path) if path == printable(path) else None
    if lines is None or line > len(lines):
        raise UsageError(
            f"The baseline has no line {line} in {one_line(path)}",
            "Give the path from the repository's root, and the line as it stands at the baseline",
        )
    return f"{path}:{line}"
