"""Turns the bytes of a file into text."""

import math
import re

from arena.core.errors import UsageError

_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


def encoding_of(data: bytes) -> str | None:
    """Name the encoding in which the bytes are text, or return None if there is none."""
    from charset_normalizer import from_bytes

    fits = from_bytes(data, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    # The library ranks by how odd the text looks, and finds "✓ ok" odder in UTF-8 than in GBK.
    best = min(fits, key=lambda fit: "utf_8" not in fit.could_be_from_charset, default=None)
    return best.encoding if best else None


def decode(data: bytes) -> str:
    """Read any bytes as text with plain line ends. Bytes of no encoding become U+FFFD."""
    return _text(data, encoding_of(data) or "utf_8")


def decode_saved(data: bytes, name: str) -> str:
    """Read a file that the user gave as input, and refuse one that is not text."""
    encoding = encoding_of(data)
    if not encoding or "\0" in (text := _text(data, encoding)):
        raise UsageError(f"{name}: this is not text in a known encoding", "Save it as UTF-8")
    return text


def legible(data: bytes) -> str | None:
    """Read a file that may be anything, and return None for a binary one.

    Git takes one NUL for proof of that, which would hide UTF-16, and code that holds a stray one.
    """
    if b"\0" not in data:
        return decode(data)
    if (encoding := encoding_of(data)) not in ("utf_8", "utf_16"):
        return None
    text = re.sub("\0+", "␀", _text(data, encoding))
    odd = re.findall("[␀\ufffd\x01-\x08\x0e-\x1f]", text)
    return text if len(odd) <= len(text) // 16 else None


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def plain(text: str) -> str:
    """Turn every kind of line end into a line feed."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(data: bytes, encoding: str) -> str:
    return plain(data.decode(encoding, "replace").removeprefix("\ufeff"))
