"""Normalises answers for the ledger, and formats them as a contest asks."""

import re
import unicodedata

from arena.core.errors import UsageError
from arena.core.text import one_line

_FIELDS = (("file", "name", "line"), ("commit",), ("cwe", "number"))
_FIELD = r"\{(file|name|line|commit|cwe|number)(?::([1-9]\d?))?\}"


def location(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"(.+?)\s*(?:[:：]\s*|#)L?0*([1-9]\d{0,8})", text.strip())
    if not found:
        raise UsageError(f"`{one_line(text)}` is not a line", "Write FILE:LINE")
    return plain_path(found[1]), int(found[2])


def plain_path(text: str) -> str:
    return text.strip().replace("\\", "/").removeprefix("./")


def weakness(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).strip()
    found = re.fullmatch(r"(?is)(?:CWE[\W_]{0,3})?0*([1-9]\d{0,3})(?:\.0+|\s*:.*|\s+\(.*)?", plain)
    if not found:
        raise UsageError(f"`{one_line(text)}` is not a class", "Write it as CWE-125")
    return f"CWE-{int(found[1])}"


def checked_format(template: str, level: int) -> str:
    used, known = {name for name, _ in re.findall(_FIELD, template)}, _FIELDS[level - 1]
    if not used or not used <= set(known):
        fields = ", ".join(f"{{{name}}}" for name in known)
        raise UsageError(f"`{one_line(template)}` is no format for L{level}", f"Use {fields}")
    return template


def formatted(template: str, level: int, value: str) -> str:
    """Fill in a template. Other braces stay, so `flag{{cwe}}` gives `flag{CWE-125}`."""
    path, _, line = value.rpartition(":")
    values = ((path, path.rpartition("/")[2], line), (value,), (value, value.removeprefix("CWE-")))
    fields = dict(zip(_FIELDS[level - 1], values[level - 1], strict=True))
    return re.sub(_FIELD, lambda m: fields[m[1]][: int(m[2]) if m[2] else None], template)
