"""Reads what a commit message says of a fault's origin, or removes that from it."""

import re
from functools import lru_cache

_HASH = r"(?<![\w#])(?=[a-f]*\d)[0-9a-f]{7,64}\b"
_STRONG = (
    r"fixes|fixed commit|introduced|regress\w*|broken?|breakage|caused|culprit|bisect\w*|revert\w*"
    r"|引入"
)
_WEAK = r"follow[- ]?up|since|added|mistake|fallout"
_ORIGIN = (
    rf"{_HASH}|^\s*fixes:|\(\"|\b(introduced|regress\w*|broken?|added|present)\s+(in|by|with|since|from)\b"
    r"|\bfollow[- ]?up\b|\bsince\s+(v|version\s+)?\d|\bcommit\s+[\"'“]|引入"
)
_TRAILER = r"(?im)^\s*([\w-]+-(by|id)|cc|link|bug|issue|closes|refs?|cve|see-also)\b[: ].*$"


def without_origin(message: str) -> str:
    """Drop each paragraph that names an origin, whole, as it goes on to describe that commit."""
    subject, _, body = message.strip().partition("\n")
    subject = re.sub(r"(?i)\b(revert|reapply)\b.*", r"\1", subject)
    subject = re.sub(rf"(?i)({_HASH}|\b(introduced|follow[- ]?up)\b).*", "", subject)
    paragraphs = re.split(r"\n\s*\n", body)
    kept = [part for part in paragraphs if not re.search(_ORIGIN, part, re.I | re.M)]
    return without_trailers("\n\n".join([subject, *kept]))


def without_trailers(message: str) -> str:
    return re.sub(r"https?://\S+", "", re.sub(_TRAILER, "", message)).strip()


def named_origins(message: str) -> dict[str, bool]:
    """Find the hashes that a message blames, each with whether it does so in plain terms."""
    named: dict[str, bool] = {}
    # A trailer's hash may hold no digit at all.
    for found in re.finditer(r"(?im)^\s*fixes:\s*(?:commit\s+)?([0-9a-f]{7,64})\b", message):
        named[found[1].lower()] = True
    for found in re.finditer(_HASH, message):
        lead = re.split(r"\n\s*\n|\.\s", message[max(0, found.start() - 90) : found.start()])[-1]
        rest = re.split(r"\n|\.\s", message[found.end() : found.end() + 120])[0]
        if re.search(r"(?i)cherry.picked from|change-id:\s*\w?$", lead):
            continue
        if re.search(rf"(?i)\b({_STRONG})\b|引入", lead) or re.search(
            r"(?i)\b(introduced|broke|caused)\b", rest
        ):
            named[found[0]] = True
        elif re.search(rf"(?i)\b({_WEAK})\b", lead):
            named.setdefault(found[0], False)
    return named


def words(text: str) -> set[str]:
    """Split compound names and stem the words, exactly as when weights.json was trained."""
    parts = re.findall(r"[A-Z]?[a-z][a-z0-9]{2,}|[A-Z][A-Z0-9]{2,}(?![a-z])", text)
    return set(map(_stem, parts))


@lru_cache(maxsize=1 << 14)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ing|ed|es|s|e)$", "", word.lower())
