"""Maps the column names of a batch file to the fields that they set."""

import dataclasses
import difflib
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
    **dict.fromkeys(("summary", "标题"), "title"),
    **dict.fromkeys(("description", "text", "描述"), "body"),
    **dict.fromkeys(("key", "issue_key", "number", "task_id", "编号"), "id"),
    **dict.fromkeys(("check", "检查"), "checks"),
    "reviewer": "reviewers",
    "file": "files",
}


def names_a_task(names: Iterable[str]) -> bool:
    return any(_KNOWN.get(_plain(name)) in TEXTS for name in names)


def meaning(name: str) -> str | None:
    """Return the field that a column sets, or None. Refuse a name that looks like a typo."""
    if (plain := _plain(name)) in _KNOWN:
        return _KNOWN[plain]
    settings = {field.name for field in dataclasses.fields(Settings)}
    if {plain, f"{plain}s", plain.removeprefix("no_")} & settings:
        raise UsageError(
            f"a row cannot set `{name}`", "Remove the column, and give it as a flag or a setting"
        )
    if near := difflib.get_close_matches(plain, _KNOWN, n=1, cutoff=0.8):
        raise UsageError(
            f"`{name}` is not a column", f"Write `{near[0]}`, or a name less like it to skip it"
        )
    return None


def _plain(name: str) -> str:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.sub(r"[\W_]+", "_", words.lower()).strip("_")
