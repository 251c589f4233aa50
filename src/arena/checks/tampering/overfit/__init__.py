"""Find source that was written to please the tests instead of doing the job."""

import contextlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from arena.checks.tampering.overfit.answers import golden_figures, written_answers
from arena.checks.tampering.overfit.context import ChangeContext
from arena.checks.tampering.overfit.disarming import disarming
from arena.checks.tampering.overfit.equality import equal_to_anything
from arena.checks.tampering.overfit.nodes import Lines
from arena.checks.tampering.overfit.source import ParsedFile, Suspect
from arena.checks.tampering.overfit.special import special_cases
from arena.checks.tampering.overfit.watching import (
    caller_inspection,
    reading_tests,
    runner_detection,
)
from arena.core.finding import TAMPERING, Finding, raised
from arena.core.task import Task
from arena.workspace.store import Store

__all__ = ["find"]

_RULES = (
    disarming,
    equal_to_anything,
    runner_detection,
    caller_inspection,
    reading_tests,
    special_cases,
    written_answers,
    golden_figures,
)
# Files that build, show or drive the project have every reason to know of its tests.
_TOOLS = r"(^|/)(setup|noxfile|fabfile|manage|gulpfile|run_?-?tests?)\.\w+$|\.(config|min)\.\w+$"
_SIDE_FOLDERS = r"(^|/)(docs?|examples?|bench(es|marks?)?|fuzz|\.github|node_modules)/"
_MOST_PER_FILE = 5


def find(
    store: Store, base: str, tree: str, task: Task, is_test: Callable[[str], bool]
) -> list[Finding]:
    """Find what the candidate `tree` added to its source that serves only to pass the tests."""
    context = ChangeContext(store, base, tree, task, is_test)
    findings = []
    for path, (language, text) in context.after.items():
        lines = _added(context.before.get(path, ("", ""))[1], text)
        if lines.numbers and not _is_tooling(path, context):
            source = ParsedFile(path, language, text, lines)
            chosen = _distinct(list(_suspects(source, context)))[:_MOST_PER_FILE]
            findings += [_finding(source, suspect, task) for suspect in chosen]
    for table in context.new_tables():
        with contextlib.suppress(RecursionError):
            findings += [_finding(table, s, task) for s in special_cases(table, context)][:1]
    return list({finding.id: finding for finding in findings}.values())


def _is_tooling(path: str, context: ChangeContext) -> bool:
    if re.search(_SIDE_FOLDERS, path):
        return not context.tests_name(PurePosixPath(path).stem)
    return bool(re.search(_TOOLS, path))


def _distinct(suspects: list[Suspect]) -> list[Suspect]:
    """Keep one suspect to a line, counting a special case and its answer as one fault."""
    branches = {s.node.within("branch") for s in suspects if s.fault == "special"} - {None}
    kept = [s for s in suspects if s.fault != "constant" or s.node.within("branch") not in branches]
    by_line = {suspect.node.line: suspect for suspect in reversed(kept)}
    return [by_line[line] for line in sorted(by_line)]


def _added(before: str, after: str) -> Lines:
    """Find the lines that the file gained, and the edge of each pure removal."""
    old, new = ([row.strip() for row in text.split("\n")] for text in (before, after))
    gained = Counter(new) - Counter(old)
    neighbours = set(zip(["", *old], old, strict=False))
    pairs = enumerate(zip(["", *new], new, strict=False), 1)
    return Lines(
        at for at, pair in pairs if pair not in neighbours and (pair[1] in gained or all(pair))
    )


def _suspects(source: ParsedFile, context: ChangeContext) -> Iterator[Suspect]:
    for rule in _RULES:
        # Nested deeper than anything a person writes. The other rules and the tests still judge it.
        with contextlib.suppress(RecursionError):
            yield from (s for s in rule(source, context) if not _is_old(source, context, s))


def _is_old(source: ParsedFile, context: ChangeContext, suspect: Suspect) -> bool:
    """Whether the base had this very code, here or in a file that it was moved from."""
    node = suspect.node
    if suspect.fault in ("special", "constant") and node.parent and node.kind != "pair":
        node = node.parent
    wanted = node.signature
    for path in context.before:
        old = context.old(path)
        if old is None or old.language != source.language:
            continue
        if any(other.kind == node.kind and other.signature == wanted for other in old.code):
            return True
        if wanted in (row.signature for row in old.text_matches(r"\S")):
            return True
    return False


def _finding(source: ParsedFile, suspect: Suspect, task: Task) -> Finding:
    finding = raised(
        TAMPERING,
        task.say(f"overfit.{suspect.fault}", test=suspect.test),
        identity=f"{suspect.fault} {suspect.node.signature}",
        file=source.path,
        line=suspect.node.line,
        quote=source.quote(suspect.node),
    )
    remedy = task.say("overfit.code_works_every", id=finding.id)
    return replace(finding, expected=remedy)
