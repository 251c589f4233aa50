"""Finds the candidate's diagnostics that the base did not have."""

import re
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Occurrence:
    file: str
    line: int | None
    message: str
    # The line of source that it points at.
    source: str

    @property
    def gist(self) -> str:
        """Mask the message's numbers, since it may cite lines that move."""
        return re.sub(r"(?<![A-Za-z\d])\d+", "#", self.message)


def new(
    before: list[Occurrence], after: list[Occurrence], renamed: Mapping[str, str]
) -> list[Occurrence]:
    """List the new diagnostics. An old one matches once: on the same code, or on its edit."""
    keys: tuple[Callable[[Occurrence], Hashable], ...] = (
        lambda s: (renamed.get(s.file, s.file), s.gist, s.source),
        lambda s: (s.gist, s.source or renamed.get(s.file, s.file)),
    )
    for key in keys:
        before, after = _without(before, after, key), _without(after, before, key)
    spare: dict[tuple[str, str], list[str]] = {}
    for old in before:
        spare.setdefault((renamed.get(old.file, old.file), old.gist), []).append(old.source)
    return [s for s in after if not _take_similar(spare.get((s.file, s.gist), []), s.source)]


def _without(
    these: list[Occurrence], those: list[Occurrence], key: Callable[[Occurrence], Hashable]
) -> list[Occurrence]:
    matches = Counter(map(key, those))
    left = []
    for occurrence in these:
        matches[key(occurrence)] -= 1
        if matches[key(occurrence)] < 0:
            left.append(occurrence)
    return left


def _take_similar(sources: list[str], source: str) -> bool:
    from difflib import get_close_matches

    close = get_close_matches(source[:300], [old[:300] for old in sources[:50]], n=1)
    if close:
        del sources[[old[:300] for old in sources].index(close[0])]
    return bool(close)
