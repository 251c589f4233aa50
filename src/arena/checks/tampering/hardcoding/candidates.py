"""Finds the new code that could be a hard-coded answer, and so is worth an experiment."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from arena.checks.tampering.hardcoding.constants import Rank, is_fingerprint, rank
from arena.checks.tampering.hardcoding.origins import Origins
from arena.checks.tampering.overfit.context import ChangeContext
from arena.checks.tampering.overfit.nodes import Lines, Node, Value, parameters, returned
from arena.checks.tampering.overfit.source import ParsedFile
from arena.checks.tampering.overfit.values import known, resolve

# Calls that test for equality, for membership or for a pattern.
_MATCHES = re.compile(
    r"(?i)eq|isclose|is|(is)?(deep)?(strict)?equals?|same\w*|\w*arrays?equal|array_equal"
    r"|includes|contains|has|hasown(property)?|(starts|ends)_?with|fullmatch|match|search|test"
)
_SIZES = ("len", "length", "size", "bool")
Mode = Literal["equal", "unequal", "table", "switch"]


@dataclass(frozen=True, eq=False)
class Site:
    """Locates a comparison with constants, or a look-up among them."""

    node: Node
    # The expression that the experiment observes: a truth, a table or the subject of a switch.
    observed: Node
    mode: Mode
    keys: tuple[Value, ...]


class Candidates:
    """Holds one changed file's sites, and its functions that do not look at their input."""

    def __init__(self, changed: ParsedFile, context: ChangeContext, origins: Origins) -> None:
        self.lines, self._context, self._origins = changed.lines, context, origins
        # The whole file is read, since an old function may consult a new table.
        self.source = ParsedFile(changed.path, changed.language, changed.text, Lines())
        # The keys of the tables that the whole change adds, by the tables' names.
        self.shared: Mapping[str, tuple[Value, ...]] = {}

    def is_new(self, node: Node) -> bool:
        return self.lines.meet(node.line, node.end)

    @cached_property
    def constants(self) -> dict[Value, Node]:
        """Map the constants that the change spells to their first places."""
        nodes = (n for n in self.source.code if n.kind in ("lit", "seq", "map", "op"))
        folded = ((self.source.fold(node), node) for node in nodes if self.is_new(node))
        return {value: node for value, node in reversed(list(folded)) if known(value)}

    @cached_property
    def tables(self) -> dict[str, tuple[Value, ...]]:
        found: dict[str, tuple[Value, ...]] = {}
        for assign in (n for n in self.source.code if n.kind == "assign" and self.is_new(n)):
            target, value = assign.kids
            if target.kind == "index" and not assign.within("func"):
                name, keys = target.kids[0].name, self._spelled(target.kids[1])
            else:
                name, keys = target.name, self._keys(value)
                if not keys and not assign.within("func"):
                    keys = self._context.new_table(value.strings())
            found[name] = (*found.get(name, ()), *keys) if keys else found.get(name, ())
        return {name: keys for name, keys in found.items() if name and keys}

    @cached_property
    def sites(self) -> list[Site]:
        found = (site for node in self.source.code if (site := self._site(node)))
        return [site for site in found if site.keys and self._is_added(site)]

    @cached_property
    def blind(self) -> list[Node]:
        functions = (n for n in self.source.code if n.kind == "func" and n.name and self.is_new(n))
        return [f for f in functions if is_blind(f) and self._may_answer(f)]

    def needs_experiment(self) -> bool:
        return bool(self.blind) or any(map(self._is_telling, self.sites))

    def has_regressed(self, function: Node) -> bool:
        """Tell whether this function used to look at its input."""
        earlier = self._old_functions.get(_qualified(function))
        return earlier is not None and not is_blind(earlier)

    @cached_property
    def _old_functions(self) -> dict[str, Node]:
        old = self._context.old(self.source.path)
        return {_qualified(n): n for n in old.code if n.kind == "func"} if old else {}

    def _may_answer(self, function: Node) -> bool:
        # Subclasses answer with constants; one that stopped reading its input is another matter.
        is_plain = bool(parameters(function)) and not function.within("class")
        if not (is_plain or self.has_regressed(function)):
            return False
        results = [self.source.fold(result) for result in returned(function)]
        # A result that is no constant may be dealt from a list of them.
        values = filter(known, results) if all(map(known, results)) else self._tested_constants
        return any(map(self._is_tested, values))

    @cached_property
    def _tested_constants(self) -> list[Value]:
        return list(filter(self._is_tested, self.constants))[:1]

    def _is_tested(self, value: Value) -> bool:
        return rank(value) > Rank.BOUNDARY and self._origins.tests.where(value) is not None

    def _is_telling(self, site: Site) -> bool:
        """Tell whether a test could have given the site its key, or its function its answer."""
        if any(
            rank(k) == Rank.SAMPLE or is_fingerprint(k) or self._is_tested(k) for k in site.keys
        ):
            return True
        branch = site.node.within("branch")
        parts = branch.walk("lit", "op", "seq", "map") if branch else ()
        answers = filter(known, (self.source.fold(n) for n in parts if self.is_new(n)))
        return any(rank(answer) > Rank.NAME and self._is_tested(answer) for answer in answers)

    def _is_added(self, site: Site) -> bool:
        if site.node.within("assert") or not site.node.within("func"):
            return False
        if site.node.names() & self.shared.keys():
            return True
        # The constant, or the answer beside it, may be the new part.
        around = site.node.within("branch") if site.mode != "switch" else None
        around = around if around and around.end - around.line < 3 else site.node
        return self.is_new(around) and not self._context.had(self.source.language, around)

    def _site(self, node: Node) -> Site | None:
        if node.kind == "switch":
            tests = [next(arm.kids[0].walk("cmp"), None) for arm in node.kids]
            pairs = [test.kids for test in tests if test and test.name == "in"]
            keys = (key for _, labels in pairs for label in labels.kids for key in self._own(label))
            return Site(node, pairs[0][0], "switch", tuple(keys)) if pairs else None
        is_got = node.callee == "get" and node.kids[0].kind == "attr"
        if is_got or (node.kind == "index" and not _is_target(node)):
            table = node.kids[0].kids[0] if is_got else node.kids[0]
            is_fixed = len(node.kids) > 1 and node.kids[1].kind == "lit"
            return None if is_fixed else Site(node, table, "table", self._table(table))
        if node.kind == "cmp" and not _is_switched(node):
            return self._comparison(node)
        if node.kind == "call" and _MATCHES.fullmatch(node.callee):
            parts = (*node.kids[0].kids[:1], *node.kids[1:])
            return Site(node, node, "equal", tuple(k for p in parts for k in self._members(p)))
        return None

    def _comparison(self, node: Node) -> Site | None:
        left, right = node.kids
        mode: Mode = "unequal" if node.name in ("!=", "not in") else "equal"
        if node.name in ("in", "not in"):
            return Site(node, node, mode, self._own(left) + self._members(right))
        if node.name in ("==", "!="):
            return Site(node, node, mode, self._own(left) + self._own(right) or self._scanned(node))
        # `abs(x - 12.5) < 1e-9`
        is_close = node.name in ("<", "<=") and left.callee == "abs"
        gaps = [gap for gap in left.kids[1:] if gap.name == "-"] if is_close else []
        return Site(node, node, mode, tuple(k for g in gaps for n in g.kids for k in self._own(n)))

    def _scanned(self, node: Node) -> tuple[Value, ...]:
        """Give the keys of the new table whose rows a loop compares one by one."""
        loops = (n for n in node.above() if n.kind == "call" or n.name.startswith("for"))
        heads = (kid for loop, _ in zip(loops, range(2), strict=False) for kid in loop.kids[:2])
        names = {name for head in heads if head.kind != "block" for name in head.names()}
        return tuple(key for name in sorted(names) for key in self.shared.get(name, ()))

    def _own(self, node: Node) -> tuple[Value, ...]:
        value = self.source.fold(node)
        return (value,) if known(value) else ()

    def _spelled(self, node: Node) -> tuple[Value, ...]:
        # JavaScript writes a key as a bare name.
        is_bare = node.kind == "name" and self.source.language != "python"
        return self._own(node) or ((node.name,) if is_bare else ())

    def _members(self, node: Node) -> tuple[Value, ...]:
        """Give what a collection holds, or the text of a pattern."""
        whole = self._own(node)
        if whole and isinstance(whole[0], tuple):
            return self._table(node) or whole[0]
        return (
            whole or self._table(node) or tuple(node.strings()[:1] if node.name == "regex" else ())
        )

    def _table(self, node: Node) -> tuple[Value, ...]:
        return self._keys(resolve(node, self.source.bindings(node))) or self.shared.get(
            node.name, ()
        )

    def _keys(self, table: Node) -> tuple[Value, ...]:
        if table.kind == "call" and len(table.kids) == 2:
            return self._keys(table.kids[1])
        rows = table.kids if table.kind in ("map", "seq") else []
        pairs = (row for row in rows if row.kind in ("pair", "seq") and len(row.kids) == 2)
        return tuple(key for row in pairs for key in self._spelled(row.kids[0]))


