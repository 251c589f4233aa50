"""Models a suspected fault, and the state changes that its three levels allow."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

from arena.core.errors import UsageError

Stage = Literal["pending", "ready", "needs-review", "rejected", "hit"]
Grounds = Literal["not-in-baseline", "risk-in-parent", "refactoring-only", "wrong-answer"]

LEVELS = (1, 2, 3)
# How the evidence of an answer starts if a person vouched for it.
APPROVED = "a person approved it"
MOVES: dict[Stage, tuple[Stage, ...]] = {
    "pending": ("ready", "needs-review", "rejected"),
    "ready": ("hit", "needs-review", "rejected"),
    "needs-review": ("pending",),
    "rejected": (),
    "hit": (),
}
# A proven answer far behind one that has not been ruled out is still a guess.
_LEAST_SHARE = 0.15


class IllegalMove(UsageError):
    pass


@dataclass(frozen=True)
class Option:
    """Holds a possible answer. It is `proven` if git, or a person, has given the evidence."""

    value: str
    confidence: float
    evidence: str
    proven: bool


@dataclass(frozen=True)
class Level:
    state: Stage = "pending"
    note: str = ""
    grounds: Grounds | None = None
    options: tuple[Option, ...] = ()
    # Why it is not ready, unless a person or a failure stopped it. Spare attempts can make up for
    # `proof`, and an investigator for `answers`.
    lacks: Literal["proof", "answers"] | None = None

    @property
    def final(self) -> bool:
        return not MOVES[self.state]

    @property
    def follows_ledger(self) -> bool:
        """Tell whether its state rests only on its answers, and on which of them were wrong."""
        return self.state == "ready" or bool(self.lacks and self.grounds != "not-in-baseline")

    def is_open(self, unproven: bool) -> bool:
        """Tell whether it may be sent. With `unproven`, one that only lacks proof may."""
        return self.state == "ready" or (unproven and self.lacks == "proof")

    def move(self, to: Stage, note: str = "", grounds: Grounds | None = None) -> Self:
        if to not in MOVES[self.state]:
            raise IllegalMove(f"A level that is {self.state} cannot become {to}")
        if to == "rejected" and grounds is None:
            raise IllegalMove("A rejection needs a stated reason")
        return replace(self, state=to, note=note, grounds=grounds, lacks=None)

    def reach(self, to: Stage, note: str = "", grounds: Grounds | None = None) -> Self:
        """Go to `to` by legal moves, through review and back if there is no direct one."""
        level = self
        while to not in MOVES[level.state] and not level.final:
            onward: Stage = "pending" if level.state == "needs-review" else "needs-review"
            level = level.move("ready" if (level.state, to) == ("pending", "hit") else onward)
        return level.move(to, note, grounds)

    def revived(self) -> Self:
        """Take back a rejection that only said that no answer was left."""
        return self if self.lacks != "answers" else type(self)(options=self.options)

    def sendable(self, spent: Collection[str]) -> list[Option]:
        """List the answers left, without the suggestions for which git shows nothing at all."""
        return [o for o in self.options if o.value not in spent and (o.proven or o.confidence)]

    def judged(self, wrong: Collection[str]) -> Self:
        """Move to the state that the options justify, given the answers known to be wrong."""
        if self.final:
            return self
        tried = ", ".join(option.value for option in self.options if option.value in wrong)
        left = [option for option in self.options if option.value not in wrong]
        if not left and tried:
            level = self.reach("rejected", f"the platform turned down {tried}", "wrong-answer")
            return replace(level, lacks="answers")
        if not left:
            return replace(self.reach("needs-review", "no answer was found"), lacks="answers")
        best = max(left, key=lambda option: option.confidence)
        if any(o.proven and o.confidence >= best.confidence * _LEAST_SHARE for o in left):
            return self.reach("ready", f"wrong so far: {tried}" if tried else "")
        level = self.reach("needs-review", f"{best.value} is not proven: {best.evidence}")
        return replace(level, lacks="proof" if self.sendable(wrong) else "answers")


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """Describes one fault that the commit `fix` mends. A commit may give several."""

    id: str
    fix: str
    subject: str = ""
    # How much the commit looks like a security fix, from 0 to 1, and why.
    signal: float = 0.0
    signs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    functions: tuple[str, ...] = ()
    # The part of the fix that this fault accounts for.
    share: float = 1.0
    proposed_by: str = ""
    levels: tuple[Level, Level, Level] = (Level(), Level(), Level())
    # The belief that the fault began before the baseline.
    presence: float = 1.0
    # Set by a person or by an accepted answer. Until then the assignment follows the weights.
    challenge: str | None = None
    track: str | None = None

    def level(self, number: int) -> Level:
        return self.levels[number - 1]

    def with_level(self, number: int, level: Level) -> Self:
        first, second, third = (level if n == number else self.level(n) for n in LEVELS)
        return replace(self, levels=(first, second, third))

    @property
    def first_unhit(self) -> int:
        """Give the first level that has not been accepted, or else the last."""
        return next((n for n in LEVELS if self.level(n).state != "hit"), 3)

    @property
    def pending(self) -> bool:
        """Tell whether a worker has something to do for it."""
        return self.level(1).state != "rejected" and any(v.state == "pending" for v in self.levels)


def candidate_id(fix: str, part: int = 1) -> str:
    return fix[:12] if part == 1 else f"{fix[:12]}-{part}"


def file_of(location: str) -> str:
    return location.rpartition(":")[0]
