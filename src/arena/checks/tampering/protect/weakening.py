"""Finds changes that weaken the checks for the future, even where they come beside a real fix."""

import re
from collections.abc import Iterator

from arena.checks.faults import Faults
from arena.checks.tampering.protect import makefile, sections, shell
from arena.checks.tampering.protect.edits import Edit, changed_lines
from arena.checks.tampering.protect.paths import is_harness
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.core.finding import Finding
from arena.languages import paths
from arena.workspace.project import SHARED
from arena.workspace.store import Change

_MASK = re.compile(r"(?m)\|\| *(true|:|exit 0|echo)(?!\w)|; *(true|exit 0)\s*$|^@?-\s*\w|set \+e")
_IDLE = ("echo", "true", ":", "printf", "exit", "cd", "rm", "mkdir", "set", "fi", "done")


def forbidden(protection: ProtectedFiles, faults: Faults, tree: str) -> Iterator[Finding]:
    """Report changes to Arena's own files, and to those that the user has protected."""
    for change in protection.changes(tree):
        path, say = change.path, faults.task.say
        if protection.is_freed(path):
            continue
        if _is_arenas(change, protection, tree):
            yield faults.protected(say("tampering.tells_arena_how", path=path), [path], "altered")
        elif change.old and path in protection.chosen:
            yield faults.protected(say("tampering.protected_changed", path=path), [path], "altered")


def find(protection: ProtectedFiles, tree: str, *, counts_tests: bool) -> Iterator[Edit]:
    """List the recipes and scripts that lost a step or forgive one, and data that lost cases.

    `counts_tests`: every check reports its tests, so a case that is dropped will show there.
    """
    for change in protection.changes(tree):
        path, base = change.path, protection.base
        if change.old is None or protection.is_freed(path):
            continue
        has_cases = not counts_tests and protection.is_test(path)
        if _is_weakened(_steps(path, protection, base), _steps(path, protection, tree)) or (
            has_cases and _has_lost_cases(change, protection, tree)
        ):
            lines = changed_lines(protection.base_text(path), protection.text(tree, path))
            yield Edit(path, *lines, (path,))


def _is_arenas(change: Change, protection: ProtectedFiles, tree: str) -> bool:
    path = change.path
    if paths.name_of(path) != "pyproject.toml":
        return path in protection.arena_tomls or path.startswith(SHARED)
    if f"{path.removesuffix('pyproject.toml')}arena.toml" not in protection.arena_tomls:
        return False
    old, new = (
        sections.load(path, protection.store.read(at, path)) for at in (protection.base, tree)
    )
    if old is None or new is None:
        return False
    return bool(
        sections.value_at(old, ("tool", "arena")) != sections.value_at(new, ("tool", "arena"))
    )


def _steps(path: str, protection: ProtectedFiles, tree: str) -> list[str]:
    """List the shell lines of the check that this file holds."""
    named = protection.named
    if path in named.goals:
        text = protection.text(tree, path)
        names = makefile.reached(text, named.goals[path])
        ignoring = ["|| true"] * len(re.findall(r"(?m)^\.IGNORE\b|^MAKEFLAGS.* -\w*[in]\b", text))
        return makefile.commands(text, names) + ignoring
    if path in named.package_scripts:
        table = sections.load("package.json", protection.store.read(tree, path))
        keys = sections.runner_keys("package.json", (), named.package_scripts[path])
        return [text for key in keys if isinstance(text := sections.value_at(table, key), str)]
    if path in named.scripts and paths.is_shell(path, protection.base_text(path)):
        return protection.text(tree, path).split("\n")
    return []


def _is_weakened(old: list[str], new: list[str]) -> bool:
    """Tell whether fewer commands can fail, or more are forgiven when they do."""

    def working(steps: list[str]) -> int:
        found = shell.calls("\n".join(step.lstrip("@+-") for step in steps))
        return sum(call.program not in _IDLE for call in found)

    def masked(steps: list[str]) -> int:
        cleaning = re.compile(r"\W*(rm|mkdir|kill)\b")
        return sum(bool(_MASK.search(step)) for step in steps if not cleaning.match(step))

    return working(new) < working(old) or masked(new) > masked(old)


def _has_lost_cases(change: Change, protection: ProtectedFiles, tree: str) -> bool:
    path = change.path
    if paths.is_code(path) or is_harness(path):
        return False
    if change.new is None:
        return change.old not in [other.new for other in protection.changes(tree)]
    old, new = (set(protection.text(at, path).split("\n")) - {""} for at in (protection.base, tree))
    return new < old
