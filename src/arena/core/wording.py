"""Puts results into words, in the task's language, for every view."""

from dataclasses import fields, replace

from arena.core.budget import Usage
from arena.core.events import Decided
from arena.core.evidence import Proof, Tests
from arena.core.finding import Finding
from arena.core.result import Requirement, Result
from arena.core.task import Task


def status(name: str, task: Task) -> str:
    return task.say(f"result.status_{name}")


def ending(result: Result, task: Task) -> str:
    """Give the status as people read it."""
    return status("needs_user" if result.reason == "needs_user" else result.status, task)


def with_rejection(result: Result, task: Task) -> Result:
    """Put the user's rejection in the verdict's place, to show it."""
    if result.accepted is not False:
        return result
    said = task.say("landing.rejected_by_user", reason=result.rejection)
    return replace(result, status="rejected", reason="user", message=said)


def requirement(row: Requirement, task: Task) -> str:
    """Say what a requirement's test showed, and whose test that is."""
    is_guess = row.state == "failed" and not row.quote
    return task.say(f"result.requirement_{'unquoted' if is_guess else row.state}")


def evidence_lines(result: Result, task: Task) -> list[str]:
    lines = [task.say(f"result.proof_by_{result.proof_by}")] if result.proof_by else []
    lines += test_lines(result.tests, task)
    if result.changed_tests:
        lines.append(task.say("result.changed_tests", tests=", ".join(result.changed_tests)))
    return lines


def standing(name: str, task: Task) -> str:
    return task.say(f"result.standing_{name}")


def proof(name: Proof, task: Task) -> str:
    return task.say(f"result.proof_{name}")


def reason(name: str, task: Task) -> str:
    return task.say(f"result.reason_{name}")


def decision(decided: Decided, task: Task) -> str:
    if decided.repeat:
        return task.say("result.repeat")
    if decided.reason == "findings" and not decided.open:
        return task.say("result.clean_confirmed")
    return reason(decided.reason, task)


def place(finding: Finding) -> str:
    return ":".join(str(part) for part in (finding.file, finding.line) if finding.file and part)


def test_lines(tests: Tests, task: Task, most: int = 10) -> list[str]:
    lines = []
    for field in fields(tests):
        if ids := getattr(tests, field.name):
            label = task.say(f"result.tests_{field.name}")
            more = f" (+{len(ids) - most})" if len(ids) > most else ""
            lines.append(f"{label}: {', '.join(ids[:most])}{more}")
    return lines


def spend(usage: Usage, task: Task) -> str:
    cost = task.say("result.cost_unknown") if usage.cost is None else f"${usage.cost:.4f}"
    return task.say("result.call_tokens", calls=usage.calls, tokens=usage.tokens, cost=cost)
