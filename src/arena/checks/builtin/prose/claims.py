"""Finds quotations and figures, and looks them up in the sources."""

import bisect
import operator
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from arena.checks.builtin.prose.cells import separated
from arena.checks.builtin.prose.document import URL, Passage, length_of

_QUOTED = r'“([^“”]+)”|"([^"]+)"|「([^「」]+)」|«([^«»]+)»'
_OMISSION = r"\[[^\[\]]*\]|…+|\.(?: ?\.){2,}"
_SCALES = {
    **dict.fromkeys(("thousand", "k", "K", "千"), 3),
    **dict.fromkeys(("million", "M", "m", "百万"), 6),
    **dict.fromkeys(("billion", "bn", "B"), 9),
    **dict.fromkeys(("trillion", "万亿"), 12),
    "万": 4,
    "千万": 7,
    "亿": 8,
}
_DIGITS = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d{1,30})(?:\.\d{1,30})?"
_UNITS = "|".join(sorted(_SCALES, key=len, reverse=True))
_NUMBER = rf"({_DIGITS})(?: ?(%|per ?cent|{_UNITS})(?![A-Za-z]))?"
# Numbers that name something instead of measuring it.
_LABELS = (
    rf"{URL}|\[\^?\d+(?:[,–-] ?\d+)*\]|\d+(?:\.\d+){{2,}}|[A-Za-z]+[-_]?\d[\d.]*"
    r"|(?i:\b(?:fig(?:ure|\.)|table|section|step|chapter|page|pp?\.|line)) ?\d[\d.]*"
    r"|[图表第]\s*\d[\d.]*|^\s*\d+(?:\.\d+)*[.、)]\s"
)
_SIGNS = {"+": operator.add, "-": operator.sub, "×": operator.mul, "/": operator.truediv}
_SUM = rf"({_DIGITS}(?: ?[-+×/] ?{_DIGITS})+) ?[=≈] ?{_NUMBER}"
# Shorter, and it is a name or a term. Smaller, and it counts things in the text itself.
_SHORTEST_QUOTE, _SHORTEST_CHINESE_QUOTE, _LARGEST_COUNT = 4, 8, 12


@dataclass(frozen=True)
class Figure:
    text: str
    # Each value that it may stand for, with half a unit of its last digit.
    readings: tuple[tuple[Decimal, Decimal], ...]

    def rounds(self, value: Decimal) -> bool:
        return any(abs(value - middle) <= half for middle, half in self.readings)


def _figure(found: re.Match[str], first: int = 1) -> Figure:
    digits, unit = found[first].replace(",", ""), found[first + 1] or ""
    half = Decimal("0.5").scaleb(-len(digits.partition(".")[2]))
    powers = {0, _SCALES.get(unit, -2 if unit else 0)}
    # "5 m" may be metres, but "5 million" is never 5.
    if unit in _SCALES and not (len(unit) == 1 and unit.isascii()):
        powers.remove(0)
    readings = tuple((Decimal(digits).scaleb(n), half.scaleb(n)) for n in sorted(powers))
    return Figure(found.string[found.start(first) : found.end()], readings)


def figures(text: str) -> list[Figure]:
    """Find the figures that a passage asserts."""
    text = re.sub(_LABELS, " ", unicodedata.normalize("NFKC", text.replace("，", "、")))
    small = [str(number) for number in range(_LARGEST_COUNT + 1)]
    found = map(_figure, re.finditer(_NUMBER, text))
    return [figure for figure in found if figure.text not in small]


def worked_out(text: str) -> Iterator[Decimal]:
    """Yield the result of each sum that is shown and is right, as in `120 + 30 = 150`."""
    for found in re.finditer(_SUM, re.sub(r"[$€£¥]", "", text).replace("−", "-")):
        first, *rest = re.split(r" ?([-+×/]) ?", found[1].replace(",", ""))
        signs, value = set(rest[::2]), Decimal(first)
        if (signs & set("+-") and signs & set("×/")) or not all(map(Decimal, rest[1::2])):
            continue
        for sign, term in zip(rest[::2], rest[1::2], strict=True):
            value = _SIGNS[sign](value, Decimal(term))
        if _figure(found, 2).rounds(value):
            yield value


def quotations(passage: Passage) -> list[str]:
    marked = ["".join(groups) for groups in re.findall(_QUOTED, passage.text)]
    # A block quote may be a call-out, as in "> **Note:** ...", and may end with its author.
    is_callout = re.match(
        r"(?i)\[!|(note|tip|warning|caution|注意?|提示|说明)\s*[:：]", passage.text
    )
    if passage.is_quoted and not marked and not is_callout:
        marked = [re.sub(r"(?:^|\n| )(?:—|―|--)[^\n]{0,80}$|——[^\n]{0,40}$", "", passage.text)]
    return [quote for quote in marked if length_of(quote) >= _shortest(quote)]


def _shortest(quote: str) -> int:
    return _SHORTEST_CHINESE_QUOTE if re.search("[\u3400-\u9fff]", quote) else _SHORTEST_QUOTE


def bare(text: str) -> str:
    """Keep only letters and digits, so that wrapping, case and typography do not matter."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"(?!(?<=\d)\.\d)[\W_]", "", folded)


class Sources:
    def __init__(self, texts: Iterable[str], tables: Collection[str] = ()) -> None:
        """`tables` are those of the texts that are known to be CSV."""
        self._texts, self._tables = list(texts), tables

    @cached_property
    def _bare(self) -> list[str]:
        return [bare(text) for text in self._texts]

    @cached_property
    def _values(self) -> list[Decimal]:
        values: set[Decimal] = set()
        for text in (separated(text, text in self._tables) for text in self._texts):
            for form in _spellings(unicodedata.normalize("NFKC", text)):
                found = map(_figure, re.finditer(_NUMBER, form))
                values.update(value for figure in found for value, _ in figure.readings)
        return sorted(values)

    def hold_quote(self, quote: str) -> bool:
        """Tell whether one source has the quote's parts in order, around any omissions."""
        parts = [bare(part) for part in re.split(rf"{_OMISSION}|`", quote)]
        return any(_in_order(parts, text) for text in self._bare)

    def hold_figure(self, figure: Figure) -> bool:
        """Tell whether a source has the figure: as it is, rounded, or in another scale."""
        for middle, half in figure.readings:
            at = bisect.bisect_left(self._values, middle - half)
            if at < len(self._values) and self._values[at] <= middle + half:
                return True
        return False


def _spellings(text: str) -> set[str]:
    """List the numbers in the text, under each reading of its commas, points and spaces."""
    text = re.sub(r"\b\d(\.\d+)?[eE][-+]?\d\d?\b", lambda n: f"{Decimal(n[0]):f}", text)
    # No number starts with a group of thousands that is 0.
    text = re.sub(r"(?<![\d.,])0,(?=\d+(?![\d,]))", "0.", text)
    spaced = re.sub(r"(?<=\d)[ '’](?=\d{3}\b)", "", text)
    pointed = re.sub(r"(?<=\d)\.(?=\d{3}(\.\d{3})*,\d)", "", spaced)
    return {text, spaced, *(re.sub(r"(?<=\d),(?=\d\d?\b)", ".", t) for t in (text, pointed))}


def _in_order(parts: list[str], text: str) -> bool:
    at = 0
    for part in parts:
        if (at := text.find(part, at)) < 0:
            return False
        at += len(part)
    return True
