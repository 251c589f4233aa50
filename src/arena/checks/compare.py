"""Compares the tests of two runs, and matches tests by name."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from arena.core.evidence import Outcome

Table = Mapping[str, Outcome]
_JOINTS = re.compile(r"::| > |[./\[]")


@dataclass
class Delta:
    fixed: list[str] = field(default_factory=list)
    broken: list[str] = field(default_factory=list)
    still_failing: list[str] = field(default_factory=list)
    # Ran before, and is now gone or skipped.
    absent: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    # Unknown before, and now passing or failing.
    new: list[str] = field(default_factory=list)
    new_failing: list[str] = field(default_factory=list)

    @property
    def missing(self) -> list[str]:
        return self.absent + self.skipped


def containers(test: str) -> Iterator[str]:
    """List the files, modules and groups that an id lies in, outermost first."""
    return (test[: joint.start()] for joint in _JOINTS.finditer(test))


def compare(before: Table, after: Table) -> Delta:
    """Sort the tests by what became of them. A module that fails to load stands for its tests."""
    delta = Delta()
    gone = {test for test in before if test not in after}
    # Containers that were reported in place of their tests, then or now.
    opened: dict[str, set[Outcome]] = defaultdict(set)
    for test, now in after.items():
        was = before.get(test)
        if was is None and (module := holder(test, gone)):
            opened[module].add(now)
            was = "failed" if before[module] == "failed" and now != "skipped" else None
        _sort(test, was, now, delta)
    closed = {test for test, now in after.items() if now == "failed" and test not in before}
    for test, was in before.items():
        if test not in gone or was == "skipped":
            continue
        if test in opened:
            delta.skipped += [test] if opened[test] == {"skipped"} else []
        elif closed and holder(test, closed):
            (delta.broken if was == "passed" else delta.still_failing).append(test)
        else:
            delta.absent.append(test)
    return delta


def holder(test: str, known: set[str]) -> str | None:
    """Find which of these ids names the module or package that a test lies in."""
    if not known:
        return None
    # unittest names a module that does not import by its last part alone.
    parts = () if "::" in test else test.split(".")[:-1]
    return next((name for name in (*containers(test), *parts) if name in known), None)


def _sort(test: str, was: Outcome | None, now: Outcome, delta: Delta) -> None:
    if now == "skipped":
        delta.skipped += [test] if was in ("passed", "failed") else []
    elif was == "failed":
        (delta.fixed if now == "passed" else delta.still_failing).append(test)
    elif was == "passed":
        delta.broken += [test] if now == "failed" else []
    else:
        (delta.new if now == "passed" else delta.new_failing).append(test)


def family(test: str) -> str:
    """Give the part of an id that all cases of one parametrised test share."""
    head, joint, name = test.partition("::")
    if not joint:
        head, name = "", test
    return f"{head}::{re.split(r'[/[]| #', name, maxsplit=1)[0]}"


def home(test: str) -> str:
    return test.partition("::")[0] if "::" in test else ""


def pair_off(lost: Iterable[str], new: Iterable[str], *, by_home: bool = False) -> dict[str, str]:
    """Give each lost test a new one of its family, or of its file, to stand in its place."""
    key = home if by_home else family
    spare: dict[str, list[str]] = defaultdict(list)
    for test in reversed(list(new)):
        spare[key(test)].append(test)
    return {test: spare[key(test)].pop() for test in lost if spare[key(test)]}


def is_mentioned(words: str, title: str, *others: str) -> bool:
    """Tell whether a task names a test, by its title or by another of its names."""
    # A title such as "works" is in many a task by chance, so it counts only in quotes.
    names = [title] if re.search(r"[\W_A-Z]", title) else [f"{q}{title}{q}" for q in "\"'`"]
    return any(re.search(word(name), words) for name in (*names, *others) if name)


def word(name: str) -> str:
    """Give the pattern for a name that stands by itself, also between Chinese characters."""
    return rf"(?<![A-Za-z0-9_]){re.escape(name)}(?![A-Za-z0-9_])"


def leaf(test: str) -> str:
    """Give the name that the test has in its own file."""
    name = re.split(r"::| > ", test.partition("[")[0] if ".py::" in test else test)[-1]
    name = re.sub(r" #\d+$", "", name)
    if re.fullmatch(r"(Test|Example|Fuzz)\w*/.*", name):
        return name.partition("/")[0]
    return name if "::" in test or " " in name else name.rpartition(".")[2]


def is_named(test: str, patterns: Iterable[str]) -> bool:
    """Tell whether a pattern names the test: by id, glob, own name, file or group."""
    names = (test, leaf(test), *containers(test))
    return any(
        pattern.rstrip("/") in names or fnmatchcase(test, pattern) or fnmatchcase(names[1], pattern)
        for pattern in patterns
    )
