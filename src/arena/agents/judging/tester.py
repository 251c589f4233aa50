"""Asks the tester for the task's requirements, each with a test. It sees only the base."""

from collections.abc import Sequence

from arena.agents import asking
from arena.agents.judging import prompts
from arena.agents.judging.inquiry import Inquiry, Respondent
from arena.agents.structured import array, as_text, last_object, nullable, record, string
from arena.core.facts import WrittenTest
from arena.core.protocols import Desk
from arena.core.task import Task
from arena.core.text import one_line

# Each is a command to run on every candidate, so a model is asked for few.
MOST_ASKED = 10


def write_tests(
    respondent: Respondent, task: Task, checks: Sequence[str], desk: Desk
) -> tuple[WrittenTest, ...]:
    room = respondent.room
    row = record(
        text=string(300),
        quote=nullable(string(300)),
        command=nullable(string(1000)),
        example=nullable(string(400)),
    )
    text = asking.paragraphs(
        f"## Task\n{asking.fit(task.text, room // 2)}",
        *asking.materials(task, room // 3),
        "## The project's checks\n" + "\n".join(checks) if checks else "",
    )
    inquiry = Inquiry(
        seat="tester",
        rules=prompts.TESTER.format(language=asking.language(task), most=MOST_ASKED),
        text=text,
        schema=record(requirements=array(row, MOST_ASKED)),
        parse=parse_requirements,
        permissions=("read", "search", "edit", "run"),
    )
    return respondent.answer(inquiry, desk)


def parse_requirements(text: str) -> tuple[WrittenTest, ...]:
    """Read a tester's answer, or raise ValueError with the cause."""
    rows = (last_object(text, "requirements") or {}).get("requirements")
    if not isinstance(rows, list):
        raise ValueError('it holds no {"requirements": [...]} object')
    return tuple(dict.fromkeys(_requirement(row, number) for number, row in enumerate(rows, 1)))


def _requirement(row: object, number: int) -> WrittenTest:
    given = {k: as_text(value).strip() for k, value in row.items()} if isinstance(row, dict) else {}
    if not given.get("text"):
        raise ValueError(f"requirement {number} has no text")
    return WrittenTest(
        text=one_line(given["text"], 400),
        quote=given.get("quote") or None,
        command=given.get("command") or None,
        example=one_line(given.get("example", ""), 600) or None,
    )
