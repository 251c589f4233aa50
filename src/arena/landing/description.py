"""Describes a run's work to people who did not watch it: a commit's message, a pull request."""

import re
from collections.abc import Iterator, Sequence

from arena.core import wording
from arena.core.finding import upheld
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import one_line, printable
from arena.formats.markdown import code, plain
from arena.journal.views.run_state import RunState

_SUBJECT = 72
_CLAUSE = re.compile(r"^(.{20,}?)(?:[.:;] |[。：；])")
_MOST_LISTED = 50


def commit_message(states: Sequence[RunState]) -> str:
    """Write the message for the work of these runs, of which the first began it."""
    texts = [printable(state.task.text).strip() for state in states]
    subject = _subject(states[0])
    body = [text for text in texts if text and text != subject]
    trailers = "\n".join(f"Arena-Run: {state.run}" for state in states)
    return "\n\n".join((subject, *body, trailers)) + "\n"


def pull_request(states: Sequence[RunState], result: Result, files: Sequence[str]) -> str:
    """Describe the last of these runs. The others are those that it follows up."""
    state, task = states[-1], states[-1].task
    result = wording.with_rejection(result, task)
    asked = [one.task.text for one in states if one.task.text not in ("", _subject(states[0]))]
    faults = (f"{f.severity} {wording.place(f)} {f.title}" for f in upheld(result.findings))
    sections = {
        "summary": _paragraphs(result.answer or result.summary),
        "requirements": _requirements(result, task),
        "evidence": _list(list(_evidence(state, result))),
        "findings": _list([plain(fault) for fault in faults]),
        "questions": _list([plain(question.text) for question in result.questions]),
        "files": _list([code(path) for path in files]),
    }
    parts = [f"# {plain(_subject(states[0]))}", *map(_paragraphs, asked)]
    for name, text in sections.items():
        parts += ["## " + task.say(f"landing.heading_{name}"), text] if text else []
    return "\n\n".join([*parts, task.say("landing.footer", run=code(state.run))])


def _subject(state: RunState) -> str:
    first = printable(state.task.text).strip().partition("\n")[0]
    if len(first) > _SUBJECT:
        # The body has the whole task, so its opening clause will do.
        first = next(iter(_CLAUSE.findall(first[:_SUBJECT])), first)
    return one_line(first, _SUBJECT) or state.task.say("landing.untitled")


def _evidence(state: RunState, result: Result) -> Iterator[str]:
    task, verdict = state.task, state.concluded
    proof = f" ({result.proof})" if result.status == "approved" else ""
    yield f"**{wording.ending(result, task)}{proof}**: {plain(result.message)}"
    for run in verdict.checks if verdict else ():
        outcome = task.say("terminal.passes" if run.passed else "terminal.fails")
        yield f"{code(run.command)} {outcome}"
    yield from map(plain, (*wording.evidence_lines(result, task), *result.notes))


def _requirements(result: Result, task: Task) -> str:
    rows = [
        f"| {plain(row.text)} | {row.state} | {plain(wording.requirement(row, task))} |"
        for row in result.requirements
    ]
    return "\n".join([task.say("landing.requirements_header"), "|---|---|---|", *rows] * bool(rows))


def _paragraphs(text: str) -> str:
    """Keep the lines, and let nothing in them be markup."""
    blocks = (block.strip().splitlines() for block in printable(text).split("\n\n"))
    return "\n\n".join("  \n".join(map(plain, lines)) for lines in blocks if lines)


def _list(lines: Sequence[str]) -> str:
    more = [f"… (+{len(lines) - _MOST_LISTED})"] if len(lines) > _MOST_LISTED else []
    return "\n".join(f"- {line}" for line in (*lines[:_MOST_LISTED], *more))
