"""Derives weights, each with its causes, from the platform's replies.

Nothing here is stored. The weights follow from the ledger and the team's tries, so a corrected
outcome corrects them too.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from posixpath import dirname, splitext

from arena.contest.candidate import Candidate, file_of
from arena.contest.fit import NAMED, fit, own_words
from arena.contest.platform import Challenge
from arena.contest.state import State
from arena.contest.team_state import Try
from arena.trace.messages import words

_LOWEST, _HIGHEST = 0.05, 8.0
# For each outcome of a line, the factor on each kind of weight.
_OF_A_LINE = {
    "accepted": {"file": 1.3, "folder": 1.2, "sign": 1.3, "home": 1.7, "commit": 0.5},
    "wrong": {"file": 0.9, "sign": 0.95, "home": 0.6, "candidate": 0.3, "commit": 0.6},
    "duplicate": {"file": 0.7, "home": 1.3, "candidate": 0.1, "commit": 0.3},
}
_OF_A_CLASS_OR_ORIGIN = {"accepted": 1.2, "wrong": 0.85}
# For an origin or a class that was wrong for another part of the same fix.
_WRONG_FOR_A_PART = 0.4
# A fault is seldom in a file that its fix changes only in passing.
_SIDE_FILE = 0.25
# The odds that a challenge's fault is none of the candidates.
_UNLISTED = 0.3
# A challenge is clear when it fits this many times better than the next.
_LEAD = 1.5
# The signal that a proposal is worth, and the factor for a file that a challenge names.
_PROPOSED, _NAMED_FILE = 0.5, 3.0


@dataclass(frozen=True)
class Weight:
    on: str
    factor: float
    causes: tuple[str, ...]


@dataclass(frozen=True)
class ChallengeMatch:
    challenge: str | None
    # That challenge's part of all the fit.
    share: float
    why: str


class Strategy:
    """Scores and assigns candidates, given the state at one moment."""

    def __init__(self, state: State) -> None:
        # A platform may also list challenges of other kinds, which have no tracks.
        self._challenges = tuple(c for c in state.challenges if c.tracks) or state.challenges
        self._words = own_words(self._challenges)
        self._homes: dict[str, dict[str, float]] = {}
        self._known_odds: dict[str, dict[str, float]] = {}
        self._candidates = state.candidates
        self._threshold = state.rules.threshold
        self.weights: dict[str, Weight] = {}
        theirs = [one for one in state.team.tries.values() if one.id not in state.ledger]
        for one in filter(state.stands, theirs):
            self._learn(one, None, f"{one.member}'s ")
        for attempt in filter(state.stands, state.ledger.values()):
            self._learn(attempt, state.candidates[attempt.candidate], "")

    def factor(self, on: str) -> float:
        return self.weights[on].factor if on in self.weights else 1.0

    def score(self, candidate: Candidate) -> float:
        """Multiply the odds of the candidate's signal by every weight that bears on it."""
        signal, factor = _signal(candidate), self._factor_on(candidate)
        return signal * factor / (signal * factor + 1 - signal)

    def belief(self, candidate: Candidate, challenge: Challenge) -> float:
        """Estimate the chance that the candidate is one of the challenge's unopened tracks.

        Each of those has a fault, so a candidate is as likely as its rivals there leave it.
        """
        own = self._odds(candidate).get(challenge.id, 0.0)
        rivals = self._all_odds.get(challenge.id, 0.0) - (0.0 if _is_settled(candidate) else own)
        unopened = sum(track.level == 0 for track in challenge.tracks) or 1
        return 1 - (1 - own / (own + max(rivals, 0.0) + _UNLISTED)) ** unopened

    def of_answer(self, candidate: Candidate, value: str) -> float:
        return self.factor(f"answer {value}") * self.factor(_for_fix(value, candidate))

    def worth_tracing(self, candidate: Candidate) -> bool:
        return bool(candidate.proposed_by) or self.score(candidate) >= self._threshold

    def assign(
        self, candidate: Candidate, tried_out: frozenset[str] = frozenset()
    ) -> ChallengeMatch:
        """Choose the best-fitting challenge, leaving out those in `tried_out`."""
        if candidate.challenge:
            return ChallengeMatch(candidate.challenge, 1.0, "set by a person or an accepted answer")
        fits = self.fits(candidate)
        ranked = sorted((c for c in fits if c not in tried_out), key=lambda name: -fits[name])
        if not ranked:
            return ChallengeMatch(None, 0.0, "it fits no challenge" + " that is left" * bool(fits))
        best = ranked[0]
        rivals = [name for name in ranked if fits[name] * _LEAD > fits[best]]
        if len(rivals) > 1:
            return ChallengeMatch(None, 0.0, f"it fits {', '.join(rivals[:5])} about as well")
        return ChallengeMatch(best, fits[best] / sum(fits.values()), "its files and words fit best")

    def fits(self, candidate: Candidate) -> dict[str, float]:
        """Score each challenge that could hold the candidate. Its main file counts most."""
        found: dict[str, float] = {}
        for at, path in enumerate(candidate.files):
            for name, plain in self._homes_of(path).items():
                weighed = plain * self.factor(_home(name, path)) * (0.4 if at else 1)
                found[name] = max(weighed, found.get(name, 0.0))
        if len(found) < 2:
            return found
        own = words(" ".join((candidate.subject, *candidate.files[:1], *candidate.functions)))
        return {name: best * (1 + len(own & self._words[name])) for name, best in found.items()}

    @cached_property
    def _all_odds(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for candidate in self._candidates.values():
            for name, odds in () if _is_settled(candidate) else self._odds(candidate).items():
                totals[name] = totals.get(name, 0.0) + odds
        return totals

    def _odds(self, candidate: Candidate) -> dict[str, float]:
        if candidate.id not in self._known_odds:
            self._known_odds[candidate.id] = self._divided_odds(candidate)
        return self._known_odds[candidate.id]

    def _divided_odds(self, candidate: Candidate) -> dict[str, float]:
        """Divide the odds that the candidate is a fault of the baseline among its challenges."""
        fits = {candidate.challenge: 1.0} if candidate.challenge else self.fits(candidate)
        if not fits:
            return {}
        prior = _signal(candidate) / (1 - _signal(candidate)) * candidate.share * candidate.presence
        # The prior overstates: many fixes with an advisory are no track, and many quiet ones are.
        odds = math.sqrt(prior) * self._factor_on(candidate)
        # A header and its source are one place.
        files = [p for p in candidate.files if splitext(p)[0] == splitext(candidate.files[0])[0]]
        main = {candidate.challenge, *(name for path in files for name in self._homes_of(path))}
        return {
            name: odds * own / sum(fits.values()) * (1 if name in main else _SIDE_FILE)
            for name, own in fits.items()
        }

    def _factor_on(self, candidate: Candidate) -> float:
        signs = [self.factor(_sign(sign)) for sign in candidate.signs]
        factor = float(math.prod(signs) ** (1 / len(signs))) if signs else 1.0
        factor *= max(map(self._of_file, candidate.files), default=1.0)
        factor *= self.factor(f"candidate {candidate.id}")
        return factor * self.factor(f"commit {candidate.fix[:12]}")

    def _homes_of(self, path: str) -> dict[str, float]:
        if path not in self._homes:
            fits = ((challenge.id, fit(challenge, path)) for challenge in self._challenges)
            self._homes[path] = {name: value for name, value in fits if value}
        return self._homes[path]

    def _of_file(self, path: str) -> float:
        named = NAMED in self._homes_of(path).values()
        learned = self.factor(f"file {path}") * self.factor(f"folder {dirname(path) or '.'}")
        return learned * (_NAMED_FILE if named else 1.0)

    def _learn(self, one: Try, candidate: Candidate | None, whose: str) -> None:
        cause = f"{whose}{one.value} was {one.outcome} at L{one.level} of {one.challenge}"
        for on, factor in _effects(one, candidate):
            old = self.weights.get(on, Weight(on, 1.0, ()))
            new = min(max(old.factor * factor, _LOWEST), _HIGHEST)
            self.weights[on] = Weight(on, round(new, 4), (*old.causes, f"×{factor:g}: {cause}"))


def _effects(one: Try, candidate: Candidate | None) -> Iterator[tuple[str, float]]:
    if one.level > 1:
        if one.outcome in _OF_A_CLASS_OR_ORIGIN:
            yield f"answer {one.value}", _OF_A_CLASS_OR_ORIGIN[one.outcome]
        if candidate and one.outcome == "wrong":
            yield _for_fix(one.value, candidate), _WRONG_FOR_A_PART
        return
    path = file_of(one.value)
    targets = {
        "file": [f"file {path}"],
        "folder": [f"folder {dirname(path) or '.'}"],
        "home": [_home(one.challenge, path)],
    }
    if candidate:
        targets["sign"] = list(dict.fromkeys(map(_sign, candidate.signs)))
        targets["candidate"] = [f"candidate {candidate.id}"]
        targets["commit"] = [f"commit {candidate.fix[:12]}"]
    for kind, factor in _OF_A_LINE.get(one.outcome, {}).items():
        yield from ((on, factor) for on in targets.get(kind, ()))


def _signal(candidate: Candidate) -> float:
    return min(max(candidate.signal, _PROPOSED if candidate.proposed_by else 0), 0.99)


def _is_settled(candidate: Candidate) -> bool:
    return candidate.level(1).final


def _for_fix(value: str, candidate: Candidate) -> str:
    return f"answer {value} for the parts of {candidate.fix[:12]}"


def _home(challenge: str, path: str) -> str:
    return f"challenge {challenge} for {dirname(path) or '.'}/"


def _sign(reason: str) -> str:
    return "sign: " + re.sub(r" \(`.*", "", reason)