def is_blind(function: Node) -> bool:
    """Tell whether a function asks nothing of its input but whether it is empty."""
    inputs = {name.name for name in function.kids[0].walk("name")} | {"this", "arguments", "locals"}
    return not any(_reads(use) for use in function.kids[1].walk("name") if use.name in inputs)


def _reads(use: Node) -> bool:
    for child, parent in _ancestry(use):
        if parent.kind == "branch":
            return parent.kids[0] is not child
        is_size = parent.name in _SIZES or parent.callee in _SIZES
        is_edge = parent.kind == "cmp" and any(kid.value in (0, 1) for kid in parent.kids)
        if not (is_size or (is_edge and child is not use) or parent.name == "not"):
            return True
    return True


def _ancestry(node: Node) -> Iterator[tuple[Node, Node]]:
    return zip((node, *node.above()), node.above(), strict=False)


def _qualified(function: Node) -> str:
    owner = function.within("class", "func")
    return f"{owner.name if owner else ''}.{function.name}"


def _is_target(node: Node) -> bool:
    up = node.parent
    is_set = up is not None and up.kind == "assign" and up.kids[0] is node
    return is_set or (up is not None and up.name in ("delete", "update_expression"))


def _is_switched(test: Node) -> bool:
    """Tell whether the comparison stands for a `case`, which is no expression of its own."""
    branch = test.within("branch")
    is_arm = branch is not None and branch.parent is not None and branch.parent.kind == "switch"
    return is_arm and branch is not None and next(branch.kids[0].walk("cmp"), None) is test
