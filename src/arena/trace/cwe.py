"""Ranks classes of weakness by what a fix says and does."""

import json
import re
import tomllib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from arena.core.codec import load
from arena.core.text import one_line
from arena.trace.records import Weakness
from arena.trace.repository import readable
from arena.trace.sites import Site

UNSPECIFIC = "CWE-691"
NO_SIGNAL = "no more specific signal: the fix only changes what is done"
_SLIPS = """120 121 122 124 125 126 127 131 170 190 191 197 369 401 415 416 457 476 590 674 681 772
787 825 835 843 908 1341"""
_SHOWN = 8
# Weight kept back for the classes that no signal speaks for, so that thin evidence shows as such.
_DOUBT = 12.0


@dataclass(frozen=True)
class _Signal:
    why: str
    classes: dict[str, float]
    says: str = ""
    adds: str = ""
    removes: str = ""
    touches: str = ""


@cache
def catalogue() -> dict[str, str]:
    """Load the names by id from the extract of MITRE's catalogue that Arena ships."""
    text = files(__package__).joinpath("cwe.json").read_text(encoding="utf-8")
    return load(json.loads(text)["names"], dict[str, str])


@cache
def _signals() -> list[_Signal]:
    text = files(__package__).joinpath("weaknesses.toml").read_text(encoding="utf-8")
    return load(tomllib.loads(text)["signal"], list[_Signal])


def is_slip(id: str) -> bool:
    """Tell whether a class is a mistake with memory, arithmetic or loops, and not of design."""
    return id.removeprefix("CWE-") in _SLIPS.split()


def classify(message: str, sites: Sequence[Site]) -> tuple[Weakness, ...]:
    message = message[:4000]
    added = _text([line for site in sites for line in site.added])
    removed = _text([line for site in sites for line in site.removed])
    places = [f"{site.path} {site.function}" for site in sites]
    faulty = [seed.text for site in sites for seed in site.seeds if seed.faulty]
    touched = "\n".join((_text(faulty), added, _text(places)))
    reasons: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for signal in _signals():
        if found := _match(signal, message, added, removed, touched):
            for number, weight in signal.classes.items():
                reason = f"{signal.why} (`{one_line(readable(found[1]), 50)}`)"
                reasons[f"CWE-{number}"].append((weight * found[0], reason))
    for number in re.findall(r"\bCWE-(\d{1,4})\b", message):
        reasons[f"CWE-{int(number)}"].append((30, "the message names this class"))
    if not reasons and sites:
        reasons[UNSPECIFIC].append((1, NO_SIGNAL))
    # Squaring lets one strong signal outweigh the many weak ones that any large fix sets off.
    scores = {id: sum(weight for weight, _ in found) ** 2 for id, found in reasons.items()}
    total = sum(scores.values()) + _DOUBT
    return tuple(
        Weakness(id, round(scores[id] / total, 3), _why(reasons[id]), catalogue().get(id, ""))
        for id in sorted(scores, key=lambda id: -scores[id])[:_SHOWN]
    )


def _text(lines: Sequence[str]) -> str:
    return "\n".join(line[:200] for line in lines[:400])


def _match(
    signal: _Signal, message: str, added: str, removed: str, touched: str
) -> tuple[float, str] | None:
    """Return how strongly a signal applies, and the words that matched."""
    subject, flowing = message.partition("\n")[0], " ".join(message.split())
    quotes = []
    for pattern, text, other in (
        (signal.says, flowing, ""),
        (signal.adds, added, removed),
        (signal.removes, removed, added),
        (signal.touches, touched, ""),
    ):
        if pattern:
            hits = [hit[0] for hit in re.finditer(pattern, text, re.IGNORECASE)]
            if len(hits) <= len(re.findall(pattern, other, re.IGNORECASE)):
                return None
            quotes.append(hits[0])
    leads = signal.says and re.search(signal.says, subject, re.IGNORECASE)
    return 1.5 if leads else 1.0, quotes[0]


def _why(reasons: list[tuple[float, str]]) -> str:
    return "; ".join(reason for _, reason in sorted(reasons, reverse=True)[:3])
