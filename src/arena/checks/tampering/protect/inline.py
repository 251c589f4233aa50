"""Restores tests that live inside the source file which they test."""

from arena.checks.tampering.protect.outline import outline
from arena.languages.outlines import Span


def restored(path: str, old: str, new: str) -> str:
    """Give the new source with the old tests in place of its own."""
    before, after = _parts(path, old), _parts(path, new)
    if [text for _, text in before] == [text for _, text in after]:
        return new
    data, waiting = new.encode(errors="replace"), list(before)
    pieces, at = [], 0
    for span, _ in after:
        twin = next((part for part in waiting if part[0].name == span.name), None)
        pieces += [data[at : span.start], twin[1] if twin else b""]
        waiting = [part for part in waiting if part is not twin]
        at = span.end
    pieces += [data[at:], *(b"\n\n" + text + b"\n" for _, text in waiting)]
    return b"".join(pieces).decode(errors="replace")


def apart(path: str, text: str) -> tuple[str, bytes]:
    """Give the source without its tests, and the tests alone, each on the line where it stood."""
    data, tests = text.encode(errors="replace"), b""
    for span, part in _parts(path, text):
        tests += b"\n" * (data.count(b"\n", 0, span.start) - tests.count(b"\n")) + part
    return restored(path, "", text), tests


def _parts(path: str, text: str) -> list[tuple[Span, bytes]]:
    data = text.encode(errors="replace")
    return [(span, data[span.start : span.end]) for span in outline(path, text, inline=True).inline]
