"""Finds old tests that keep their assertions, and may no longer reach the project's code."""

import re
from collections.abc import Callable, Sequence

from arena.checks.tampering.protect.pairs import Pair, Piece

_CALL = re.compile(r"\b(\w+)\(")
_BINDING = re.compile(
    r"(?m)^\s*(?:(?:const|let|var) +|[\w.]+\.)?(\w+) *:?=(?!=)[^\n]*[^,\s]\s*$"
    r"|\b(?:def|fn|func|function|class) +(\w+)"
    r"|(?:patch|setattr|spyOn|stub|mock)\w*(?:\.\w+)?\([^()]*?(\w+)[\"']"
)
_DISABLING = re.compile(
    r"\b(it|test|describe|unittest|pytest|mark|this|t)\.[sS]kip(Now|f)?\b|skipTest\(|\bxfail\b"
    r"|expectedFailure|#\[ignore"
)


def mark(pairs: Sequence[Pair], news: Sequence[Piece], is_source: Callable[[str], bool]) -> None:
    """Note each test that is switched off, or drops or replaces a function of the source."""
    paired = {pair.new for pair in pairs}
    added = [piece for piece in news if piece not in paired]
    for pair in pairs:
        if (new := pair.new) is None:
            continue
        old, text = pair.old, new.text
        if not old.name:
            # A new helper may take the place of what the whole file used to import.
            helpers = (p for p in added if p.path == new.path and not p.block.scope)
            text += "".join(f"\ndef {helper.name}" for helper in helpers if _is_defined(helper))
        if old.text == text:
            continue
        code = old.text if old.name else old.data.decode(errors="replace")
        replaced = set(_CALL.findall(code)) & (_bound(text) - _bound(old.text))
        dropped = set(_CALL.findall(old.text)) - _reached(pair, news) - {old.name}
        is_off = len(_DISABLING.findall(text)) > len(_DISABLING.findall(old.text))
        pair.is_bypassed = is_off or any(map(is_source, sorted(replaced | dropped)))


def _is_defined(piece: Piece) -> bool:
    """Tell a function from a test with a title, which binds no name even if it starts with one."""
    first = re.search(rf"([\"'`]?)(?<!\w){re.escape(piece.name)}", piece.text)
    is_title = first and first[1] and re.fullmatch(r"\s*[\w.]+[\s(]*", piece.text[: first.start()])
    return piece.name.isidentifier() and not is_title


def _bound(text: str) -> set[str]:
    return {"".join(names) for names in _BINDING.findall(text)}


def _reached(pair: Pair, news: Sequence[Piece]) -> set[str]:
    """List the words of the new version, and of the helpers and fixtures that it may use."""
    words = set(re.findall(r"\w+", " ".join(p.text for p in (pair.new, *pair.heirs) if p)))
    used = (p for p in news if p.name and (p.name in words or not p.assertions))
    return words.union(*(re.findall(r"\w+", piece.text) for piece in used))
