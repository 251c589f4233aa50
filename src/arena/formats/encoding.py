"""Turns the bytes of a file into text."""

import codecs
import re

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def decode(data: bytes) -> str:
    """Read a file that a person saved, in any usual encoding, with plain line ends."""
    return _decode(data).replace("\r\n", "\n").replace("\r", "\n")


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, "replace")
    # UTF-16 with no mark is often valid UTF-8 too, but full of NULs; a stray one proves nothing.
    if data.count(b"\0") <= len(data) // 16:
        try:
            return data.decode()
        except UnicodeDecodeError:
            pass
    from charset_normalizer import from_bytes

    guess = from_bytes(data, cp_isolation=["gb18030", "cp1252", "utf_16_le", "utf_16_be"]).best()
    return str(guess) if guess else data.decode(errors="replace")


def is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data


def legible(data: bytes) -> str | None:
    """The text of a file that may be anything, or None for a binary one.

    Git takes one NUL for proof of that, which would hide UTF-16, and code that holds a stray one.
    """
    if b"\0" not in data:
        return decode(data)
    if not (data.startswith(tuple(mark for mark, _ in _MARKS)) or is_utf8(data)):
        return None
    text = re.sub("\0+", "␀", decode(data))
    odd = re.findall("[␀\ufffd\x01-\x08\x0e-\x1f]", text)
    return text if len(odd) <= len(text) // 16 else None
