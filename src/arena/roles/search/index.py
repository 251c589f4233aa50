"""Builds a library's search index when it is added: its words and its vectors."""

import math
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from arena.formats.terms import rarity, stem, terms, words
from arena.roles.search.encoder import Encoder, Floats, unit
from arena.roles.sections import without_code

Keys = NDArray[np.uint32]

# BM25's saturation and length weight, and how much more a word counts in the summary.
_K1, _B, _SUMMARY = 2.0, 0.75, 5
_KEYWORDS = 24
_GLOSSARY = 3000


@dataclass(frozen=True)
class Text:
    """Holds a role as it is searched: its name and description, then all the rest."""

    summary: str
    body: str = ""


def key(term: str) -> int:
    return zlib.crc32(term.encode(errors="replace"))


@dataclass(frozen=True)
class Words:
    """Holds BM25 postings, sorted by the hash of their term."""

    size: int
    keys: Keys
    rows: Keys
    weights: Floats

    @classmethod
    def build(cls, texts: Sequence[Text]) -> Self:
        counts = [Counter(terms(text.body) + terms(text.summary) * _SUMMARY) for text in texts]
        usual = max(sum(count.total() for count in counts), 1) / len(texts)
        postings: list[tuple[int, int, float]] = []
        for row, count in enumerate(counts):
            damping = _K1 * (1 - _B + _B * count.total() / usual)
            postings += [(key(t), row, n * (_K1 + 1) / (n + damping)) for t, n in count.items()]
        keys, rows, weights = np.array(sorted(postings)).reshape(-1, 3).T
        return cls(
            len(texts), keys.astype(np.uint32), rows.astype(np.uint32), weights.astype(np.float32)
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        with np.load(folder / "words.npz") as stored:
            return cls(int(stored["size"]), stored["keys"], stored["rows"], stored["weights"])

    def write(self, folder: Path) -> None:
        np.savez(folder / "words.npz", **vars(self))

    def presence(self, term_key: int) -> Floats:
        """Measure how much each role uses the term, from 0 to 3."""
        wanted = np.uint32(term_key)
        span = slice(self.keys.searchsorted(wanted), self.keys.searchsorted(wanted, "right"))
        found = np.zeros(self.size, np.float32)
        found[self.rows[span]] = self.weights[span]
        return found

    def score(self, presences: Iterable[Floats]) -> Floats:
        """Sum the terms' weights. One role's unique term weighs 1 in a library of any size."""
        total = np.zeros(self.size, np.float32)
        for found in presences:
            total += found * (rarity(int(np.count_nonzero(found)), self.size) / self._rarest)
        return total

    @property
    def _rarest(self) -> float:
        return rarity(1, self.size)


@dataclass(frozen=True)
class Vectors:
    """Holds one vector for each role, and one for each of the library's most telling words."""

    roles: Floats
    glossary: Floats
    glossary_keys: Keys

    @classmethod
    def build(cls, texts: Sequence[Text], encoder: Encoder) -> Self:
        ranked = _telling_words(texts, encoder)
        summaries = encoder.encode([text.summary for text in texts])
        # A role's keywords place it as well as its prose does, in a fraction of the tokens.
        lists = [
            " ".join(own[:_KEYWORDS]) or t.summary for own, t in zip(ranked, texts, strict=True)
        ]
        glossary = _glossary(ranked)
        keys = np.array([key(stem(word)) for word in glossary], np.uint32)
        return cls(unit(summaries + encoder.encode(lists)), encoder.encode(glossary), keys)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        if not (folder / "vectors.npz").exists():
            return None
        with np.load(folder / "vectors.npz") as stored:
            return cls(stored["roles"], stored["glossary"], stored["glossary_keys"])

    def write(self, folder: Path) -> None:
        np.savez(folder / "vectors.npz", **vars(self))


def _telling_words(texts: Sequence[Text], encoder: Encoder) -> list[list[str]]:
    """List each role's words, those that set it apart first."""
    counts = [Counter(words(f"{t.summary} {t.summary} {without_code(t.body)}")) for t in texts]
    holders = Counter(term for count in counts for term in {stem(word) for word in count})
    real = {word for word in set().union(*counts) if _is_word(word, encoder)}
    ranked = []
    for count in counts:
        weights = {
            word: math.log(1 + n) * rarity(holders[stem(word)], len(texts)) ** 0.7
            for word, n in count.items()
            if n > 1 and word in real
        }
        order = sorted(weights, key=lambda word: -weights[word])
        ranked.append(list({stem(word): word for word in order}.values()))
    return ranked


def _is_word(word: str, encoder: Encoder) -> bool:
    """Tell a word from two Chinese characters that straddle words, by the model's vocabulary."""
    return len(word) > 1 and word.isalpha() and (word.isascii() or encoder.knows(word))


def _glossary(ranked: list[list[str]]) -> list[str]:
    """Take every role's first word, then every role's second, until the glossary is full."""
    places = sorted((place, word) for own in ranked for place, word in enumerate(own))
    chosen: dict[str, str] = {}
    for _, word in places:
        chosen.setdefault(stem(word), word)
    return list(chosen.values())[:_GLOSSARY]
