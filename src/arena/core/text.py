"""Measures, shortens and cleans text so that it is safe to show."""

import re

from arena.messages import Language

_ESCAPES = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROLS = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_QUOTED = r"(?s:```.*?```)|`[^`\n]*`|\"[^\"\n]*\"|(?<!\w)'[^'\n]*'|(?<!\S)[^\s/]*/\S*\.\w+"
# The range of Chinese characters, for use inside a character class.
HAN = "\u3400-\u9fff"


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
    han = len(re.findall(f"[{HAN}]", text))
    return han >= 2 and han >= len(re.findall(r"[A-Za-z][\w.-]*", text, re.ASCII))


def without_thoughts(text: str) -> str:
    """A server with no parser for its model's reasoning leaves that in front of the answer."""
    return re.sub(r"\A\s*<think>.*?(?:</think>\s*|\Z)", "", text, flags=re.DOTALL)
