"""Turns a diff into rows to show, with each finding under its line."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from arena.core.finding import Finding
from arena.formats.diff import numbered_lines, parse_file, sections

# Beyond these a browser crawls. The patch holds everything.
MOST_LINES, MOST_FILE_LINES, MOST_FILES, _WIDEST = 4000, 1000, 300, 1000
_KINDS = {" ": "same", "+": "added", "-": "removed", "@": "hunk"}
# What would be obeyed or hidden, where a reader of code must see that it is there.
_UNSEEN = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069]"


@dataclass
class Line:
    kind: str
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
    every = [_file(part) for part in sections(text)[1:]]
    files, room = every[:MOST_FILES], MOST_LINES
    for file in files:
        shown = file.lines[: min(room, MOST_FILE_LINES)]
        file.lines, file.left_out = shown, len(file.lines) - len(shown)
        room -= len(shown)
        _mark_edits(shown)
    added, removed = sum(f.added for f in every), sum(f.removed for f in every)
    diff = Diff(files, len(every) - len(files), added, removed, [])
    for finding in findings:
        _findings_at(diff, finding).append(finding)
    return diff


def _findings_at(diff: Diff, finding: Finding) -> list[Finding]:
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


def _file(section: str) -> File:
    header = section.partition("\n@@ ")[0]
    names = parse_file(header)
    file = File(_encodable(names.path), binary="\nBinary files " in header)
    if names.old_path and names.old_path != names.path:
        file.was, file.change = _encodable(names.old_path), "renamed"
    for sign, change in (("new file", "added"), ("deleted file", "deleted"), ("old mode", "mode")):
        if f"\n{sign} " in header:
            file.change = change
    for sign, text, old, new in numbered_lines(section):
        file.lines.append(Line(_KINDS[sign], _visible(text), old, new))
        file.added, file.removed = file.added + (sign == "+"), file.removed + (sign == "-")
    return file


def _encodable(path: str) -> str:
    return path.encode(errors="surrogateescape").decode(errors="replace")


def _visible(text: str) -> str:
    text = text.removesuffix("\r")
    text = text if len(text) <= _WIDEST else text[:_WIDEST] + "…"
    return re.sub(_UNSEEN, lambda found: f"<U+{ord(found[0]):04X}>", text)


def _mark_edits(lines: list[Line]) -> None:
    blocks = [list(block) for _, block in groupby(lines, lambda line: line.kind)]
    for olds, news in pairwise(blocks):
        if (olds[0].kind, news[0].kind, len(olds)) == ("removed", "added", len(news)):
            for old, new in zip(olds, news, strict=True):
                start = _shared_start(old.text, new.text)
                tail = _shared_start(old.text[start:][::-1], new.text[start:][::-1])
                if old.text[:start].strip() or tail > 2:
                    old.edit = (start, len(old.text) - tail)
                    new.edit = (start, len(new.text) - tail)


def _shared_start(one: str, other: str) -> int:
    pairs = enumerate(zip(one, other, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(one), len(other)))
