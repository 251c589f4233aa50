"""Shifts a task towards the tier that similar past tasks of this project needed."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from arena.core.task import Tier
from arena.core.text import HAN
from arena.engine.routing.classifier.model import TIERS
from arena.engine.routing.classifier.reading import clip

MAX_EXAMPLES = 200
# Below this cosine, tasks share little more than their grammar.
_UNLIKE = 0.45
# An identical task counts this many times the model's own opinion.
_WEIGHT = 9.0
_TERMS = rf"[a-z0-9_]+|[{HAN}]"
_CHARACTERS = 240


def pull(
    chances: Sequence[float], text: str, examples: Sequence[tuple[str, Tier]]
) -> Sequence[float]:
    terms = _terms(text) if examples else set()
    if not terms:
        return chances
    votes = list(chances)
    for past, tier in examples[-MAX_EXAMPLES:]:
        other = _terms(past)
        cosine = len(terms & other) / math.sqrt(len(terms) * len(other) or 1)
        if cosine > _UNLIKE:
            votes[TIERS.index(tier)] += _WEIGHT * ((cosine - _UNLIKE) / (1 - _UNLIKE)) ** 2
    return [vote / sum(votes) for vote in votes]


def _terms(text: str) -> set[str | tuple[str, str]]:
    words = re.findall(_TERMS, clip(text, _CHARACTERS).lower())
    return {*words, *pairwise(words)}
