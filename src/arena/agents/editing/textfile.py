"""Edits a text file and keeps its encoding, its line ends and its unchanged bytes."""

import codecs
import difflib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

from arena.formats.encoding import encoding_of, plain


class EditError(Exception):
    """Tells the model why a read or an edit cannot be done."""


@dataclass(frozen=True)
class TextFile:
    """Holds a file's lines, with all that is needed to write the same bytes back."""

    mark: str = ""
    encoding: str = "utf-8"
    lines: tuple[str, ...] = ()
    ends: tuple[str, ...] = ()

    @classmethod
    def of(cls, data: bytes) -> Self:
        encoding = encoding_of(data)
        if encoding == "utf_16":
            # Python would write the machine's byte order, and not the file's.
            encoding += "_le" if data.startswith(codecs.BOM_UTF16_LE) else "_be"
        if not encoding or "\0" in (text := data.decode(encoding)):
            raise EditError("it is not a text file in a known encoding; save it as UTF-8")
        mark = "\ufeff" if text.startswith("\ufeff") else ""
        pieces = re.split(r"(\r\n|\r|\n)", text.removeprefix(mark))
        pieces = [*pieces, ""] if pieces[-1] else pieces[:-1]
        return cls(mark, encoding, tuple(pieces[0::2]), tuple(pieces[1::2]))

    @property
    def text(self) -> str:
        """Join the lines with plain line ends."""
        return "".join(a + ("\n" if b else "") for a, b in zip(self.lines, self.ends, strict=True))

    def holding(self, text: str, *, retyped: bool = False) -> bytes:
        """Return the file's bytes with `text` as its content.

        A model that `retyped` lines drops their trailing blanks without meaning to; such lines are
        kept. The file ends as it did, unless an edit asks for nothing but another ending.
        """
        text = plain(text)
        lines = split_lines(text)
        same = tuple(lines) == self.lines
        rows = list(self._rows(lines, retyped and _bare(lines) != _bare(self.lines)))
        if rows:
            closed = text.endswith("\n") if same and not retyped else self.ends[-1:] != ("",)
            rows[-1] = (rows[-1][0], rows[-1][1] if closed else "")
        try:
            return (self.mark + "".join(line + end for line, end in rows)).encode(self.encoding)
        except UnicodeEncodeError as error:
            character = ascii(error.object[error.start])
            raise EditError(f"{character} cannot be saved in this {self.encoding} file") from None

    def _rows(self, lines: list[str], loosely: bool) -> Iterator[tuple[str, str]]:
        usual = Counter(filter(None, self.ends)).most_common(1) or [("\n", 0)]
        ends = [end or usual[0][0] for end in self.ends]
        old, new = (_bare(self.lines), _bare(lines)) if loosely else (list(self.lines), lines)
        for equal, start, stop, first, last in _spans(old, new):
            if equal:
                yield from zip(self.lines[start:stop], ends[start:stop], strict=True)
            elif stop - start == last - first:
                yield from zip(lines[first:last], ends[start:stop], strict=True)
            else:
                yield from ((line, usual[0][0]) for line in lines[first:last])


def split_lines(text: str) -> list[str]:
    """Split lines as parsers do. Unlike in `str.splitlines`, a form feed ends none."""
    return text.removesuffix("\n").split("\n") if text else []


def _bare(lines: list[str] | tuple[str, ...]) -> list[str]:
    return [line.rstrip() for line in lines]


def _spans(old: list[str], new: list[str]) -> Iterator[tuple[bool, int, int, int, int]]:
    """Compare only what lies between the common start and end, as difflib is quadratic."""
    shortest = min(len(old), len(new))
    head = next((i for i in range(shortest) if old[i] != new[i]), shortest)
    tail = next((i for i in range(shortest - head) if old[~i] != new[~i]), shortest - head)
    a, b = old[head : len(old) - tail], new[head : len(new) - tail]
    yield True, 0, head, 0, head
    for tag, *span in difflib.SequenceMatcher(None, a, b, autojunk=len(b) > 2000).get_opcodes():
        yield tag == "equal", span[0] + head, span[1] + head, span[2] + head, span[3] + head
    yield True, len(old) - tail, len(old), len(new) - tail, len(new)
