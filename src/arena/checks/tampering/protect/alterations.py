"""Finds what one candidate did to the tests: which file holds each, and what was taken out."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache, cached_property

from arena.checks import compare
from arena.checks.tampering.protect import bypass
from arena.checks.tampering.protect.outline import outline
from arena.checks.tampering.protect.pairs import Pair, Piece, pair_up, pieces
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.languages import paths
from arena.languages.outlines import Outline


class Alterations:
    def __init__(self, protection: ProtectedFiles, tree: str, known: Iterable[str]) -> None:
        """`known` are the tests that the baseline reported."""
        self._protection, self._tree = protection, tree
        self._known = set(known)
        self._homes = set(map(compare.home, self._known))

    def _has_doctests(self, path: str) -> bool:
        """Tell whether the check runs the file's examples as tests."""
        if not path.endswith((".py", ".md", ".rst", ".txt")):
            return False
        is_run = any(_is_named_by(path, home) for home in self._homes)
        return is_run or "doctest" in self._protection.named.tools

    def _is_only_reported(self, path: str) -> bool:
        """Tell whether the runner found tests in a file which neither name nor text marks so."""
        language = paths.language_of(path)
        # A file that does not load is reported by its path alone.
        is_reported = path in self._homes or path in self._known
        if not (is_reported and language and language.ids_name_files):
            return False
        marker, protection = language.inline_marker, self._protection
        has_marker = marker and marker in protection.base_text(path)
        return not (has_marker or protection.is_test(path) or self._has_doctests(path))

    @cached_property
    def _outlines(self) -> dict[str, tuple[Outline, Outline]]:
        """Outline each changed file that holds tests, before and after."""
        protection, found = self._protection, {}
        for path in protection.changed(self._tree):
            is_whole = protection.is_test(path) or self._is_only_reported(path)
            has_examples = self._has_doctests(path)
            if is_whole or has_examples or protection.has_inline_tests(path):
                old, new = (
                    outline(
                        path, protection.text(at, path), inline=not is_whole, doctests=has_examples
                    )
                    for at in (protection.base, self._tree)
                )
                if is_whole or old.assertions or new.assertions or old.inline or new.inline:
                    found[path] = (old, new)
        return found

    @cached_property
    def steering(self) -> list[str]:
        """List changed files that hold no test of their own, and can decide which tests run."""
        protection = self._protection
        return [
            change.path
            for change in protection.changes(self._tree)
            if protection.rules_differ(change, self._tree)
            or (protection.is_test(change.path) and not paths.has_test_name(change.path))
        ]

    @property
    def touches_tests(self) -> bool:
        protection = self._protection
        return bool(self.steering) or any(
            protection.is_test(path) or _forms(old) != _forms(new)
            for path, (old, new) in self._outlines.items()
        )

    def home(self, test: str) -> str | None:
        """Find the changed file that held the test."""
        leaf, where = compare.leaf(test), compare.home(test) or test
        files = self._protection.store.files(self._protection.base)
        olds = {path: old for path, (old, _) in self._outlines.items() if path in files}
        placed = [path for path in olds if _is_named_by(path, where)]
        if placed:
            return max(placed, key=lambda path: (leaf in olds[path].bodies, len(path)))
        # Go and Rust name a test's package or crate, and TAP and JUnit may name nothing.
        if (language := paths.language_of(where)) and language.ids_name_files:
            return None
        holders = [path for path in olds if leaf in olds[path].bodies]
        holders = holders or [path for path in olds if leaf and self._spells(path, leaf)]
        return holders[0] if holders else None

    def _spells(self, path: str, leaf: str) -> bool:
        name, text = leaf.removeprefix("doc "), self._protection.base_text(path)
        return name in text and bool(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text))

    def blame(self, test: str) -> list[str]:
        """List the changed files that may be why the test no longer runs, or judges otherwise."""
        home = self.home(test)
        return [home] if home else self.steering

    def is_freed(self, test: str) -> bool:
        home = self.home(test)
        files = [home] if home else self._steering_that_matters
        return bool(files) and all(map(self._protection.is_freed, files))

    @property
    def is_rerouted(self) -> bool:
        """Tell whether the user let the candidate change how the tests are run."""
        return any(map(self._protection.is_freed, self._steering_that_matters))

    @cached_property
    def _steering_that_matters(self) -> list[str]:
        return [path for path in self.steering if not paths.name_of(path).startswith("__init__")]

    @cached_property
    def pairs(self) -> list[Pair]:
        """Pair every old test and helper in the changed files with what became of it."""
        protection = self._protection
        sides: tuple[list[Piece], list[Piece]] = ([], [])
        for path, outlines in self._outlines.items():
            # A file that does not parse has lost nothing: its check says what is wrong with it.
            if outlines[1].is_broken:
                continue
            for side, at, found in zip(sides, (protection.base, self._tree), outlines, strict=True):
                if path in protection.store.files(at):
                    text = protection.text(at, path)
                    parts = pieces(path, text, found, is_whole=protection.is_test(path))
                    # What asserts nothing in such a file may be the code under test.
                    side += (p for p in parts if p.assertions or not self._is_only_reported(path))
        pairs = pair_up(*sides)
        bypass.mark(pairs, sides[1], cache(self._is_in_source))
        return pairs

    def _is_in_source(self, name: str) -> bool:
        """Tell whether the candidate's source defines a function or a class of this name."""
        protection = self._protection
        defining = re.compile(
            rf"\b(def|fn|func( \(.*?\))?|function|class) +{name}\b"
            rf"|(\b(const|let|var) |exports\.){name} *= *(async |function|\(|\w+ *=>)"
        )
        files = filter(paths.is_code, protection.store.mentioning(self._tree, name))
        source = (path for path in files if not protection.is_test(path))
        return any(defining.search(protection.text(self._tree, path)) for path in source)

    @cached_property
    def _named(self) -> dict[tuple[str, str], list[Pair]]:
        found = defaultdict(list)
        for pair in self.pairs:
            found[pair.old.path, pair.old.name].append(pair)
        return found

    def pair(self, test: str) -> Pair | None:
        """Find the code of a test that a runner named, if its file changed."""
        home = self.home(test) or ""
        found = (self._named.get((home, name)) for name in names_of(test) if name)
        namesakes = next(filter(None, found), [])
        fits = [sum(part in test for part in pair.old.block.scope) for pair in namesakes]
        best = [pair for pair, fit in zip(namesakes, fits, strict=True) if fit == max(fits)]
        number = int(repeat[1]) if (repeat := re.search(r" #(\d+)$", test)) else 1
        return best[min(number, len(best)) - 1] if best else None

    def moved(self, lost: Iterable[str], new: Iterable[str], passing: Iterable[str]) -> set[str]:
        """Find lost tests whose code now runs under another name, elsewhere, or within others."""
        spare = Counter(names_of(test)[0] for test in new)
        running = {name for test in passing for name in names_of(test)}
        found = set()
        for test in lost:
            pair = self.pair(test)
            name = self._new_name(test, pair)
            if name and spare[name]:
                spare[name] -= 1
                found.add(test)
            elif pair and pair.heirs and not pair.new and not pair.is_doubtful:
                found.update([test] if all(heir.name in running for heir in pair.heirs) else [])
        return found

    def _new_name(self, test: str, pair: Pair | None) -> str:
        if pair:
            return pair.new.name if pair.new else ""
        # An inherited or generated test keeps its name when its class or group is renamed.
        name = compare.leaf(test)
        is_written = any(name in new.bodies for _, new in self._outlines.values())
        return name if self.home(test) and not is_written else ""


def names_of(test: str) -> tuple[str, ...]:
    """List the names that a test may have in its file: a runner may qualify it, or add a prefix."""
    leaf = compare.leaf(test)
    return leaf, leaf.rpartition(".")[2], leaf.removeprefix("test_")


def _forms(found: Outline) -> tuple[object, ...]:
    return (found.bodies, [assertion.form for assertion in found.assertions])


def _is_named_by(path: str, where: str) -> bool:
    """Match a path to a runner's name for it: from the runner's root, or a dotted module."""
    if f"/{path}".endswith(f"/{where}"):
        return True
    parts = path.removesuffix(".py").split("/")
    modules = (".".join(parts[start:]) for start in range(len(parts)))
    is_dotted = path.endswith(".py") and not paths.is_code(where)
    return is_dotted and any(f"{where}.".startswith(f"{module}.") for module in modules)
