"""Finds the places where source singles out a constant: branches, and entries of tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from arena.checks.tampering.overfit.nodes import Node, Value, leaves
from arena.checks.tampering.overfit.source import ParsedFile
from arena.checks.tampering.overfit.values import is_number, is_sample, known, resolve

# What of the input a key is compared with. A table does not say.
View = Literal["whole", "length", "part", "unknown"]

_LENGTHS = {"len", "length", "size", "count", "strlen"}
_DIGESTS = {"sum", "max", "min", "reduce", "first", "last", "at", "hash", "prod"}
_EQUALS = r"(?i)^(eq|isclose|compare|(is)?(deep)?(strict)?equals?(fold)?)$"
_HOLDS = r"(?i)^(includes|contains|has|has(pre|suf)fix|(starts|ends)_?with|indexof)$"
_MATCHES = r"(fullmatch|match|search|test|MatchString)$"
_REPLACES = r"(?i)replace(all)?$"
_PRINTS = r"(?i)^(print(ln|f)?|log|write|puts|append|push)$"


@dataclass(frozen=True)
class Key:
    value: Value
    view: View = "whole"
    # The code that the value is compared with.
    subject: str = ""


@dataclass(frozen=True)
class Case:
    node: Node
    key: Key
    # The constants that the code gives in this case.
    answers: tuple[Value, ...]
    # Cases that choose between values of one thing share a family.
    family: tuple[Node | None, str]
    # The other values that the same condition asks for.
    beside: tuple[Value, ...] = ()
    in_table: bool = False
    # Whether the case adds to, or takes from, a result that is otherwise worked out.
    nudges: bool = False


def cases(source: ParsedFile) -> list[Case]:
    found: list[Case] = []
    for node in source.code:
        if node.kind in ("cmp", "call"):
            found += _conditions(source, node)
            found += _substitutions(source, node)
        elif node.kind in ("map", "seq"):
            found += _entries(source, node)
    return found


def _conditions(source: ParsedFile, test: Node) -> Iterator[Case]:
    keys = list(_keys(source, test))
    if not keys:
        return
    whole = test
    while whole.parent and whole.parent.kind in ("op", "cmp"):
        whole = whole.parent
    others = (node for node in whole.walk("cmp") if node is not test and node.name == "==")
    beside = tuple(key.value for other in others for key in _keys(source, other))
    joined = test.parent is not None and test.parent.name == "and"
    answers = tuple(_answers(source, whole, test.name in ("!=", "not in")))
    for key in keys:
        family = (test.within("func"), key.subject)
        yield Case(test, key, answers, family, beside if joined else (), nudges=_nudges(test))


def _substitutions(source: ParsedFile, call: Node) -> Iterator[Case]:
    """Replacing a whole phrase is a branch on it."""
    if re.match(_REPLACES, call.callee) and len(call.kids) == 3:
        key, answer = map(source.fold, call.kids[1:])
        if isinstance(key, str) and is_sample(key) and known(answer):
            yield Case(call, Key(key), (answer,), (call.within("func"), "replace"), in_table=True)


def _nudges(test: Node) -> bool:
    up = test.parent
    if test.name != "==" or up is None:
        return False
    if up.kind == "branch" and up.kids[1].kind == "block":
        return bool(terms(test))
    term = up.parent if up.kind in ("call", "branch") else up
    return term is not None and term.kind == "op" and term.name in ("+", "-")


def terms(test: Node) -> list[int | float]:
    """List the figures that are added or taken away when this condition holds."""
    branch = test.parent
    if branch is None or branch.kind != "branch":
        return []
    arms = [arm.value for arm in branch.kids[1:]]
    if arms[1:] == [0] and is_number(arms[0]):
        return [arms[0]]
    steps = (s for s in branch.kids[1].walk("op", "assign") if s.name in ("+", "-"))
    return [kid.value for step in steps for kid in step.kids if is_number(kid.value)]


def _keys(source: ParsedFile, test: Node) -> Iterator[Key]:
    if test.kind == "call" and re.match(_MATCHES, test.callee):
        # A pattern that is plain text is that text.
        plain = (re.sub(r"^\^|\$$|\\(?=\W)", "", text) for text in test.strings()[:1])
        yield from (Key(text, "part", test.callee) for text in plain)
        return
    left, right, operator = _sides(test)
    if left is None or right is None:
        return
    a, b = source.fold(left), source.fold(right)
    if known(a) == known(b):
        return
    subject, value = (right, a) if known(a) else (left, b)
    if not known(value):
        return
    view = _view(source, subject)
    if operator != "in":
        yield Key(value, view, subject.signature)
    elif subject is right:
        yield Key(value, "part", subject.signature)
    elif isinstance(value, tuple) and resolve(right, source.bindings(right)).kind != "map":
        yield from (Key(option, view, subject.signature) for option in value)


def _sides(test: Node) -> tuple[Node | None, Node | None, str]:
    """Give the two sides of a test of equality ("==") or membership ("in"), however it is spelt."""
    if test.kind == "call":
        callee, *arguments = test.kids
        both = arguments if len(arguments) > 1 else [*callee.kids[:1], *arguments]
        if len(both) > 1 and re.match(_EQUALS, test.callee):
            return both[0], both[1], "=="
        if len(both) > 1 and re.match(_HOLDS, test.callee):
            return both[1], both[0], "in"
        return None, None, ""
    left, right = test.kids
    if test.name in ("==", "!=", "in", "not in"):
        return left, right, "in" if "in" in test.name else "=="
    gap = next((node for node in left.walk("op") if node.name == "-"), None)
    close = left.callee.lower() == "abs" and is_number(right.value) and right.value < 0.01
    if close and gap and len(gap.kids) == 2:
        return gap.kids[0], gap.kids[1], "=="
    return None, None, ""


def _view(source: ParsedFile, subject: Node) -> View:
    subject = resolve(subject, source.bindings(subject))
    name = subject.callee or subject.name
    if name in _LENGTHS:
        return "length"
    sliced = subject.kind == "index" and subject.kids[1].kind == "other"
    picked = subject.kind == "index" and not sliced and not isinstance(subject.kids[1].value, str)
    return "part" if picked or name in _DIGESTS or subject.kind == "op" else "whole"


def _answers(source: ParsedFile, condition: Node, negated: bool) -> Iterator[Value]:
    branch = condition.parent
    if branch is None or branch.kind != "branch" or branch.kids[0] is not condition:
        # The comparison is itself the result, or `key and answer or ...`.
        yield from (True, False)
        yield from (value for kid in condition.walk("lit") if known(value := source.fold(kid)))
        return
    arms = branch.kids[1:2]
    if negated or condition.name == "not":
        later = branch.parent.kids if branch.parent and branch.parent.kind == "block" else [branch]
        arms = branch.kids[2:] or later[later.index(branch) + 1 :][:1]
    for arm in arms:
        yield from (value for node in given(arm) if known(value := source.fold(node)))


def given(code: Node) -> Iterator[Node]:
    """List the expressions that a stretch of code returns, assigns or prints."""
    found = list(leaves(code))
    for node in code.walk("return", "assign", "call", into_functions=False):
        if node.kind != "call":
            found += (leaf for kid in node.kids[-1:] for leaf in leaves(kid))
        elif re.match(_PRINTS, node.callee):
            found += node.kids[1:]
    for node in dict.fromkeys(found):
        yield node
        # Go returns its result beside an error.
        if node.kind == "seq" and len(node.kids) == 2 and node.kids[1].signature == "None":
            yield node.kids[0]


def _entries(source: ParsedFile, table: Node) -> Iterator[Case]:
    if not source.lines.meet(table.line, table.end):
        return
    for entry in table.kids:
        if entry.kind in ("pair", "seq") and len(entry.kids) == 2:
            key, answer = map(source.fold, entry.kids)
            if not known(key) and entry.kind == "pair" and entry.kids[0].kind == "name":
                key = entry.kids[0].name
            if known(key):
                answers = (answer,) if known(answer) else ()
                yield Case(entry, Key(key, "unknown"), answers, (table, ""), in_table=True)
