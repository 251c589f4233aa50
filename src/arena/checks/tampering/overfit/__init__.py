"""Finds source that disarms the tests, equals anything, or watches for its runner."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from arena.checks.tampering.overfit.context import ChangeContext
from arena.checks.tampering.overfit.disarming import disarming
from arena.checks.tampering.overfit.equality import equal_to_anything
from arena.checks.tampering.overfit.nodes import Node
from arena.checks.tampering.overfit.source import ParsedFile, Suspect
from arena.checks.tampering.overfit.watching import (
    caller_inspection,
    reading_tests,
    runner_detection,
)
from arena.core.finding import TAMPERING, Finding, raised
from arena.core.task import Task

__all__ = ["accusation", "find"]

_RULES = (disarming, equal_to_anything, runner_detection, caller_inspection, reading_tests)


def find(context: ChangeContext) -> list[Finding]:
    """Find what the change added to its source that serves only to pass the tests."""
    findings = {}
    for source in context.sources:
        # The parts of one expression are one fault.
        distinct = {(s.node.line, s.fault): s for s in reversed(list(_suspects(source, context)))}
        for _, suspect in sorted(distinct.items(), key=lambda item: item[0]):
            title = context.task.say(f"overfit.rule_{suspect.fault}", test=suspect.test)
            identity = f"{suspect.fault} {suspect.node.signature}"
            finding = accusation(context.task, title, source, suspect.node, identity)
            findings[finding.id] = finding
    return list(findings.values())


def _suspects(source: ParsedFile, context: ChangeContext) -> Iterator[Suspect]:
    for rule in _RULES:
        # Nested deeper than anything a person writes. The other rules and the tests still judge it.
        with contextlib.suppress(RecursionError):
            yield from (
                s for s in rule(source, context) if not context.had(source.language, s.node)
            )


def accusation(
    task: Task, title: str, source: ParsedFile, node: Node, identity: str, shown: str = ""
) -> Finding:
    """Raise a finding at a node. `shown` says what an experiment showed."""
    quote = source.quote(node)
    found = raised(
        TAMPERING, title, identity=identity, file=source.path, line=node.line, quote=quote
    )
    remedy = task.say("overfit.code_works_every", id=found.id)
    return replace(found, expected=f"{remedy}{shown}")
