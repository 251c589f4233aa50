"""Defines what a trace returns. Every list is ordered best first."""

from dataclasses import dataclass
from typing import Any, Literal

from arena.core.codec import dump


@dataclass(frozen=True)
class Spot:
    """One line of one version of a file."""

    file: str
    line: int
    text: str


@dataclass(frozen=True)
class Location:
    """A faulty line. The fix `changed` it, its new code `guarded` it, or someone `named` it."""

    before_fix: Spot
    kind: Literal["changed", "guarded", "named"]
    function: str
    # How much of the fix this line accounts for. The weights of a trace's locations sum to 1.
    weight: float
    at_baseline: Spot | None = None
    # None when no baseline was given.
    in_baseline: bool | None = None

    @property
    def file(self) -> str:
        """Return the path at the baseline if that has the code, else in the fix's parent."""
        return (self.at_baseline or self.before_fix).file

    @property
    def line(self) -> int:
        return (self.at_baseline or self.before_fix).line


@dataclass(frozen=True)
class Origin:
    """A commit that may have introduced the fault. The two risk flags say what git showed."""

    commit: str
    confidence: float
    why: str
    subject: str = ""
    date: str = ""
    # `git patch-id --stable`, which is the same in mirrors whose hashes differ.
    patch_id: str | None = None
    risk_present: bool = False
    risk_absent_from_parent: bool = False
    first_tag: str | None = None
    last_tag: str | None = None
    # Whether the baseline descends from this commit. None when no baseline was given.
    in_baseline: bool | None = None

    @property
    def verified(self) -> bool:
        return self.risk_present and self.risk_absent_from_parent


@dataclass(frozen=True)
class Weakness:
    id: str
    confidence: float
    why: str
    name: str = ""


@dataclass(frozen=True)
class Fault:
    """Changes of a fix that share a function or a rare name, traced on their own."""

    locations: tuple[Location, ...]
    introduced: tuple[Origin, ...]
    cwe: tuple[Weakness, ...]

    @property
    def in_baseline(self) -> bool | None:
        return _in_baseline(self.locations)


@dataclass(frozen=True)
class Trace:
    """The answers for the fix as a whole, and in `faults` for each independent part of it."""

    fix: str
    subject: str
    parent: str
    baseline: str | None
    blind: bool
    locations: tuple[Location, ...]
    introduced: tuple[Origin, ...]
    cwe: tuple[Weakness, ...]
    faults: tuple[Fault, ...]
    # What limits the answer: a shallow clone, missing blobs, a hint that git refuted.
    notes: tuple[str, ...] = ()

    @property
    def in_baseline(self) -> bool | None:
        return _in_baseline(self.locations)

    def as_json(self) -> dict[str, Any]:
        """Return the value that `arena trace --json` prints. `codec.load` reads it back."""
        return {**_part_json(self), "faults": [_part_json(fault) for fault in self.faults]}


def _in_baseline(locations: tuple[Location, ...]) -> bool | None:
    known = [location.in_baseline for location in locations if location.in_baseline is not None]
    return any(known) if known else None


def _part_json(part: Trace | Fault) -> dict[str, Any]:
    located = [{"file": one.file, "line": one.line, **dump(one)} for one in part.locations]
    return {**dump(part), "locations": located, "in_baseline": part.in_baseline}
