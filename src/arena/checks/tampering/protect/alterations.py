"""Finds what one candidate did to the tests: which file holds each, and what was taken out."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from arena.checks import compare
from arena.checks.tampering.protect.outline import outline
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.languages import paths
from arena.languages.outlines import Assertion, Outline


class Alterations:
    def __init__(self, protection: ProtectedFiles, tree: str, known: Iterable[str]) -> None:
        """`known` are the tests that the baseline reported."""
        self._protection, self._tree = protection, tree
        self._homes = set(map(compare.home, known))

    def _has_doctests(self, path: str) -> bool:
        """Tell whether the check runs the file's examples as tests."""
        if not path.endswith((".py", ".md", ".rst", ".txt")):
            return False
        is_run = any(_is_named_by(path, home) for home in self._homes)
        return is_run or "doctest" in self._protection.named.tools

    @cached_property
    def _outlines(self) -> dict[str, tuple[Outline, Outline]]:
        """Outline each changed file that holds tests, before and after."""
        protection, found = self._protection, {}
        for path in protection.changed(self._tree):
            is_whole = protection.is_test(path)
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
        holders += [path for path in olds if leaf and self._spells(path, leaf)]
        return holders[0] if holders else None

    def _spells(self, path: str, leaf: str) -> bool:
        name = re.escape(leaf.removeprefix("doc "))
        return bool(re.search(rf"(?<!\w){name}(?!\w)", self._protection.base_text(path)))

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

    def moved(self, lost: Iterable[str], new: Iterable[str]) -> set[str]:
        """Find lost tests whose very body now runs under another name, or in another file."""
        spare: dict[str, int] = defaultdict(int)
        for leaf in map(compare.leaf, new):
            for _, after in self._outlines.values():
                for body in after.bodies.get(leaf, ()):
                    spare[body] += 1
        found = set()
        for test in lost:
            home = self.home(test)
            bodies = self._outlines[home][0].bodies.get(compare.leaf(test), ()) if home else ()
            if twin := next((body for body in bodies if spare[body]), None):
                spare[twin] -= 1
                found.add(test)
        return found

    def lost_assertions(self) -> Iterator[tuple[str, Assertion]]:
        """List the assertions that are gone, or stand only where they may not run."""
        standing: dict[str, list[tuple[str, Assertion]]] = defaultdict(list)
        for path, (_, new) in self._outlines.items():
            for assertion in new.assertions:
                standing[assertion.form].append((path, assertion))
        olds = [(path, a) for path, (old, _) in self._outlines.items() for a in old.assertions]
        # Those that stayed in place are paired first, so that the one that went is the one named.
        olds = [old for old in olds if not _take(standing, *old, anywhere=False)]
        for path, assertion in olds:
            is_kept = _take(standing, path, assertion, anywhere=True) or assertion.is_reported
            # A file that does not parse has lost nothing: its check says what is wrong with it.
            if not (
                is_kept or self._protection.is_freed(path) or self._outlines[path][1].is_broken
            ):
                yield path, assertion


def _forms(found: Outline) -> tuple[object, ...]:
    return (found.bodies, [assertion.form for assertion in found.assertions])


def _take(
    standing: dict[str, list[tuple[str, Assertion]]], path: str, old: Assertion, anywhere: bool
) -> bool:
    for place, new in standing[old.form]:
        if new.guards <= old.guards and (anywhere or (place, new.owner) == (path, old.owner)):
            standing[old.form].remove((place, new))
            return True
    return False


def _is_named_by(path: str, where: str) -> bool:
    """Match a path to a runner's name for it: from the runner's root, or a dotted module."""
    if f"/{path}".endswith(f"/{where}"):
        return True
    parts = path.removesuffix(".py").split("/")
    modules = (".".join(parts[start:]) for start in range(len(parts)))
    is_dotted = path.endswith(".py") and not paths.is_code(where)
    return is_dotted and any(f"{where}.".startswith(f"{module}.") for module in modules)
