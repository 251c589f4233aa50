"""Decides whether a line of code bears on a fix: by where it stands, or by a rare name."""

import math
from dataclasses import dataclass
from functools import cached_property

from arena.trace import messages, source
from arena.trace.layout import INDENTED
from arena.trace.records import Spot, Trace
from arena.trace.repository import Commit, Repository, readable

_CONTEXT = 3
_ALWAYS_RARE, _NEVER_RARE = 5, 50
# A shorter plain word, such as `size`, is shared by chance.
_TELLING_WORD = 7
_MOST_FUNCTIONS = 12
_MOST_NAMES = 4
# Two subjects have a topic in common if at most this share of all subjects has their shared words.
_RARE_TOPIC = 0.002


@dataclass(frozen=True)
class _Function:
    name: str = ""
    names: frozenset[str] = frozenset()


class Relevance:
    def __init__(self, repo: Repository, found: Trace, fix: Commit) -> None:
        self._repo, self._found, self._fix = repo, found, fix
        # Tests and documents repeat names freely, so they count only if the fix changes no code.
        weights = (source.path_weight(diff.path) for diff in fix.files if diff.hunks)
        self._least_weight = min(0.3, max(weights, default=0))
        self._limits: dict[str, int] = {}

    def counts(self, path: str) -> bool:
        return source.path_weight(path) >= self._least_weight

    @cached_property
    def code(self) -> list[str]:
        """List the lines that the fix changes or guards, with their neighbours."""
        lines = [location.before_fix.text for location in self._found.locations]
        for diff in self._fix.files:
            if diff.hunks and self.counts(diff.path):
                old = self._repo.lines(self._found.parent, diff.old_path) if diff.old_path else []
                for hunk in diff.hunks:
                    start = hunk.old_start - 1
                    end = start + len(hunk.removed) + _CONTEXT
                    lines += [*(old or [])[max(0, start - _CONTEXT) : end], *hunk.added]
        return list(map(readable, lines))

    def space_matters(self, path: str) -> bool:
        """Tell whether a change of indentation in a file can be the fault."""
        diffs = [diff for diff in self._fix.files if self.counts(diff.path)]
        sides = [
            (source.squeezed("".join(d.removed)), source.squeezed("".join(d.added))) for d in diffs
        ]
        return path.endswith(INDENTED) or all(old == new for old, new in sides)

    def is_rare(self, revision: str, text: str) -> bool:
        names, wanted = source.names([text]), source.squeezed(text)
        lines = self._lines_with(revision, names) if names else []
        count = sum(wanted in source.squeezed(readable(line)) for line in lines)
        return bool(names) and count <= self._limit(revision)

    def is_direct(self, revision: str, spot: Spot) -> bool:
        """Tell whether a line is in a fixed function, or has rare names from the fix."""
        name = self._function(revision, spot).name
        same = [place for place in self._found.locations if name and place.function == name]
        if any(spot.file in (place.file, place.before_fix.file) for place in same):
            return True
        # Many files have a `main` or a `usage`: only a rare name is the same function elsewhere.
        if same and self._are_rare(revision, {name}):
            return True
        shared = source.names([spot.text]) & self._names
        return (len(shared) > 2 or any(map(_is_telling, shared))) and self._are_rare(
            revision, shared
        )

    def indirect_tie(self, revision: str, spot: Spot) -> str:
        """Say how a line reaches the fix from outside it, as a new caller does. Empty if not."""
        own = self._function(revision, spot)
        used = frozenset().union(*(function.names for function in self._fixed))
        if name := self._rare_among(revision, (source.names([spot.text]) | {own.name}) & used):
            return f"a fixed function uses `{name}`"
        if name := self._rare_among(revision, {one.name for one in self._fixed} & own.names):
            return f"its function uses `{name}`, which is fixed"
        return ""

    @cached_property
    def _message(self) -> str:
        return messages.without_origin(self._fix.message)

    @cached_property
    def _names(self) -> set[str]:
        functions = (place.function for place in self._found.locations)
        code = source.names([*filter(source.is_code, self.code), *functions])
        return code | set(filter(source.is_compound, source.names([self._message])))

    @cached_property
    def _fixed(self) -> list[_Function]:
        spots = {place.function: place.before_fix for place in self._found.locations}
        chosen = list(spots.values())[:_MOST_FUNCTIONS]
        return [self._function(self._found.parent, spot) for spot in chosen]

    def _function(self, revision: str, spot: Spot) -> _Function:
        lines = self._repo.lines(revision, spot.file) or []
        header = source.enclosing(lines, spot.line)
        if header is None:
            return _Function()
        body = filter(source.is_code, lines[header - 1 : source.block_end(lines, header)])
        return _Function(source.function_name(lines[header - 1]), frozenset(source.names(body)))

    def shares_topic(self, commit: Commit) -> bool:
        shared = messages.words(commit.subject) & messages.words(self._message.partition("\n")[0])
        subjects = self._repo.subjects(self._found.parent) if len(shared) > 1 else []
        count = sum(shared <= messages.words(subject) for _, subject in subjects)
        return 0 < count <= len(subjects) * _RARE_TOPIC

    def _rare_among(self, revision: str, names: set[str]) -> str:
        longest = sorted(filter(_is_telling, names), key=lambda name: (-len(name), name))
        return next((n for n in longest[:_MOST_NAMES] if self._are_rare(revision, {n})), "")

    def _are_rare(self, revision: str, names: set[str]) -> bool:
        return len(self._lines_with(revision, names)) <= self._limit(revision)

    def _lines_with(self, revision: str, names: set[str]) -> list[str]:
        hits = self._repo.grep(revision, [max(sorted(names), key=len)])
        lines = (text for path, _, text in hits if self.counts(path))
        return [text for text in lines if all(name in text for name in names)]

    def _limit(self, revision: str) -> int:
        """Count the lines on which something may stand and be rare. Larger code allows more."""
        if revision not in self._limits:
            sizes = self._repo.line_counts(revision)
            total = sum(count for path, count in sizes.items() if self.counts(path))
            self._limits[revision] = min(max(_ALWAYS_RARE, math.isqrt(total) // 8), _NEVER_RARE)
        return self._limits[revision]


def _is_telling(name: str) -> bool:
    return source.is_compound(name) or len(name) >= _TELLING_WORD
