"""Finds where a line of a diff's new side stood on its old side."""

from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass

from arena.formats.diff import FileDiff, Hunk
from arena.trace.source import similarity, squeezed, tokens

_ALIKE_IN_PLACE = 0.5
_ALIKE_ELSEWHERE = 0.72
# Fewer tokens than this, as in `return 0;`, are found everywhere by chance.
_DISTINCT = 3
_MOST_COMPARED = 1500


@dataclass(frozen=True, slots=True)
class Match:
    line: int
    text: str
    alike: float


class Matcher:
    def __init__(self, diff: FileDiff) -> None:
        self.diff = diff
        self._starts = [hunk.new_start for hunk in diff.hunks]

    def unchanged(self, line: int) -> int | None:
        """Return the old number of a line that the diff leaves alone."""
        at = bisect_right(self._starts, line)
        if not at:
            return line
        hunk = self.diff.hunks[at - 1]
        past = line - hunk.new_start - len(hunk.added)
        return hunk.old_start + len(hunk.removed) + past if past >= 0 else None

    def distance(self, line: int) -> int:
        """Count the lines of the new side between this one and the nearest change."""
        at = bisect_right(self._starts, line)
        gaps = [line - hunk.new_start - len(hunk.added) for hunk in self.diff.hunks[:at][-1:]]
        gaps += [start - line - 1 for start in self._starts[at : at + 1]]
        return max(0, min(gaps, default=line))

    def former(self, line: int) -> Match | None:
        """Find the removed line that an added one replaces: reformatted, edited or moved."""
        hunk = self.diff.hunks[bisect_right(self._starts, line) - 1]
        offset = line - hunk.new_start
        text = hunk.added[offset]
        expected = hunk.old_start + offset * len(hunk.removed) // len(hunk.added)
        here = _best([hunk], text, expected)
        if here and here.alike == 1:
            return here
        moved = self.moved(text, expected)
        # One line put in the place of one other is an edit, even if little of it is left.
        enough = _ALIKE_IN_PLACE * (0.6 if len(hunk.added) == len(hunk.removed) else 1)
        if here and here.alike >= enough and not (moved and moved.alike > here.alike + 0.15):
            return here
        return moved

    def moved(self, text: str, near: int = 0) -> Match | None:
        """Find a line much like `text` that the diff removes anywhere."""
        if len(tokens(text)) < _DISTINCT and len(squeezed(text)) < 20:
            return None
        found = _best(self.diff.hunks, text, near)
        return found if found and found.alike >= _ALIKE_ELSEWHERE else None


def _best(hunks: Iterable[Hunk], text: str, near: int) -> Match | None:
    removed = [(h.old_start + at, old) for h in hunks for at, old in enumerate(h.removed)]
    if len(removed) > 20:
        # Tokenising a rewritten file costs more than all the rest, and most lines share no name.
        longest = sorted(tokens(text), key=lambda token: (-len(token), token))[:3]
        removed = [(n, old) for n, old in removed if any(map(old.__contains__, longest))]
    removed.sort(key=lambda pair: abs(pair[0] - near))
    best = None
    for number, old in removed[:_MOST_COMPARED]:
        alike = similarity(old, text)
        if alike > (best.alike if best else 0):
            best = Match(number, old, alike)
    return best
