"""Turns a task into a sparse vector, whose weights are learnt in training/routing."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations, pairwise

from arena.core.text import HAN
from arena.engine.routing.classifier.reading import Reading, read
from arena.engine.routing.classifier.word_classes import classes_in, subjects_in

_TOKEN = rf"[a-z][a-z0-9+#']*(?:_[a-z0-9]+)*|\d+(?:[.,/:-]\d+)*|[{HAN}]|[?:,、=%$+*/]"
_SENTENCE_END = r"(?<=[?!。\n])|(?<=\.)\s"
_CLAUSE_END = r"[?!。\n;:]|[.,](?!\d)"
_ITEM_END = r"(?:[,、;]|\n\s*(?:[-*]|\d+[.)])|\b(?:and|then|plus)\b|[和并再及])(?!\s*\d)"


def features(text: str) -> dict[str, float]:
    reading = read(text)
    words = _tokens(reading.request)
    sentences = [s for s in re.split(_SENTENCE_END, reading.request) if _tokens(s)] or [""]
    clauses = [c for c in re.split(_CLAUSE_END, reading.request) if _tokens(c)] or [""]
    # A long preamble is the usual disguise, so the close is also read alone.
    close = _tokens(clauses[-1])
    size = _size(words)
    band = "short" if size < 7 else "usual" if size < 32 else "long"
    found = classes_in(reading.request)
    return {
        "bias": 1.0,
        **_group("w", words, 1.6),
        **_group("b", _pairs(["^", *words, "$"]), 1.4),
        **_group("p", _pieces(words), 1.0),
        **_group("z", [*close, *_pairs(close)], 0.7),
        **_group("o", (o for clause in clauses for o in _openings(_tokens(clause))), 0.7),
        **_group("q", _tokens(reading.quoted), 0.3),
        **_group("m", _tokens(reading.pasted), 0.5),
        **_flags("s", _shape(reading, words, sentences), 0.35),
        **_flags("t", subjects_in(reading.request), 0.5),
        **_flags("c", found, 0.35),
        **_flags(f"c{band}", found, 0.25),
        **_flags("cc", map(" ".join, combinations(found, 2)), 0.1),
        **_flags("cz", classes_in(clauses[-1]), 0.25),
        **_flags("ca", classes_in(clauses[0]), 0.15),
    }


def _tokens(text: str) -> list[str]:
    return [_general(token) for token in re.findall(_TOKEN, text)]


def _general(token: str) -> str:
    if re.search("[/:-].", token):
        return "0/0"
    if token[0].isdigit():
        return "0" * min(len(re.sub(r"\..*|,", "", token)), 5)
    return "snake_case" if "_" in token else token[:24]


def _pairs(words: Sequence[str]) -> Iterator[str]:
    return (f"{first} {second}" for first, second in pairwise(words))


def _pieces(words: Iterable[str]) -> Iterator[str]:
    """Yield parts of Latin words, which carry over to other forms and to misspellings."""
    for word in words:
        if len(word) > 3 and word.isalpha():
            marked = f"<{word}>"
            yield from (marked[start : start + 5] for start in range(len(marked) - 4))


def _openings(words: Sequence[str]) -> Iterator[str]:
    return (" ".join(words[:count]) for count in (1, 2) if len(words) >= count)


def _size(words: Iterable[str]) -> float:
    """Count words, a Chinese character being a little over half of one."""
    return sum(1 if word.isascii() else 0.6 for word in words)


def _shape(reading: Reading, words: Sequence[str], sentences: Sequence[str]) -> Iterator[str]:
    items = max(len(re.findall(_ITEM_END, sentence)) for sentence in sentences)
    measures = (
        ("size", _size(words), (2, 3, 5, 7, 10, 14, 19, 25, 32, 45, 70)),
        ("close", _size(_tokens(sentences[-1])), (4, 8, 14, 22)),
        ("sentences", len(sentences), (2, 3, 4, 6)),
        ("items", items, (1, 2, 3, 4, 5, 7)),
        ("enumerated", reading.request.count("、"), (1, 2, 3, 4)),
        ("numbers", sum(word[0] == "0" for word in words), (1, 2, 3, 5)),
        ("pasted", len(reading.pasted), (1, 100, 300)),
        ("quoted", len(reading.quoted), (1, 30, 100)),
    )
    for name, value, steps in measures:
        yield from (f"{name}>={step}" for step in steps if value >= step)
    if re.search(r"\w\(\)", reading.request + reading.quoted):
        yield "call"


def _group(prefix: str, names: Iterable[str], length: float) -> dict[str, float]:
    """Scale a group of features to one length, so that more text gives no more confidence."""
    distinct = dict.fromkeys(names)
    return _flags(prefix, distinct, length / math.sqrt(len(distinct) + 2))


def _flags(prefix: str, names: Iterable[str], value: float) -> dict[str, float]:
    return {f"{prefix}:{name}": value for name in names}
