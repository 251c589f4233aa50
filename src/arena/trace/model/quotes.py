"""Decides what a quote proves: a commit must change it, and it must be rare and bear on the fix."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.trace import source
from arena.trace.model.relevance import Relevance
from arena.trace.records import Spot
from arena.trace.repository import Commit, readable

_SHORTEST = 6
_MOST_TRIED = 8


class Refused(UsageError):
    """Git does not bear a claim out. The cause is a clause that starts in lower case."""


@dataclass(frozen=True)
class Proof:
    why: str
    # How the quoted code is tied to the fix.
    tie: Literal["direct", "indirect", "none"]


@dataclass(frozen=True)
class _Change:
    """Holds code that a commit adds or removes, and the revision in which it stands."""

    verb: str
    revision: str
    spot: Spot

    def __str__(self) -> str:
        return f"git shows that it {self.verb} {shown(self.spot.text)}"


def shown(quote: str) -> str:
    return f"`{one_line(quote, 70)}`"


def is_in_fix(relevance: Relevance, quote: str) -> bool:
    code = _flat(relevance.code)
    return any(source.squeezed(line) in code for line in _quoted_lines(quote))


def prove(relevance: Relevance, commit: Commit, quote: str) -> Proof:
    """Find the line of a quote that shows most. Raises `Refused` if none shows anything."""
    changes = list(_changes(relevance, commit, quote))[:_MOST_TRIED]
    if not changes:
        raise Refused(
            f"{commit.id[:12]} neither adds nor removes {shown(quote)}",
            "Quote code that is new in it, or that it takes away: moved code is neither",
        )
    rare = [one for one in changes if relevance.is_rare(one.revision, one.spot.text)]
    if not rare:
        raise Refused(
            f"{shown(changes[0].spot.text)} is common in this code, so it shows nothing",
            "Quote a line that is particular to the fault",
        )
    for change in rare:
        if relevance.is_direct(change.revision, change.spot):
            return Proof(str(change), "direct")
    for change in rare:
        if tie := relevance.indirect_tie(change.revision, change.spot):
            return Proof(f"{change}, and {tie}", "indirect")
    if relevance.shares_topic(commit):
        return Proof(f"{rare[0]}, and its subject has the fix's topic", "indirect")
    return Proof(f"{rare[0]}, and nothing that ties this to the fix", "none")


def _quoted_lines(quote: str) -> list[str]:
    """Split a quote into lines, less the marks that were copied from a diff."""
    lines = (line[1:] if line[:1] in ("+", "-") else line for line in quote.strip().split("\n"))
    return [line.strip() for line in lines if len(source.squeezed(line)) >= _SHORTEST]


def _changes(relevance: Relevance, commit: Commit, quote: str) -> Iterator[_Change]:
    """Find the quote's lines that a commit adds or removes. A move or a reflow does neither."""
    changed = [one for one in _changed_lines(commit) if relevance.counts(one.spot.file)]
    wanted = {source.squeezed(line): line for line in _quoted_lines(quote)}
    found: dict[str, list[_Change]] = {}
    for change in changed:
        own = source.squeezed(change.spot.text)
        for part, text in wanted.items():
            if part in own:
                quoted = replace(change, spot=replace(change.spot, text=text))
                found.setdefault(part, []).append(quoted)
            elif len(own) >= _SHORTEST and own in part:  # The quote joins lines that were wrapped.
                found.setdefault(own, []).append(change)
    added = _flat([one.spot.text for one in changed if one.verb == "adds"])
    removed = _flat([one.spot.text for one in changed if one.verb == "removes"])
    for key in sorted(found, key=lambda key: -len(key)):
        if gain := added.count(key) - removed.count(key):
            yield from [one for one in found[key] if (one.verb == "adds") == (gain > 0)][:3]
        else:
            yield from _reindented(relevance, key, changed)[:1]


def _reindented(relevance: Relevance, key: str, changed: list[_Change]) -> list[_Change]:
    """Find quoted lines whose indentation a commit changes, where that can be the fault."""
    same = [one for one in changed if key in source.squeezed(one.spot.text)]
    old = [one.spot for one in same if one.verb == "removes"]
    return [
        replace(one, verb="indents anew")
        for one in same
        if one.verb == "adds" and relevance.space_matters(one.spot.file)
        if {_margin(spot) for spot in old if spot.file == one.spot.file} - {_margin(one.spot)}
    ]


def _margin(spot: Spot) -> str:
    return spot.text.removesuffix(spot.text.lstrip())


def _changed_lines(commit: Commit) -> Iterator[_Change]:
    for diff in commit.files:
        for hunk in diff.hunks:
            for number, line in enumerate(hunk.added, hunk.new_start):
                yield _Change("adds", commit.id, Spot(diff.path, number, readable(line)))
            for number, line in enumerate(hunk.removed, hunk.old_start):
                spot = Spot(diff.old_path or "", number, readable(line))
                yield _Change("removes", commit.parents[0], spot)


def _flat(lines: list[str]) -> str:
    return source.squeezed("".join(lines))
