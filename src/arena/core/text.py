"""Text as people save it, and text that is safe to show."""

import codecs
import re
from typing import Literal

Language = Literal["en", "zh"]

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_QUOTED = r"(?s:```.*?```)|`[^`\n]*`|\"[^\"\n]*\"|(?<!\w)'[^'\n]*'|(?<!\S)[^\s/]*/\S*\.\w+"
_HAN = "[\u3400-\u9fff]"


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


def printable(text: str) -> str:
    """Drop whatever a terminal would obey instead of showing."""
    return re.sub(_CONTROLS, "", re.sub(_ESCAPES, "", text))


def one_line(text: str, limit: int = 200) -> str:
    line = " ".join(printable(text).split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def excerpt(text: str, limit: int) -> str:
    """Keep the start and, since failures are reported last, more of the end."""
    if len(text) <= limit:
        return text
    head = limit // 3
    tail = len(text) - (limit - head)
    return f"{text[:head]}\n[… {tail - head} characters left out …]\n{text[tail:]}"


def estimate_tokens(text: str) -> int:
    """About four Latin characters to a token, and one token for each other character."""
    narrow = len(text.encode("ascii", "ignore"))
    return (narrow + 3) // 4 + len(text) - narrow


def language_of(text: str) -> Language:
    """The language that the request is made in, whatever logs or names it quotes."""
    lines = re.sub(_QUOTED, " ", text, flags=re.ASCII).strip().splitlines() or [""]
    # A pasted log outweighs the question, which stands before it or after it.
    return "zh" if any(map(_is_chinese, (" ".join(lines), lines[0], lines[-1]))) else "en"


def _is_chinese(text: str) -> bool:
    han = len(re.findall(_HAN, text))
    return han >= 2 and han >= len(re.findall(r"[A-Za-z][\w.-]*", text, re.ASCII))


def without_thoughts(text: str) -> str:
    """A server with no parser for its model's reasoning leaves that in front of the answer."""
    return re.sub(r"\A\s*<think>.*?(?:</think>\s*|\Z)", "", text, flags=re.DOTALL)
