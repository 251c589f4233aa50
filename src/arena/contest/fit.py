"""Scores how well a file fits a challenge, by what the platform says of that challenge."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from arena.contest.platform import Challenge
from arena.trace.messages import words

NAMED = 4.0
_FOLDER, _UNSTATED = 0.3, 0.1
# A path that goes on with a line number only shows the form of an answer.
_PATH = (
    r"(?<![\w./:@-])((?:[\w.+-]+/)+(?:[\w+-]+\.[A-Za-z]\w{0,3})?"
    r"|[\w+-]{2,}\.(?:c|cc|cpp|h|hpp|py|go|rs|ts|java|rb|php))(?![\w/]|:\S)"
)


def fit(challenge: Challenge, path: str) -> float:
    """Score a path: 0 outside the scope, and more for a narrower one. Only ratios matter."""
    return _fit(scope_of(challenge), path)


def scope_of(challenge: Challenge) -> tuple[str, ...]:
    """Return the scope that the platform states, or else the paths that the text names."""
    return challenge.scope or _mentioned(f"{challenge.title}\n{challenge.description}")


def own_words(challenges: tuple[Challenge, ...]) -> dict[str, frozenset[str]]:
    """Find, for each challenge, the words of its text that no other's holds."""
    texts = tuple(f"{one.id} {one.title} {one.description}" for one in challenges)
    return dict(zip((one.id for one in challenges), _own_words(texts), strict=True))


@lru_cache(maxsize=1 << 16)
def _fit(scope: tuple[str, ...], path: str) -> float:
    return max((_match(entry, path) for entry in scope), default=_UNSTATED)


def _match(entry: str, path: str) -> float:
    entry = entry.replace("\\", "/").removeprefix("./").strip("/")
    if path == entry or path.endswith(f"/{entry}"):
        return NAMED
    if path.startswith(f"{entry}/") or fnmatchcase(path, entry):
        return min(_FOLDER * 1.8 ** entry.count("/"), NAMED / 2)
    return 0.0


@lru_cache(maxsize=1024)
def _mentioned(text: str) -> tuple[str, ...]:
    return tuple(re.findall(_PATH, re.sub(r"\w+://\S+", " ", text[:20_000]), re.ASCII))


@lru_cache(maxsize=8)
def _own_words(texts: tuple[str, ...]) -> list[frozenset[str]]:
    found = [words(text) - words("the and for with from that this fix file line") for text in texts]
    return [
        frozenset(own.difference(*found[:at], *found[at + 1 :])) for at, own in enumerate(found)
    ]
