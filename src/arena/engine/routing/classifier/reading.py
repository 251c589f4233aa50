"""Tell what a task asks from the logs, code and quotations that come with it."""

import re
import unicodedata
from dataclasses import dataclass

from arena.core.text import HAN

# A request stands before or after what it pastes, so the middle of a long task is not read.
_CHARACTERS = 1600
_CAMEL = r"\b([a-z]{2,})(?=[A-Z][a-z])"
_FENCED = r"(?s)```.*?(?:```|$)"
_QUOTED = r"\"[^\"\n]+\"|“[^”]+”|「[^」]+」|《[^》]+》|`[^`\n]+`|(?<!\w)'[^'\n]+'(?!\w)"
_MACHINE = (
    r"^\s{2,}[^\s\d*-]|^\s*(?:[$>{}\[<|]|at \S+|traceback|\S*(?:error|exception|warn\w*|fatal)\b:?)"
    r"|\d\d:\d\d:\d\d|[;{}]\s*$|\t|^[^ ]*,[^ ]*,[^ ]*$"
)
_FILE = (
    r"(?<![\w.])(?!(?:node|vue|next|react|three|d3|nuxt)\.js)[\w./-]*\w\.(?:py|[jt]sx?|go|rs|java|kt"
    r"|rb|php|[ch]|cpp|cs|swift|vue|sh|sql|md|rst|txt|json|ya?ml|toml|ini|cfg|conf|xml|html|s?css"
    r"|env|lock|tf|proto|gradle)(?![\w])|\b(?:readme|changelog|makefile|dockerfile|gitignore)\b"
    r"|(?<![\w/])(?:src|tests?|docs|lib|app|scripts)/[\w./-]*"
)
_SHEET = r"(?<![\w.])[\w./-]*\w\.(?:csv|xlsx?|tsv|parquet|log|jsonl)\b"


@dataclass(frozen=True)
class Reading:
    request: str
    """The person's own words, with a placeholder word for each quotation and file name."""
    quoted: str
    pasted: str


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n{text[-limit // 2 :]}"


def read(text: str) -> Reading:
    plain = _plain(text)
    pasted = re.findall(_FENCED, plain)
    lines = [line for line in re.sub(_FENCED, "\n", plain).splitlines() if line.strip()]
    spoken: list[str] = []
    for line in lines:
        (pasted if len(lines) > 1 and _is_pasted(line) else spoken).append(line.rstrip())
    request = "\n".join(spoken)
    request = re.sub(_FILE, " filename ", request, flags=re.ASCII)
    request = re.sub(_SHEET, " datafile ", request, flags=re.ASCII)
    quoted = re.findall(_QUOTED, request, re.ASCII)
    request = re.sub(_QUOTED, _placeholder, request, flags=re.ASCII)
    return Reading(request.strip(), " ".join(quoted), "\n".join(pasted))


def _plain(text: str) -> str:
    """Normalise a text, so that how it was typed or saved makes no difference."""
    text = clip(text.replace("\r\n", "\n").lstrip("\ufeff").strip(), _CHARACTERS)
    # Normalising can lengthen a text many times over.
    text = unicodedata.normalize("NFKC", text).replace("’", "'")[: 2 * _CHARACTERS]
    return re.sub(_CAMEL, r"\1_", text, flags=re.ASCII).lower()


def _placeholder(match: re.Match[str]) -> str:
    return " filename " if match[0][1:-1].strip() == "filename" else " quotation "


def _is_pasted(line: str) -> bool:
    if len(re.findall(f"[{HAN}]", line)) * 3 > len(line):
        return False
    symbols = len(re.findall(r"[\d=_/\\:()\[\]{}<>|#@%*]", line))
    return symbols * 7 > len(line) or re.search(_MACHINE, line) is not None
