"""Git's diff as rows to show, with each finding under its line."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import Literal

from arena.core.finding import Finding

# Beyond these a browser crawls. The patch holds everything.
MOST_LINES, MOST_FILE_LINES, MOST_FILES, _WIDEST = 4000, 1000, 300, 1000
_QUOTED = r'"(?:[^"\\]|\\.)*"'
# What would be obeyed or hidden, where a reader of code must see that it is there.
_UNSEEN = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]"


@dataclass
class Line:
    kind: Literal["same", "added", "removed", "hunk"]
    text: str
    old: int | None = None
    new: int | None = None
    # The part that differs from the line which it replaces, or which replaces it.
    edit: tuple[int, int] = (0, 0)
    findings: list[Finding] = field(default_factory=list)

    @property
    def parts(self) -> tuple[str, str, str]:
        start, end = self.edit
        return self.text[:start], self.text[start:end], self.text[end:]


@dataclass
class File:
    path: str
    change: str = ""
    was: str = ""
    binary: bool = False
    added: int = 0
    removed: int = 0
    lines: list[Line] = field(default_factory=list)
    left_out: int = 0
    # Those on lines that the diff does not show.
    findings: list[Finding] = field(default_factory=list)


@dataclass
class Diff:
    files: list[File]
    files_left_out: int
    added: int
    removed: int
    # Those that name no file of the diff.
    findings: list[Finding]


def annotated(text: str, findings: Iterable[Finding] = ()) -> Diff:
    every = [_file(part) for part in re.split(r"(?m)^diff --git ", text)[1:]]
    files, room = every[:MOST_FILES], MOST_LINES
    for file in files:
        shown = file.lines[: min(room, MOST_FILE_LINES)]
        file.lines, file.left_out = shown, len(file.lines) - len(shown)
        room -= len(shown)
        _mark_edits(shown)
    added, removed = sum(f.added for f in every), sum(f.removed for f in every)
    diff = Diff(files, len(every) - len(files), added, removed, [])
    for finding in findings:
        _home(diff, finding).append(finding)
    return diff


def _home(diff: Diff, finding: Finding) -> list[Finding]:
    # A file that became a link stands twice, and its new form last.
    file = next((f for f in reversed(diff.files) if f.path == finding.file), None)
    if file is None:
        return diff.findings
    quote = (finding.quote or "").strip()
    here = [line for line in file.lines if line.new and line.new == finding.line]
    # A finding about code that is gone has only its quote to go by.
    gone = [line for line in file.lines if line.kind == "removed" and quote and quote in line.text]
    lines = here if here and (quote in here[0].text or not gone) else gone
    return lines[0].findings if lines else file.findings


def _file(part: str) -> File:
    header, *hunks = re.split(r"(?m)^(?=@@ -\d)", part)
    file = _header(header)
    for hunk in hunks:
        file.lines += _hunk(hunk)
    file.added = sum(line.kind == "added" for line in file.lines)
    file.removed = sum(line.kind == "removed" for line in file.lines)
    return file


def _header(header: str) -> File:
    names = header.partition("\n")[0]
    # Unless the file was renamed, the line holds one name twice.
    file = File(_unquoted(names[len(names) // 2 + 1 :])[2:], binary="\nBinary files " in header)
    if moved := re.search(r"(?m)^rename from (.*)\nrename to (.*)", header):
        file.was, file.path, file.change = _unquoted(moved[1]), _unquoted(moved[2]), "renamed"
    for sign, change in (("new file", "added"), ("deleted file", "deleted"), ("old mode", "mode")):
        if f"\n{sign} " in header:
            file.change = change
    return file


def _unquoted(name: str) -> str:
    if not re.fullmatch(_QUOTED, name):
        return name
    data = codecs.decode(name[1:-1].encode(), "unicode_escape").encode("latin-1")
    return data.decode(errors="replace")


def _hunk(hunk: str) -> list[Line]:
    head, *rows = hunk.split("\n")
    old, new = map(int, re.findall(r" [-+](\d+)", head)[:2])
    lines = [Line("hunk", _visible(head))]
    for row in rows:
        sign, text = row[:1], _visible(row[1:])
        if sign == "+":
            lines.append(Line("added", text, None, new))
        elif sign == "-":
            lines.append(Line("removed", text, old, None))
        elif sign == " ":
            lines.append(Line("same", text, old, new))
        old, new = old + (sign in ("-", " ")), new + (sign in ("+", " "))
    return lines


def _visible(text: str) -> str:
    text = text.removesuffix("\r")
    text = text if len(text) <= _WIDEST else text[:_WIDEST] + "…"
    return re.sub(_UNSEEN, lambda found: f"<U+{ord(found[0]):04X}>", text)


def _mark_edits(lines: list[Line]) -> None:
    blocks = [list(block) for _, block in groupby(lines, lambda line: line.kind)]
    for olds, news in pairwise(blocks):
        if (olds[0].kind, news[0].kind, len(olds)) == ("removed", "added", len(news)):
            for old, new in zip(olds, news, strict=True):
                start = _alike(old.text, new.text)
                tail = _alike(old.text[start:][::-1], new.text[start:][::-1])
                if old.text[:start].strip() or tail > 2:
                    old.edit = (start, len(old.text) - tail)
                    new.edit = (start, len(new.text) - tail)


def _alike(one: str, other: str) -> int:
    """How many characters they begin with in common."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
