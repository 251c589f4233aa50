"""Splits English and Chinese text into terms that can be compared without a model."""

import math
import re
import unicodedata
from functools import lru_cache

from arena.core.text import HAN

_PIECE = re.compile(rf"[{HAN}]+|[^\W_{HAN}]+(?:\+\+|#)?")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after all also an and any are as at be been before being but by can could did do
        does each for from get got had has have he her here him his how i if in into is it its just
        ll let me more most much must my need needs of on one only or our out please re s she should
        so some such t than that the their them then there these they this those to too up us ve
        very want was we were what when where which while who why will with would you your no not
        don doesn isn can""",
    )
)
_PARTICLES = re.compile(
    "我们|你们|他们|一下|一个|这个|那个|怎么|什么|帮我|必须|应该|[的了吗呢吧啊我你请把是]"
)
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|ings?|ies|ied|ers?|ed|es|(?<![su])s|e|y)$")


def terms(text: str) -> list[str]:
    """Return stems of English words, and pairs of Chinese characters, which need no dictionary."""
    return [stem(word) for word in words(text)]


@lru_cache(maxsize=4096)
def term_set(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def words(text: str) -> list[str]:
    found: list[str] = []
    for piece in _PIECE.findall(_PARTICLES.sub(" ", unicodedata.normalize("NFKC", text).lower())):
        if "\u3400" <= piece[0] <= "\u9fff":
            found += [piece[at : at + 2] for at in range(max(len(piece) - 1, 1))]
        elif piece not in _COMMON:
            found.append(piece)
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    return _ENDING.sub("", word.replace("isation", "ization")) if word.isascii() else word


def rarity(holders: int, total: int) -> float:
    """Compute BM25's weight for a term that `holders` of `total` texts contain."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))
