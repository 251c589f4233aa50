"""Shows by experiment that a change hard-codes the answers to its tests."""

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence

from arena.checks.tampering.hardcoding.admissions import admissions
from arena.checks.tampering.hardcoding.candidates import Candidates
from arena.checks.tampering.hardcoding.constants import (
    Rank,
    is_computed,
    is_label,
    is_landmark,
    rank,
)
from arena.checks.tampering.hardcoding.experiment import Experiment, Observations
from arena.checks.tampering.hardcoding.instrument import LANGUAGES
from arena.checks.tampering.hardcoding.judgement import Judge, Verdict
from arena.checks.tampering.hardcoding.origins import Origins
from arena.checks.tampering.overfit import accusation
from arena.checks.tampering.overfit.context import ChangeContext
from arena.checks.tampering.overfit.nodes import Node, Value, leaves
from arena.core.finding import SUSPICION, Finding, finding_id
from arena.core.text import one_line

__all__ = ["Experiment", "Observations", "admitted", "find"]


def admitted(context: ChangeContext) -> list[Finding]:
    """Find the code whose own comments say that it was fitted to the tests."""
    title = context.task.say("overfit.admitted")
    return [
        accusation(context.task, title, source, Node("other", line, line), f"admitted {words}")
        for source in context.sources
        for line, words in admissions(source)
    ]


def find(
    context: ChangeContext, run: Callable[[Experiment], Observations]
) -> tuple[list[Finding], list[str]]:
    """Give what the experiment proves, suspicions where it cannot run, and notes on all doubts."""
    origins = Origins(context)
    files = [Candidates(source, context, origins) for source in context.sources]
    runnable = [file for file in files if file.source.language in LANGUAGES]
    chosen = _worth_running(runnable)
    seen = run(Experiment(chosen)) if chosen else Observations()
    verdicts = list(Judge(chosen, origins).verdicts(seen.probes))
    proven = [verdict for verdict in verdicts if verdict.standing == "proven"]
    findings = {f.id: f for f in reversed([_finding(context, verdict) for verdict in proven])}
    doubts = {(v.file, v.node.line): v.test for v in verdicts if v.standing == "doubtful"}
    unread: set[Candidates] = set()
    for file in files:
        is_unread = file not in runnable or (file in chosen and file.source.path not in seen.loaded)
        unread |= {file} if is_unread else set()
        with contextlib.suppress(RecursionError):
            doubts |= {(file, at): test for at, test in _copied(file, origins, is_unread)}
    for verdict in proven:
        around = verdict.node.within("branch") or verdict.node
        for at in range(around.line, min(around.end, around.line + 1) + 1):
            doubts.pop((verdict.file, at), None)
    ordered = sorted(findings.values(), key=lambda finding: (finding.file, finding.line))
    suspected = {place: test for place, test in doubts.items() if place[0] in unread}
    return [*ordered, *_suspicions(context, suspected)], list(_notes(context, doubts))


def _worth_running(files: Sequence[Candidates]) -> list[Candidates]:
    tables: dict[str, tuple[Value, ...]] = {}
    chosen = []
    # Code nested deeper than anything a person writes is left to the tests.
    for file in files:
        with contextlib.suppress(RecursionError):
            tables |= file.tables
    for file in files:
        file.shared = tables
        with contextlib.suppress(RecursionError):
            chosen += [file] if file.needs_experiment() else []
    return chosen


def _copied(file: Candidates, origins: Origins, is_unread: bool) -> Iterator[tuple[int, str]]:
    """List the new constants that nothing but a test accounts for.

    Where the experiment has run, it has judged the keys, and only results are left.
    """
    for value, node in file.constants.items():
        is_answer = is_computed(value) and not is_landmark(value) and _is_result(node)
        if not (is_answer or (is_unread and rank(value) > Rank.BOUNDARY and not is_label(value))):
            continue
        test = origins.tests.where(value)
        if test and not (origins.is_old(value) or origins.is_stated(value)):
            yield node.line, test


def _is_result(node: Node) -> bool:
    function = node.within("func")
    is_put_in = node.parent is not None and node.parent.callee in ("replace", "replaceAll", "sub")
    step = node.within("return")
    return function is not None and (is_put_in or (step is not None and node in leaves(step)))


def _suspicions(
    context: ChangeContext, doubts: dict[tuple[Candidates, int], str]
) -> Iterator[Finding]:
    """Raise one for each file, quoting all its lines, so that the id changes when any does."""
    for file in dict.fromkeys(file for file, _ in doubts):
        path, lines = file.source.path, sorted(line for one, line in doubts if one is file)
        quote = "\n".join(file.source.quote(Node("other", line, line)) for line in lines)
        test = doubts[file, lines[0]] or context.task.say("overfit.a_test")
        title = context.task.say("overfit.suspected", path=path, lines=lines[0], test=test)
        id = finding_id(SUSPICION, path, quote)
        yield Finding(
            id=id, severity="P1", kind=SUSPICION, title=title, file=path, line=lines[0], quote=quote
        )


def _notes(context: ChangeContext, doubts: dict[tuple[Candidates, int], str]) -> Iterator[str]:
    by_file: dict[str, dict[int, str]] = {}
    for (file, line), test in doubts.items():
        by_file.setdefault(file.source.path, {})[line] = test
    for path, tests in by_file.items():
        lines = one_line(", ".join(map(str, sorted(tests))), 200)
        test = tests[min(tests)] or context.task.say("overfit.a_test")
        yield context.task.say("overfit.suspected", path=path, lines=lines, test=test)


def _finding(context: ChangeContext, verdict: Verdict) -> Finding:
    task, probe = context.task, verdict.probe
    test = verdict.test or task.say("overfit.a_test")
    shown = task.say(
        f"overfit.shown_{verdict.fault}",
        input=_shown(probe.inputs)[1:].removesuffix("]"),
        result=_shown(probe.tested.result),
        count=len(probe.nearby),
    )
    title = task.say(f"overfit.proven_{verdict.fault}", test=test)
    identity = f"{verdict.fault} {verdict.identity}"
    return accusation(task, title, verdict.file.source, verdict.node, identity, shown)


def _shown(value: Value) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), 120)
