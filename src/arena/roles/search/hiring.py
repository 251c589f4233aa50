"""Ranks roles for a task, across English and Chinese, without a paid call.

Three clues are summed: the words that task and role share (BM25), the words that they share
once translated, and the likeness of their sentence vectors. The last two need the model.
"""

import math
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from arena.core.task import Task
from arena.formats.terms import stem, words
from arena.roles.installed import Imported, InstalledLibrary, damaged
from arena.roles.library import Library
from arena.roles.role import Role
from arena.roles.search.embedding_model import stored_encoder
from arena.roles.search.encoder import Encoder, Floats, unit
from arena.roles.search.index import Text, Vectors, Words, key

# Tuned on benchmarks/data/hiring-tuning.jsonl.
_SHARED, _TRANSLATED, _TRANSLATED_ACROSS = 0.025, 0.025, 0.05
# The sum for a role that has nothing to do with the task, and for one that is worth listing.
_UNRELATED, _ENOUGH = 0.5, 0.67
_ENOUGH_WORDS = 2.2
_NEIGHBOURS, _LEAST_LIKENESS = 8, 0.4
_USUAL_TERMS = 12
# Once the best role shows that the task is the library's business, runners-up need less.
_RUNNER_UP = 0.6
_MAX_CHARACTERS = 1200
_MAX_TRANSLATED = 64


@dataclass(frozen=True)
class RoleMatch:
    id: str
    name: str
    fit: float


@dataclass(frozen=True)
class Ranking:
    matches: tuple[RoleMatch, ...]
    # The libraries that were matched by their words alone.
    words_only: tuple[str, ...] = ()


@dataclass(frozen=True)
class _Query:
    text: str
    encoder: Encoder | None = None

    @cached_property
    def words(self) -> list[str]:
        return list({stem(word): word for word in words(self.text)}.values())

    @cached_property
    def meanings(self) -> tuple[Floats, dict[str, Floats]]:
        """Compute the vector of the whole task, and of each word."""
        assert self.encoder is not None
        single = [word for word in self.words if word.isalpha()][:_MAX_TRANSLATED]
        whole = self.encoder.encode([self.text])[0]
        return whole, dict(zip(single, self.encoder.encode(single), strict=True))

    @property
    def brevity(self) -> float:
        """Give the factor that discounts a long task, which shares many words with any role."""
        return math.sqrt(_USUAL_TERMS / max(len(self.words), _USUAL_TERMS))


def shortlist(library: Library, task: Task, limit: int = 5) -> Ranking:
    """List the imported roles that fit or, where none does, Arena's own solvers and reviewers."""
    ranking = rank(library, task, limit)
    if ranking.matches:
        return ranking
    own = by_duties([role for role in library.own() if role.seat != "staff"], task.text)
    return Ranking(_listed(own, limit), ranking.words_only)


def rank(library: Library, task: Task, limit: int = 5) -> Ranking:
    """Rank the imported roles that fit, best first. Copies of one role count once."""
    searched = [(installed, *_read(installed)) for installed in library.libraries.values()]
    encoder = stored_encoder(library.home) if any(v for _, _, v in searched) else None
    query = _Query(_ends(task.text), encoder)
    copies: dict[str, list[tuple[float, Imported]]] = {}
    for installed, index, vectors in searched:
        across = np.array([role.language != task.language for role in installed.index.roles])
        fits = _fit(query, index, vectors, across) if encoder and vectors else _plain(query, index)
        for fit, role in zip(fits.tolist(), installed.index.roles, strict=True):
            copies.setdefault(role.stem, []).append((fit, role))
    matches = sorted((_best_copy(own, task) for own in copies.values()), key=lambda m: -m.fit)
    plain = tuple(
        installed.path.name for installed, _, vectors in searched if not (encoder and vectors)
    )
    return Ranking(_listed(matches, limit), plain)


def by_duties(roles: Sequence[Role], text: str) -> tuple[RoleMatch, ...]:
    """Rank Arena's own roles by the words that they share with the text. Needs no model."""
    if not roles:
        return ()
    texts = [
        Text(" ".join((role.name, role.name_zh, *role.duties)), role.description) for role in roles
    ]
    fits = _plain(_Query(_ends(text)), Words.build(texts)).tolist()
    matches = (RoleMatch(r.id, r.name, fit) for r, fit in zip(roles, fits, strict=True) if fit > 0)
    return tuple(sorted(matches, key=lambda match: -match.fit))


def _listed(matches: Sequence[RoleMatch], limit: int) -> tuple[RoleMatch, ...]:
    if not matches or matches[0].fit < 1:
        return ()
    return tuple(match for match in matches[:limit] if match.fit >= _RUNNER_UP)


def _ends(text: str) -> str:
    """Keep both ends of a long text, since the request stands before a pasted log or after it."""
    half = _MAX_CHARACTERS // 2
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def _read(installed: InstalledLibrary) -> tuple[Words, Vectors | None]:
    try:
        return Words.read(installed.path), Vectors.read(installed.path)
    except (FileNotFoundError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        raise damaged(installed.path) from None


def _shared(query: _Query, index: Words) -> Floats:
    return index.score(index.presence(key(stem(word))) for word in query.words) * query.brevity


def _plain(query: _Query, index: Words) -> Floats:
    """Score the fit of each role, by words alone."""
    return _shared(query, index) / _ENOUGH_WORDS


def _fit(query: _Query, index: Words, vectors: Vectors, across: NDArray[np.bool_]) -> Floats:
    """Score each role by words and vectors. `across` marks those in another language."""
    translated = index.score(_translations(query, index, vectors)) * query.brevity
    likeness = vectors.roles @ query.meanings[0]
    translated *= np.where(across, _TRANSLATED_ACROSS, _TRANSLATED)
    total = likeness + _SHARED * _shared(query, index) + translated
    fit: Floats = (total - _UNRELATED) / (_ENOUGH - _UNRELATED)
    return fit


def _translations(query: _Query, index: Words, vectors: Vectors) -> Iterator[Floats]:
    """Yield, for each of the task's words, the presence of the library's synonyms for it."""
    if len(vectors.glossary) < _NEIGHBOURS:
        return
    # All single words look somewhat alike to the model; what they have in common is taken out.
    centre = vectors.glossary.mean(axis=0)
    glossary = unit(vectors.glossary - centre)
    for word, vector in query.meanings[1].items():
        likeness = glossary @ unit(vector - centre)
        near = [
            likeness[row] ** 2 * index.presence(vectors.glossary_keys[row])
            for row in np.argsort(-likeness)[:_NEIGHBOURS]
            if likeness[row] > _LEAST_LIKENESS and vectors.glossary_keys[row] != key(stem(word))
        ]
        if near:
            yield np.max(near, axis=0)


def _best_copy(copies: list[tuple[float, Imported]], task: Task) -> RoleMatch:
    """Merge a role and its translations: take the best fit, and the copy in the task's language."""
    _, role = max(copies, key=lambda copy: (copy[1].language == task.language, copy[0]))
    return RoleMatch(role.id, role.name, max(fit for fit, _ in copies))
