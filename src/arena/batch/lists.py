"""Reads tasks from plain text: one a line, or a Markdown list whose items may run over lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from arena.batch.columns import names_a_task
from arena.core.text import one_line
from arena.formats.tables import BadRow, RawRow

_BOX = r"\[([ xX✓✔]?)\](?:\s+|$)"
_MARK = r"(?:[-*+•]|\d{1,5}[.)])(?:\s+|$)|\d{1,3}、\s*|(?=\[[ xX]\]\s)"
_BULLET = re.compile(f"(?:{_MARK})(?:{_BOX})?")
# "#12 crashes on start" is a task, and "# later" is not.
_HEADING = re.compile(r"#+(\s.*)?|<!--.*-->|([-*_=])(\s*\2){2,}")
_UNDERLINE = re.compile(r"={3,}|-{3,}")
_WIDE = "[\u2e80-\uffef]"


@dataclass(frozen=True)
class _Line:
    number: int
    indent: int
    text: str
    kind: Literal["blank", "heading", "bullet", "text", "code"]


@dataclass
class _Item:
    first: _Line
    text: str
    is_done: bool = False

    def add(self, line: _Line, before: _Line) -> None:
        if line.kind == "text" and before.kind in ("text", "bullet"):
            is_chinese = re.fullmatch(f"{_WIDE}{{2}}", self.text[-1:] + line.text[0])
            self.text += line.text if is_chinese else f" {line.text}"
        else:
            gap = "\n\n" if before.kind == "blank" else "\n"
            self.text += gap + " " * max(0, line.indent - self.first.indent - 2) + line.text


def read_list(text: str, is_markdown: bool, warn: Callable[[str], None]) -> list[RawRow]:
    items = [item for item in _items(list(_lines(text)), is_markdown) if item.text.strip()]
    if items and items[0].first.kind == "text" and names_a_task([items[0].text]):
        del items[0]
    if done := [str(item.first.number) for item in items if item.is_done]:
        warn(f"Ticked as done, and so not run: line {one_line(', '.join(done), 300)}.")
    return [RawRow(item.first.number, [("task", item.text)]) for item in items if not item.is_done]


def _lines(text: str) -> Iterator[_Line]:
    is_fenced = False
    for number, raw in enumerate(text.replace("\ufeff", "").split("\n"), 1):
        words, wide = raw.strip(), raw.expandtabs(4)
        indent = len(wide) - len(wide.lstrip())
        is_fence = bool(re.fullmatch(r"```\w*", words))
        if is_fenced or is_fence:
            is_fenced ^= is_fence
            yield _Line(number, indent, words, "code")
        elif not words or _HEADING.fullmatch(words):
            yield _Line(number, indent, words, "heading" if words else "blank")
        else:
            yield _Line(number, indent, words, "bullet" if _BULLET.match(words) else "text")


def _items(lines: list[_Line], is_markdown: bool) -> Iterator[_Item]:
    bullets = sum(line.kind == "bullet" for line in lines)
    bare = sum(
        line.kind == "text" and not (line.indent or line.text[0].islower()) for line in lines
    )
    is_list = bullets > (0 if is_markdown else bare)
    item: _Item | None = None
    edge = _Line(0, 0, "", "blank")
    for before, line, after in zip([edge, *lines], lines, [*lines[1:], edge], strict=False):
        if item and _continues(item, before, line, is_markdown):
            item.add(line, before)
        elif line.kind == "heading" or _is_title(line, after, is_list):
            item = None
        elif line.kind == "bullet":
            yield (item := _from_bullet(line))
        elif line.kind != "blank" and is_list:
            raise BadRow(
                line.number,
                f"{one_line(line.text, 40)!r} is not part of the list",
                "Start it with `- ` if it is a task, indent it if it belongs to the one above, "
                "or start it with `# ` to skip it",
            )
        elif line.kind != "blank":
            yield (item := _Item(line, line.text))


def _continues(item: _Item, before: _Line, line: _Line, is_markdown: bool) -> bool:
    if line.kind == "code":
        return True
    if item.first.kind != "bullet" or line.kind not in ("bullet", "text"):
        return False
    if line.indent >= item.first.indent + (2 if line.kind == "bullet" else 1):
        # Under a ticked item, a box that is still open is a task of its own.
        return not (item.is_done and "[ ]" in line.text[:8])
    is_wrapped = line.kind == "text" and before.kind != "blank"
    return is_wrapped and (is_markdown or line.text[0].islower())


def _is_title(line: _Line, after: _Line, is_list: bool) -> bool:
    if line.kind != "text" or not is_list:
        return False
    is_label = line.text.endswith((":", "：")) or re.fullmatch(r"\*\*[^*]+\*\*", line.text)
    return bool(is_label or _UNDERLINE.fullmatch(after.text) or names_a_task([line.text]))


def _from_bullet(line: _Line) -> _Item:
    mark = _BULLET.match(line.text)
    assert mark
    text = line.text[mark.end() :]
    return _Item(line, text, bool((mark[1] or "").strip() or re.fullmatch("~~.*~~", text)))
