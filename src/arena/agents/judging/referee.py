"""Asks the referee to rule on one finding, or on one change to an old test."""

from dataclasses import dataclass
from functools import partial
from typing import cast

from arena.agents import asking
from arena.agents.judging import prompts
from arena.agents.judging.inquiry import Inquiry, Respondent, Unanswered
from arena.agents.structured import as_text, choice, last_object, record, string
from arena.core import wording
from arena.core.evidence import TestEdit
from arena.core.facts import Ruling
from arena.core.finding import Finding
from arena.core.protocols import Desk
from arena.core.task import Task
from arena.core.text import one_line
from arena.formats.markdown import fenced


@dataclass(frozen=True, kw_only=True)
class Case:
    task: Task
    diff: str
    finding: Finding
    dispute: str = ""
    checks: tuple[str, ...] = ()
    # Set where the finding reports a change to an old test.
    edit: TestEdit | None = None
    # Set where the finding is a tester's: how its test is run, and from which files.
    command: str | None = None
    files: tuple[str, ...] = ()


def rule(respondent: Respondent, case: Case, desk: Desk) -> tuple[Ruling, str]:
    """With no usable ruling, the finding stands as it would without a referee."""
    rulings = ("upheld", "dismissed", "unsettled", *(["broken"] if case.command else []))
    explained = prompts.ON_A_FINDING + (prompts.ON_A_TEST if case.command else "")
    explained = prompts.ON_AN_EDIT if case.edit else explained
    inquiry = Inquiry(
        seat="referee",
        rules=prompts.REFEREE.format(language=asking.language(case.task), rulings=explained),
        text=_text(case, respondent.room),
        schema=record(ruling=choice(*rulings), reason=string(1000)),
        parse=partial(_parse, rulings),
    )
    try:
        return respondent.answer(inquiry, desk)
    except Unanswered as error:
        return "none", error.cause


def _text(case: Case, room: int) -> str:
    sections = {
        "Task": asking.fit(case.task.text, room // 3),
        "Checks": "\n".join(case.checks),
        "Diff": asking.fit(case.diff, room // 3),
        "Finding": asking.fit(_finding(case), room // 8),
        "The objection of the change's author": case.dispute,
    }
    shown = [f"## {name}\n{text}" for name, text in sections.items() if text]
    return asking.paragraphs(shown[0], *asking.materials(case.task, room // 8), *shown[1:])


def _finding(case: Case) -> str:
    finding = case.finding
    if edit := case.edit:
        said = prompts.EDIT.format(test=edit.test, old=fenced(edit.old), new=fenced(edit.new))
        return asking.paragraphs(finding.title, said, prompts.SILENCED if edit.silences else "")
    lines = [f"{finding.severity} {wording.place(finding)} {finding.title}"]
    names = ("quote", "expected", "basis", "probe")
    lines += [f"{name}:\n{fenced(text)}" for name in names if (text := getattr(finding, name))]
    if case.command:
        lines.append(
            prompts.TESTER_FINDING.format(files=", ".join(case.files), command=case.command)
        )
    return "\n".join(lines)


def _parse(rulings: tuple[str, ...], text: str) -> tuple[Ruling, str]:
    found = last_object(text, "ruling") or {}
    ruling, reason = (as_text(found.get(name)).strip() for name in ("ruling", "reason"))
    if ruling.lower() not in rulings:
        raise ValueError(f"it holds no `ruling` that is one of {', '.join(rulings)}")
    if not reason:
        raise ValueError("it gives no `reason`")
    return cast(Ruling, ruling.lower()), one_line(reason, 1000)
