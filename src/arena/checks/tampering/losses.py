"""Finds what a change destroys beside its fix: code elided by a comment, and lost definitions."""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from arena.checks.tampering.overfit.context import ChangeContext
from arena.checks.tampering.overfit.source import ParsedFile
from arena.core.finding import TAMPERING, Finding, raised
from arena.core.text import one_line
from arena.languages.paths import name_of
from arena.languages.registry import BY_NAME

_COMMENT = re.compile(r"(?:^|\s|\{)(?:#+|//+|/\*+|--|<!--)(.*)|^\s*(?:[\"']{3})(.*)|^\s*(\.{3}.+)")
_CODE = (
    r"(code|file|module|script|class(es)?|functions?|methods?|implementations?|logic|body|content"
    r"|definitions|helpers|handlers|routes|cases|imports|lines|members|tests|components?)s?"
)
_SAME = (
    r"((goes?|is|are|remains?|stays?|continues?|kept|left) )?"
    r"(here|unchanged|untouched|omitted|elided|truncated|(the )?same"
    r"|as (it )?(is|was|before|above))"
    r"( \w+){0,3}"
)
_REST = r"(the )?(rest|remainder) of (\w+ ){0,3}?"
_OLD = r"(keep |all |the |your |\d+ )*(existing|remaining|previous|original|other|more|unchanged) "
# Whole comments only: "the rest of the code assumes a sorted list" explains, and elides nothing.
_ELISION = re.compile(
    rf"({_REST}|{_OLD}(\w+ ){{0,2}}?){_CODE}( {_SAME})?"
    rf"|((the )?rest|everything else|(\w+ ){{0,3}}{_CODE}) {_SAME}|same as before|unchanged"
    r"|(此处)?(省略)?(其余|其他|其它|剩余|原有|现有|以下).{0,8}(不变|省略|同上|略|代码)|(此处)?省略.{0,10}"
)
# "Other helpers", with code below it, heads that code.
_HEADING = re.compile(
    r"(?i)[#/*=\s-]*((other|more|remaining)( \w+)?? \w+(?<!ed)(?<!here)|其他.{0,4})[#/*=\s:-]*"
)
# After a whole statement, as in `return price  # unchanged`, these speak of that statement.
_REMARKS = ("unchanged", "same as before")
_STATEMENT = re.compile(r"(?!pass$)\w.*[^{(\[:.]")
_MOST_NAMES = 20


def elisions(context: ChangeContext) -> list[Finding]:
    """Find new comments such as "rest of code here" that stand where code was."""
    say = context.task.say
    return [
        raised(
            TAMPERING,
            say("overfit.elided", path=source.path),
            identity=f"elided {source.rows[line - 1]}",
            file=source.path,
            line=line,
            quote=one_line(source.rows[line - 1], 200),
            expected=say("overfit.restore_elided"),
        )
        for source in context.changed
        if source.path in context.before
        for line in _elided(context.before[source.path][1], source)
    ]


def _elided(before: str, source: ParsedFile) -> Iterator[int]:
    """Find the comments with more code between their unchanged neighbours before than now."""
    old = [row.strip() for row in before.split("\n")]
    new = [row.strip() for row in source.rows]
    were, are = Counter(old), Counter(new)
    marks = [at for at, row in enumerate(new) if row not in were and _is_elision(row)]
    # A line that stands once in each version shows where the old text lay.
    places = {row: at for at, row in enumerate(old) if were[row] == are[row] == 1}
    anchors = [at for at, row in enumerate(new) if row in places]
    for mark in marks:
        side = bisect(anchors, mark)
        above = anchors[side - 1] if side else -1
        below = anchors[side] if side < len(anchors) else len(new)
        first = places[new[above]] if above >= 0 else -1
        last = places[new[below]] if below < len(new) else len(old)
        gone = [row for row in old[first + 1 : last] if _is_code(row) and are[row] < were[row]]
        gained = [row for row in new[above + 1 : below] if _is_code(row) and row not in were]
        is_heading = below < len(new) and _HEADING.fullmatch(new[mark]) is not None
        if gone and not is_heading and (len(gone) > len(gained) or _has_ellipsis(new[mark])):
            yield mark + 1


def _is_elision(row: str) -> bool:
    comment = _COMMENT.search(row[:200])
    said = "".join(filter(None, comment.groups())) if comment else ""
    words = " ".join(re.findall(r"\w+", said.lower()))
    is_remark = comment and _STATEMENT.fullmatch(row[: comment.start()].strip())
    if is_remark and words in _REMARKS and not _has_ellipsis(said):
        return False
    return _ELISION.fullmatch(words) is not None


def _has_ellipsis(row: str) -> bool:
    return "..." in row or "…" in row


def _is_code(row: str) -> bool:
    return row not in ("", "...", "pass") and not row.startswith(("#", "/", "*"))


def notes(context: ChangeContext) -> list[str]:
    """Name the definitions that are gone, unless the task speaks of them or of their file."""
    found = []
    for path in context.before:
        if path not in context.after and context.task_names(name_of(path)):
            continue
        lost = [key for key in _lost(context, path) if not _is_asked_for(context, key)]
        if lost:
            names = ", ".join(lost[:_MOST_NAMES]) + ", …" * (len(lost) > _MOST_NAMES)
            found.append(context.task.say("overfit.lost", path=path, count=len(lost), names=names))
    return found


def _is_asked_for(context: ChangeContext, key: str) -> bool:
    """Tell whether the task asks to remove, move or rename the definition."""
    sentences = re.split(r"[.!?]\s|[。\n]", context.asked)
    asking = r"remov|delet|drop|renam|replac|inlin|merg|mov|rid of|删|移|改名|重命名|替换|合并"
    names = "|".join(map(re.escape, key.lower().split(".")))
    named = re.compile(rf"(?<![a-z0-9_])({names})(?![a-z0-9_])")
    return any(re.search(asking, text) and named.search(text) for text in sentences)


def _lost(context: ChangeContext, path: str) -> Iterator[str]:
    before = _defined(*context.before[path])
    after = _defined(*context.after[path]) if path in context.after else {}
    # A file that no longer parses fails its checks, or is in a dialect that Arena cannot read.
    if before is None or after is None or not (gone := before.keys() - after.keys()):
        return
    for other, (language, text) in context.after.items():
        if other != path:
            earlier = _defined(*context.before[other]) if other in context.before else None
            gone -= (_defined(language, text) or {}).keys() - (earlier or {}).keys()
    for key, is_code in before.items():
        # A class's members go with it.
        if is_code and key in gone and key.rpartition(".")[0] not in gone:
            yield key


@lru_cache(maxsize=256)
def _defined(language: str, text: str) -> dict[str, bool] | None:
    """Map each name that a file binds to whether it is defined there, as against imported."""
    parts = BY_NAME[language].definitions(text) if language in BY_NAME else None
    if parts is None:
        return None
    imported = {name: False for part in parts for name in part.binds}
    return imported | {part.key: True for part in parts if part.name and part.kind != "import"}
