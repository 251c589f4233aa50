"""Formats a result as GitHub workflow commands and a job summary, escaping all quoted text."""

from collections.abc import Iterator

from arena.core import wording
from arena.core.excuses import can_be_waived
from arena.core.finding import CHECK, NO_CHANGE, Finding, upheld
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import excerpt, one_line, printable
from arena.formats.markdown import code, fenced, plain

# GitHub drops a summary above 1 MiB.
_MOST_FINDINGS = 50
# It shows this many errors for a step, and as many warnings.
_MOST_ANNOTATIONS = 10


def command(name: str, message: str, **properties: object) -> str:
    given = (f"{key}={_escaped(str(value), ':,')}" for key, value in properties.items() if value)
    return f"::{name} {','.join(given)}".rstrip() + f"::{_escaped(message)}"


def annotations(result: Result) -> list[str]:
    """Give the gravest that GitHub will show. The summary holds the rest."""
    lines = list(_annotations(result))
    levels = ([x for x in lines if x.startswith(f"::{name} ")] for name in ("error", "warning"))
    return [line for level in levels for line in level[:_MOST_ANNOTATIONS]]


def _annotations(result: Result) -> Iterator[str]:
    is_approved = result.status == "approved"
    if not is_approved:
        yield command("error", result.message, title=f"Arena: {result.reason}")
    for question in result.questions:
        yield command("error", question.text, title=f"Arena asks {question.id}")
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
    tests = (f"- {plain(one_line(x, 2000))}" for x in wording.evidence_lines(result, task))
    against = task.say("terminal.judged_against") + f" {code(base[:12])}"
    parts = [
        f"## Arena: {wording.ending(result, task)} ({code(label)})",
        *_requirements(result, task),
        plain(result.message),
        "\n".join(tests),
        *(
            f"### {task.say('hook.question')} {code(one.id)}\n\n{fenced(excerpt(one.text, 5000))}"
            for one in result.questions[:_MOST_FINDINGS]
        ),
        *_way_through(result, task),
        *(_section(finding, task) for finding in _standing(result)),
        "\n".join(f"- {plain(one_line(note, 600))}" for note in result.notes[:_MOST_FINDINGS]),
        f"{against}; {plain(wording.spend(result.usage, task))}; {code(result.isolation)}",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def _requirements(result: Result, task: Task) -> Iterator[str]:
    if not result.requirements:
        return
    rows = [task.say("hook.requirement_columns"), "|---|---|---|"]
    for row in result.requirements[: 4 * _MOST_FINDINGS]:
        cells = (row.text, row.quote or "", wording.requirement(row, task))
        rows.append(f"| {' | '.join(plain(one_line(cell, 400)) for cell in cells)} |")
    yield f"### {task.say('hook.requirements')}"
    yield "\n".join(rows)


def _way_through(result: Result, task: Task) -> Iterator[str]:
    """Offer the ids that a maintainer can waive. A failing check is not among them."""
    standing = upheld(result.findings)
    if result.reason == "findings":
        standing = [one for one in standing if one.kind not in (CHECK, NO_CHANGE)]
    else:
        standing = list(filter(can_be_waived, standing))
    ids = dict.fromkeys([*(one.id for one in result.questions), *(one.id for one in standing)])
    if result.status == "rejected" and ids:
        yield f"### {task.say('hook.let_through')}"
        yield task.say("hook.add_waiver")
        yield fenced(f"with:\n  waive: {' '.join(ids)}", "yaml")


def _standing(result: Result) -> list[Finding]:
    asked = {question.id for question in result.questions}
    rest = (finding for finding in upheld(result.findings) if finding.id not in asked)
    return sorted(rest, key=lambda finding: finding.severity)[:_MOST_FINDINGS]


def _section(finding: Finding, task: Task) -> str:
    place = wording.place(finding)
    heading = (
        f"### {finding.severity} {code(finding.id)} {wording.standing(finding.standing, task)}"
    )
    # In a fence, since GitHub makes links of addresses and names in plain text.
    body = fenced("\n".join((one_line(finding.title, 600), *_details(finding))))
    return "\n\n".join(filter(None, (heading, place and code(place), body)))


def _details(finding: Finding) -> Iterator[str]:
    for name in ("quote", "expected", "probe", "ruling"):
        if value := getattr(finding, name):
            yield f"{name}: {excerpt(value, 1000)}"


def _escaped(text: str, also: str = "") -> str:
    return "".join(f"%{ord(c):02X}" if c in f"%\n{also}" else c for c in printable(text))
