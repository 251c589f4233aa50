"""Formats a result as GitHub workflow commands and a job summary, escaping all quoted text."""

from collections.abc import Iterator

from arena.core import wording
from arena.core.finding import Finding, upheld
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import excerpt, one_line, printable
from arena.formats.markdown import code, fenced, plain

# GitHub drops a summary above 1 MiB.
_MOST_FINDINGS = 50


def command(name: str, message: str, **properties: object) -> str:
    given = (f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items() if value)
    return f"::{name} {','.join(given)}".rstrip() + f"::{_escaped(message)}"


def annotations(result: Result) -> Iterator[str]:
    is_approved = result.status == "approved"
    if not is_approved:
        yield command("error", result.message, title=f"Arena: {result.reason}")
    for finding in _standing(result):
        is_fault = finding.standing == "confirmed" and not is_approved
        yield command(
            "error" if is_fault else "warning",
            "\n".join((finding.title, *_details(finding))),
            title=f"Arena {finding.severity} {finding.id}",
            file=finding.file,
            line=finding.file and finding.line,
        )


def summary(result: Result, task: Task, base: str) -> str:
    label = result.proof if result.status == "approved" else result.reason
    tests = (f"- {plain(one_line(x, 2000))}" for x in wording.test_lines(result.tests, task))
    against = task.say("terminal.judged_against") + f" {code(base[:12])}"
    parts = [
        f"## Arena: {wording.status(result.status, task)} ({code(label)})",
        plain(result.message),
        "\n".join(tests),
        *(_section(finding, task) for finding in _standing(result)),
        "\n".join(f"- {plain(one_line(note, 600))}" for note in result.notes[:_MOST_FINDINGS]),
        f"{against}; {plain(wording.spend(result.usage, task))}; {code(result.isolation)}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _standing(result: Result) -> list[Finding]:
    return sorted(upheld(result.findings), key=lambda finding: finding.severity)[:_MOST_FINDINGS]


def _section(finding: Finding, task: Task) -> str:
    place = wording.place(finding)
    heading = (
        f"### {finding.severity} {code(finding.id)} {wording.standing(finding.standing, task)}"
    )
    # In a fence, since GitHub makes links of addresses and names in plain text.
    body = fenced("\n".join((one_line(finding.title, 600), *_details(finding))))
    return "\n\n".join(filter(None, (heading, place and code(place), body)))


def _details(finding: Finding) -> Iterator[str]:
    for name in ("quote", "expected", "probe"):
        if value := getattr(finding, name):
            yield f"{name}: {excerpt(value, 1000)}"


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\n{also}" else c for c in printable(text))
