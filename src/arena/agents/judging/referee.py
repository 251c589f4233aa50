"""Asks the referee to rule on one finding, or on a change's edits to old tests."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from arena.agents import asking
from arena.agents.judging import prompts
from arena.agents.judging.inquiry import Inquiry, Respondent, Unanswered
from arena.agents.structured import array, as_text, choice, last_object, record, string
from arena.core import wording
from arena.core.evidence import Artifact, TestEdit
from arena.core.facts import Ruling
from arena.core.finding import INSTRUCTION, Finding
from arena.core.protocols import Desk
from arena.core.task import Task
from arena.core.text import one_line
from arena.formats.markdown import fenced

# A ruling and its reason. With no usable one, the finding stands as it would without a referee.
Decision = tuple[Ruling, str]
_RULINGS = ("upheld", "dismissed", "unsettled")


@dataclass(frozen=True)
class Hearing:
    """One conversation with the referee about one change."""

    respondent: Respondent
    desk: Desk
    task: Task
    diff: str
    checks: tuple[str, ...]
    pictures: tuple[Artifact, ...] = ()

    def on_finding(
        self, finding: Finding, dispute: str, command: str | None, files: Sequence[str]
    ) -> Decision:
        """`command` and `files` are for a tester's finding: how its test is run, and from where."""
        rulings = (*_RULINGS, *(["broken"] if command else []))
        lines = [f"## Finding\n{finding.severity} {wording.place(finding)} {finding.title}"]
        names = ("quote", "expected", "basis", "probe")
        lines += [f"{name}:\n{fenced(text)}" for name in names if (text := getattr(finding, name))]
        if command:
            lines.append(prompts.TESTER_FINDING.format(files=", ".join(files), command=command))
        lines += [prompts.INSTRUCTION_FINDING] if finding.kind == INSTRUCTION else []
        lines += [f"\n## The objection of the change's author\n{dispute}"] if dispute else []
        inquiry = Inquiry(
            seat="referee",
            rules=self._rules(prompts.ON_A_FINDING + (prompts.ON_A_TEST if command else "")),
            text=self._text(asking.fit("\n".join(lines), self.respondent.room // 4)),
            schema=record(ruling=choice(*rulings), reason=string(1000)),
            parse=lambda text: _decision(last_object(text, "ruling"), rulings),
            pictures=self._pictures_for(finding),
        )
        try:
            return self.respondent.answer(inquiry, self.desk)
        except Unanswered as error:
            return "none", error.cause

    def on_edits(self, edits: Sequence[TestEdit]) -> list[Decision]:
        room = self.respondent.room // 3 // len(edits)
        shown = (_edit(number, edit, room) for number, edit in enumerate(edits, 1))
        row = record(number={"type": "integer"}, ruling=choice(*_RULINGS), reason=string(600))
        inquiry = Inquiry(
            seat="referee",
            rules=self._rules(prompts.ON_EDITS),
            text=self._text(asking.paragraphs(*shown)),
            schema=record(rulings=array(row, len(edits))),
            parse=partial(_decisions, len(edits)),
        )
        try:
            return self.respondent.answer(inquiry, self.desk)
        except Unanswered as error:
            return [("none", error.cause)] * len(edits)

    def _pictures_for(self, finding: Finding) -> tuple[Artifact, ...]:
        """Put those of the finding's own file first, since a model takes only so many."""
        return tuple(sorted(self.pictures, key=lambda p: not p.name.startswith(f"{finding.file} ")))

    def _rules(self, form: str) -> str:
        return f"{prompts.REFEREE.format(language=asking.language(self.task))}\n\n{form}"

    def _text(self, matter: str) -> str:
        room = self.respondent.room
        return asking.paragraphs(
            f"## Task\n{asking.fit(self.task.text, room // 4)}",
            *asking.materials(self.task, room // 10),
            "## Checks\n" + "\n".join(self.checks) if self.checks else "",
            f"## Diff\n{asking.fit(self.diff, room // 3)}",
            matter,
        )


def _edit(number: int, edit: TestEdit, room: int) -> str:
    old, new = (fenced(asking.fit(text, room // 2)) for text in (edit.old, edit.new))
    said = prompts.EDIT.format(number=number, test=edit.test, old=old, new=new)
    return f"{said}\n{prompts.SILENCED}" if edit.silences else said


def _decisions(count: int, text: str) -> list[Decision]:
    rows = (last_object(text, "rulings") or {}).get("rulings")
    rows = (
        rows if isinstance(rows, list) else [{"number": 1, **(last_object(text, "ruling") or {})}]
    )
    given = {as_text(row.get("number")): row for row in rows if isinstance(row, dict)}
    if lacking := [str(n) for n in range(1, count + 1) if str(n) not in given]:
        raise ValueError(f"its `rulings` lack the number {', '.join(lacking)}")
    return [_decision(given[str(number)], _RULINGS) for number in range(1, count + 1)]


def _decision(found: dict[str, object] | None, rulings: tuple[str, ...]) -> Decision:
    ruling, reason = (as_text((found or {}).get(name)).strip() for name in ("ruling", "reason"))
    if ruling.lower() not in rulings:
        raise ValueError(f"it holds no `ruling` that is one of {', '.join(rulings)}")
    if not reason:
        raise ValueError("it gives no `reason`")
    return cast(Ruling, ruling.lower()), one_line(reason, 1000)
