"""Holds a source text with its outline, and changes it line by line."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

from arena.agents.editing.textfile import split_lines
from arena.languages import paths
from arena.languages.base import Language
from arena.languages.outlines import Part
from arena.languages.registry import BY_NAME

NAMED = ("function", "class", "value")
# Lines `start` to `end` become these.
Change = tuple[int, int, Sequence[str]]


@dataclass(frozen=True)
class SourceText:
    language: str
    text: str

    @property
    def traits(self) -> Language:
        return BY_NAME[self.language or "other"]

    @cached_property
    def lines(self) -> list[str]:
        return split_lines(self.text)

    @property
    def parses(self) -> bool:
        return _definitions(self.traits.name, self.text) is not None

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return _definitions(self.traits.name, self.text) or ()

    def of_kind(self, *kinds: str) -> list[Part]:
        return [part for part in self.parts if part.kind in kinds]

    def code(self, part: Part) -> str:
        return "\n".join(self.lines[part.start : part.end])

    def class_of(self, part: Part) -> Part | None:
        return next((c for c in self.of_kind("class") if c.start < part.start < c.end), None)

    def changed(self, changes: Iterable[Change]) -> "SourceText":
        """Apply the changes. Insertions at one place keep their order."""
        lines = list(self.lines)
        for start, end, new in sorted(changes, key=lambda change: change[:2])[::-1]:
            lines[start:end] = new
        return SourceText(self.language, "".join(line + "\n" for line in lines))


def language_of(path: str) -> str:
    """Name the file's language, if Arena can parse it."""
    language = paths.language_of(path)
    return language.name if language and language.is_parsed else ""


@lru_cache(maxsize=128)
def _definitions(language: str, text: str) -> tuple[Part, ...] | None:
    return BY_NAME[language].definitions(text)


def words(code: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_$][A-Za-z0-9_$]*", code))


def indentation(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def is_test_name(name: str) -> bool:
    return bool(re.match(r"test(_|$|[A-Z])|Test(_|$|[A-Z])|\w+Test(s|Case)?$", name))
