"""Words what only the user can decide. In every question, `yes` lets the work through."""

from collections.abc import Sequence

from arena.core import wording
from arena.core.events import Reviewed
from arena.core.evidence import CheckRun, TestEdit
from arena.core.finding import QUESTION, Finding, finding_id
from arena.core.result import Question
from arena.core.text import excerpt, one_line
from arena.messages import Language, message

_SHOWN = 1500


def from_solver(text: str) -> Finding:
    return _doubt(finding_id("ask", text), text)


def from_arena(name: str, language: Language) -> Finding:
    """Raise a gap in the evidence. `name` completes the key of its message."""
    return _doubt(finding_id(QUESTION, name), message(language, f"question.gap_{name}"))


def unseen(
    checks: Sequence[CheckRun], reviews: Sequence[Reviewed], language: Language
) -> list[Finding]:
    """Raise what is meant to be looked at, if it was not drawn or no reviewer saw it."""
    runs = [run for run in checks if run.visuals and not run.holdout]
    why = next((run.unrendered.rstrip(".") for run in runs if run.unrendered), "")
    if not runs or (not why and any(review.saw_pictures for review in reviews)):
        return []
    why = why or message(language, "question.cannot_see" if reviews else "question.no_viewer")
    files = one_line(", ".join(dict.fromkeys(path for run in runs for path in run.visuals)), 300)
    text = message(language, "question.gap_unseen", files=files, why=why)
    return [_doubt(finding_id(QUESTION, "unseen"), text)]


def worded(finding: Finding, edits: Sequence[TestEdit], language: Language) -> Question:
    if edit := next((edit for edit in edits if edit.id == finding.id), None):
        old, new = (_block(text, language) for text in (edit.old, edit.new))
        text = message(language, "question.changed_test", test=edit.test, old=old, new=new)
    elif finding.kind == QUESTION:
        text = finding.title
    else:
        details = (finding.title, wording.place(finding), finding.quote, finding.expected)
        shown = _block("\n".join(filter(None, (*details, finding.probe))), language)
        text = message(language, "question.finding", severity=finding.severity, details=shown)
    if finding.ruling:
        text += "\n" + message(language, "question.referee_said", reason=finding.ruling)
    return Question(finding.id, text)


def _doubt(id: str, title: str) -> Finding:
    return Finding(id=id, severity="P1", kind=QUESTION, title=title, standing="confirmed")


def _block(text: str, language: Language) -> str:
    shown = excerpt(text.strip("\n"), _SHOWN) or message(language, "question.nothing")
    return "\n".join(f"    {line}" for line in shown.split("\n"))
