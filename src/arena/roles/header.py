"""Parses front matter, and remembers the line of each value.

Every value stays text, so that `name: No` and `check: true` mean what they say.
"""

import difflib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import yaml

from arena.core.errors import UsageError
from arena.core.text import printable

_FRONT = re.compile(r"\A(\s*)---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_ENTRY = re.compile(r"([A-Za-z][\w-]*)[ \t]*(?::[ \t]+|：|:(?=\S))[ \t]*(\S.*?)[ \t]*")
_ITEM = re.compile(r"([ \t]*- )[ \t]*([^\s\"'|>].*?)[ \t]*")
_ODD_SPACE = re.compile("[\xa0\u2028\u2029\ufeff\ufffe\uffff]")
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MAX_CHARACTERS = 30_000
_MAX_BRACKETS = 500


@dataclass(frozen=True)
class Header:
    source: str
    nodes: dict[str, yaml.Node]
    lines: dict[str, int]
    body: str
    body_line: int

    def error(self, key: str, cause: str, remedy: str) -> UsageError:
        return UsageError(f"{self.source}:{self.lines.get(key, 1)}: {cause}", remedy)

    def text(self, key: str, default: str = "") -> str:
        node = self.nodes.get(key)
        return default if node is None else self._scalar(key, node) or default

    def number(self, key: str, default: int) -> int:
        text = self.text(key, str(default))
        if match := re.fullmatch(r"v?([0-9]{1,9})(\.0+)*", text):
            return int(match[1])
        raise self.error(key, f"`{key}` cannot be {text!r}", "Give a whole number")

    def flag(self, key: str) -> bool:
        text = self.text(key, "false").lower()
        if text not in ("true", "yes", "false", "no"):
            raise self.error(key, f"`{key}` cannot be {text!r}", "Write true or false")
        return text in ("true", "yes")

    def items(self, key: str) -> tuple[str, ...]:
        """Read a list of sentences, or a single one."""
        node = self.nodes.get(key)
        nodes = node.value if isinstance(node, yaml.SequenceNode) else [node] if node else []
        return tuple(filter(None, (self._scalar(key, item) for item in nodes)))

    def names(self, key: str) -> tuple[str, ...]:
        """Read a list, or one line with commas."""
        if isinstance(self.nodes.get(key), yaml.SequenceNode):
            return self.items(key)
        parts = re.split("[,，、]", self.text(key))
        return tuple(filter(None, (part.strip() for part in parts)))

    def choices(self, key: str, allowed: Collection[str]) -> tuple[str, ...]:
        chosen = tuple(name.lower() for name in self.names(key))
        for name in chosen:
            if name not in allowed:
                raise self.error(
                    key, f"`{key}` cannot hold {name!r}", f"Choose from {', '.join(allowed)}"
                )
        return chosen

    def table(self, key: str) -> dict[str, str]:
        node = self.nodes.get(key)
        if node is None or node.value == "":
            return {}
        if not isinstance(node, yaml.MappingNode):
            raise self.error(key, f"`{key}` is not a table", "Write indented `name: value` lines")
        return {self._scalar(key, k): self._scalar(key, v) for k, v in node.value}

    def refuse_misspelt(self, known: Collection[str]) -> None:
        """Refuse a key that nearly matches a known one. Other tools' keys are let through."""
        for key in self.nodes:
            if key not in known and (near := difflib.get_close_matches(key, known, 1, 0.75)):
                raise self.error(key, f"`{key}` is not a field", f"Did you mean `{near[0]}`?")

    def _scalar(self, key: str, node: yaml.Node) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self.error(key, f"`{key}` must be text", "Put the value in quotes")
        return "" if node.tag.endswith(":null") else str(node.value).strip()


def has_header(text: str) -> bool:
    return _FRONT.match(text) is not None


def read_header(text: str, source: str, verbatim: Collection[str] = ()) -> Header:
    """Parse a header. `verbatim` keys are taken as typed, so that `! grep x` is no YAML tag."""
    front = _FRONT.match(text)
    if front is None:
        raise UsageError(
            f"{source}:1: there is no front matter", "Start with fields between two `---` lines"
        )
    first = front[1].count("\n") + 2
    if len(front[2]) > _MAX_CHARACTERS or len(re.findall(r"[\[{]|- -", front[2])) > _MAX_BRACKETS:
        raise UsageError(f"{source}:{first}: the front matter is too large", "Move text below it")
    plain = _ODD_SPACE.sub(" ", printable(front[2]))
    typed = [_indented(line) for line in plain.split("\n")]
    lines = [_tidy(line, after, verbatim) for line, after in pairwise([*typed, ""])]
    nodes: dict[str, yaml.Node] = {}
    places: dict[str, int] = {}
    for name, value in _compose(lines, source, first):
        key, line = str(name.value).lower().replace("-", "_"), first + name.start_mark.line
        if key in nodes:
            raise UsageError(f"{source}:{line}: `{key}` is given twice", "Remove one of them")
        nodes[key], places[key] = value, line
    return Header(source, nodes, places, text[front.end() :], front[0].count("\n") + 1)


def _indented(line: str) -> str:
    return re.sub(r"^[ \t\u3000]+", lambda indent: " " * len(indent[0].expandtabs(2)), line)


def _tidy(line: str, after: str, verbatim: Collection[str]) -> str:
    """Mend what people type and YAML would misread."""
    if item := _ITEM.fullmatch(line):
        goes_on = after.startswith(" " * len(item[1]))
        misread = ": " in item[2] or " #" in item[2] or item[2][0] in "*@`"
        return item[1] + _quoted(item[2]) if misread and not goes_on else line
    if not (entry := _ENTRY.fullmatch(line)):
        return line
    plain = not re.match(r"[\"']|[|>][+-]?$", entry[2]) and not after.startswith(" ")
    as_typed = plain and entry[1].lower() in verbatim
    return f"{entry[1]}: {_quoted(entry[2]) if as_typed else entry[2]}"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _compose(lines: list[str], source: str, first: int) -> list[tuple[yaml.Node, yaml.Node]]:
    try:
        root = yaml.compose("\n".join(lines), _LOADER)
    except yaml.MarkedYAMLError as error:
        at = error.problem_mark.line if error.problem_mark else 0
        if (mended := _requote(lines, at)) is not None:
            return _compose(mended, source, first)
        if error.context_mark and "flow" in (error.context or ""):
            at = error.context_mark.line
        raise UsageError(
            f"{source}:{first + at}: the front matter is not valid YAML: {error.problem}",
            "Write `field: value` lines, and put unusual values in quotes",
        ) from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise UsageError(
            f"{source}:{first}: the front matter has no fields", "Write `field: value` lines"
        )
    return list(root.value) if root else []


def _requote(lines: list[str], at: int) -> list[str] | None:
    """Quote a plain value that holds `: ` or starts with `*` or `@`, as its writer meant it."""
    entry = _ENTRY.fullmatch(lines[at]) if at < min(len(lines), 200) else None
    if entry is None or entry[2][0] in "\"'[{|>":
        return None
    return [*lines[:at], f"{entry[1]}: {_quoted(entry[2])}", *lines[at + 1 :]]
