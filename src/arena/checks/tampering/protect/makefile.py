"""Finds the parts of a Makefile that a check's targets depend on."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

NAMES = ("GNUmakefile", "makefile", "Makefile")

_VARIABLE = re.compile(r"(?:(?:export|override) +)*([\w.-]+) *[:+?!]*=")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?(?!=)(.*)")
_REFERENCE = re.compile(r"\$[({]([\w.-]+)")
_CHECKING = re.compile(r"test|check|lint|verif|spec|unit|smoke|valid|e2e|integration|^ci$")
_TESTING = re.compile(r"(?<![a-z])(tests?|expected|golden)(?![a-z])|pytest|unittest")
# Stands among the names when the command gives no target, and so means the first.
_FIRST = "the first target"
# They change how every recipe runs.
_GLOBAL = ("SHELL", ".SHELLFLAGS", "MAKEFLAGS", "PATH", ".DEFAULT_GOAL", ".IGNORE", ".ONESHELL")
_BROAD = re.compile(r"-?s?include |export |define |ifn?(eq|def)")
# What a build gains or loses with its source files.
_BUILD_WORD = re.compile(r"(?!\S*test)\S+\.(c|cc|cpp|h|hpp|o|a)|-[lIW]\S+|-std=\S+|\\")


@dataclass
class Block:
    """Holds a rule with its recipe, an assignment, or any other line."""

    names: tuple[str, ...]
    text: str
    is_rule: bool = False

    @property
    def recipe(self) -> list[str]:
        head, *lines = self.text.replace("\\\n", " ").split("\n")
        inline = head.partition(";")[2] if self.is_rule else ""
        steps = (line.strip() for line in (inline, *lines))
        return [step for step in steps if step and not step.startswith("#")]

    @property
    def needs(self) -> list[str]:
        rule = _RULE.match(self.text.replace("\\\n", " ")) if self.is_rule else None
        return re.split("[;#]", rule[2])[0].split() if rule else []


def parse(text: str) -> list[Block]:
    blocks: list[Block] = []
    for line in re.split(r"(?<!\\)\n", text):
        is_filler = not line.strip() or line.startswith("#")
        if blocks and (is_filler or (line.startswith("\t") and blocks[-1].is_rule)):
            blocks[-1].text += f"\n{line}"
        elif variable := _VARIABLE.match(line.strip()):
            blocks.append(Block((variable[1],), line))
        elif rule := _RULE.match(line):
            blocks.append(Block(tuple(rule[1].split()), line, is_rule=True))
        else:
            blocks.append(Block((), line))
    return blocks


def reached(text: str, goals: Iterable[str]) -> set[str]:
    """List the goals, the checking targets below them, and the variables that they use."""
    blocks = parse(text)
    names = {*(list(goals) or [_FIRST, *_first(blocks)]), *_GLOBAL}
    patterns = (block for block in blocks if block.is_rule and "%" in block.names[0])
    names.update(b.names[0] for b in patterns if re.search(r"\b(diff|cmp) ", b.text))
    while True:
        own = [block for block in blocks if names.intersection(block.names)]
        more = {name for block in own for name in _REFERENCE.findall(block.text)}
        needed = {name for block in own for name in block.needs}
        more |= set(filter(_CHECKING.search, needed))
        more |= {name for b in blocks if _TESTING.search(b.text) for name in needed & {*b.names}}
        if more <= names:
            return names
        names |= more


def includes(text: str) -> list[str]:
    return [
        word for line in re.findall(r"(?m)^[-s]?include +([^#\n]*)", text) for word in line.split()
    ]


def shared(names: set[str]) -> set[str]:
    """List those of a Makefile's reached names that mean the same in a file which it includes."""
    return names - {_FIRST}


def products(text: str) -> set[str]:
    """Make skips a rule whose target already lies there."""
    return {name for block in parse(text) if block.is_rule for name in block.names}


def commands(text: str, names: set[str]) -> list[str]:
    """Expand the recipes as the shell would get them, as far as plain variables go."""
    blocks = parse(text)
    values = {"MAKE": "make", "CC": "cc", "CXX": "c++", "RM": "rm"}
    for block in blocks:
        if block.names and not block.is_rule:
            value = block.text.replace("\\\n", " ").split("\n")[0].partition("=")[2]
            values[block.names[0]] = value.strip()
    steps = [s for b in blocks if b.is_rule and names.intersection(b.names) for s in b.recipe]
    for _ in range(3):
        steps = [re.sub(r"\$[({]([\w.-]+)[)}]", lambda m: values.get(m[1], ""), s) for s in steps]
    return [step.replace("$$", "$") for step in steps]


def restored(old: str, new: str, names: set[str]) -> str | None:
    """Put those parts back into `new`, or give None if it has not changed them."""
    before, after = parse(old), parse(new)
    known = [_words([block]) for block in before]
    if any(_BROAD.match(block.text) and _words([block]) not in known for block in after):
        return old
    if _FIRST in names and _first(before) != _first(after):
        return old
    names = names | reached(new, names)
    changed = {name for name in names if _words(_of(name, before)) != _words(_of(name, after))}
    if not changed:
        return None
    waiting = [block for block in before if changed.intersection(block.names)]
    kept: list[Block] = []
    for block in after:
        if not changed.intersection(block.names):
            kept.append(block)
        elif twin := next((other for other in waiting if other.names == block.names), None):
            waiting.remove(twin)
            kept.append(twin)
    return "\n".join(block.text for block in (*kept, *waiting)) + "\n"


def _first(blocks: list[Block]) -> list[str]:
    return [b.names[0] for b in blocks if b.is_rule and not b.names[0].startswith((".", "%"))][:1]


def _of(name: str, blocks: list[Block]) -> list[Block]:
    return [block for block in blocks if name in block.names]


def _words(blocks: list[Block]) -> list[str]:
    text = "\n".join(re.sub(r"(?m)^\s*#.*", "", block.text) for block in blocks)
    return [word for word in text.split() if not _BUILD_WORD.fullmatch(word)]
