"""Maps the column names of a batch file to the fields that they set."""

import dataclasses
import re
import unicodedata
from collections.abc import Iterable

from arena.core.errors import UsageError
from arena.settings import Settings

# A tracker's export has a title and a body where a list has a task.
TEXTS = ("title", "task", "body")
LISTS = ("checks", "allow_failing", "protect", "unprotect", "reviewers", "files")
WORDS = ("id", "tier", "model", "reviewer_model", "solver")
COUNTS = ("max_rounds", "attempts")

_KNOWN = {
    **{name: name for name in (*TEXTS, *LISTS, *WORDS, *COUNTS)},
    **dict.fromkeys(("tasks", "prompt", "instruction", "任务"), "task"),
    **dict.fromkeys(("summary", "subject", "task_name", "issue_title", "card_name"), "title"),
    **dict.fromkeys(("标题", "概要", "摘要", "主题", "任务名称", "任务标题", "需求名称"), "title"),
    **dict.fromkeys(("bug标题", "缺陷标题", "问题标题", "需求标题", "事项标题"), "title"),
    **dict.fromkeys(("description", "text", "details", "card_description", "repro_steps"), "body"),
    **dict.fromkeys(("描述", "详情", "内容", "任务描述", "详细描述", "问题描述"), "body"),
    **dict.fromkeys(("需求描述", "缺陷描述", "重现步骤"), "body"),
    **dict.fromkeys(("key", "issue_key", "number", "task_id", "编号", "问题关键字"), "id"),
    **dict.fromkeys(("check", "检查"), "checks"),
    "reviewer": "reviewers",
    "file": "files",
}
# Trackers' own columns that happen to be close to one of ours, or to a setting's name.
_ORDINARY = {
    *"project filed reviewed solved modes titles numbers agent browser tester phase phases".split(),
    *"price prices render service services setup vision".split(),
}
# A shorter name is one letter away from too many words.
_SHORTEST_MISSPELT = 5


def is_column(name: str) -> bool:
    return _plain(name) in _KNOWN


def names_a_task(names: Iterable[str]) -> bool:
    return any(_KNOWN.get(_plain(name)) in TEXTS for name in names)


def meaning(name: str) -> str | None:
    """Return the field that a column sets, or None. Refuse a name that looks like a typo."""
    if (plain := _plain(name)) in _KNOWN:
        return _KNOWN[plain]
    if plain in _ORDINARY and name.strip()[:1].isupper():
        return None
    settings = {field.name for field in dataclasses.fields(Settings)}
    if {plain, f"{plain}s", plain.removeprefix("no_")} & settings:
        raise UsageError(
            f"a row cannot set `{name}`", "Remove the column, and give it as a flag or a setting"
        )
    if near := [known for known in _KNOWN if _is_misspelling(plain, known)]:
        raise UsageError(
            f"`{name}` is not a column", f"Write `{near[0]}`, or a name less like it to skip it"
        )
    return None


def _is_misspelling(name: str, known: str) -> bool:
    """Tell whether one letter is missing, added, changed or out of place."""
    if len(known) < _SHORTEST_MISSPELT or not known.isascii() or name in _ORDINARY:
        return False
    ours, theirs = (
        {w, *(w[:at] + w[at + 1 :] for at in range(len(w)))} for w in (known, name[:40])
    )
    return not ours.isdisjoint(theirs)


def _plain(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")
