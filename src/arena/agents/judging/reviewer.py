"""Has a model or an agent review a change. It can read and run the candidate and the base."""

from collections.abc import Iterator, Sequence
from typing import Any

from arena.agents import asking
from arena.agents.judging import prompts
from arena.agents.judging.findings import parse_findings
from arena.agents.judging.inquiry import Inquiry, Respondent
from arena.agents.structured import array, choice, nullable, record, string
from arena.core import wording
from arena.core.codec import dump
from arena.core.evidence import Artifact
from arena.core.finding import Finding
from arena.core.protocols import Desk, Dossier
from arena.core.score import WEIGHTS
from arena.core.text import estimate_tokens, excerpt, one_line
from arena.formats.diff import split_diff

MOST_FINDINGS = 8


class CapableReviewer:
    def __init__(self, respondent: Respondent) -> None:
        self._respondent = respondent

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        rules = prompts.REVIEW.format(language=asking.language(dossier.task), most=MOST_FINDINGS)
        found: list[Finding] = []
        texts = [text for text, _ in parts(dossier, desk, self._respondent.room)]
        batches = _batches(dossier.pictures, self._respondent.pictures_at_once)
        # Every part of the diff and every screenshot gets into some conversation.
        for number in range(max(len(texts), len(batches))):
            pictures = batches[number % len(batches)]
            inquiry = Inquiry(
                seat="reviewer",
                role=dossier.role,
                rules=asking.paragraphs(rules, prompts.LOOK if pictures else ""),
                text=texts[number % len(texts)],
                schema=_schema(),
                parse=parse_findings,
                pictures=pictures,
                round=dossier.round,
            )
            found += self._respondent.answer(inquiry, desk)
        return tuple(dict.fromkeys(found))


def _batches(pictures: tuple[Artifact, ...], size: int) -> list[tuple[Artifact, ...]]:
    starts = range(0, len(pictures), size) if size else ()
    return [pictures[start : start + size] for start in starts] or [()]


def parts(
    dossier: Dossier, desk: Desk, room: int, brief: bool = False
) -> Iterator[tuple[str, str]]:
    """Give each message that the review takes, with its part of the diff. No line is left out."""
    background = _background(dossier, room * 2 // 3, brief)
    diffs = split_diff(dossier.diff, max(100, room - estimate_tokens(background) - 150))
    for number, diff in enumerate(diffs, 1):
        where = ""
        if len(diffs) > 1:
            files = one_line(", ".join(dossier.changed), 300)
            where = prompts.PART.format(number=number, count=len(diffs), files=files)
            desk.note(dossier.task.say("agents.reviewing_part", number=number, count=len(diffs)))
        yield asking.paragraphs(background, where, f"## Diff\n{diff}"), diff


def _background(dossier: Dossier, tokens: int, brief: bool) -> str:
    """Give all but the diff, the most stable first, since providers cache a prefix."""
    sections = {
        "Task": asking.fit(dossier.task.text, tokens // 2),
        "Checklist": asking.fit("\n".join(f"- {c}" for c in dossier.checklist), tokens // 4),
        "Evidence": asking.fit(_evidence(dossier, brief), tokens // 4),
        "Findings of earlier reviews": "" if brief else asking.fit(_earlier(dossier), tokens // 8),
    }
    task, *rest = (f"## {name}\n{text}" if text else "" for name, text in sections.items())
    left = tokens - sum(map(estimate_tokens, sections.values()))
    return asking.paragraphs(task, *asking.materials(dossier.task, left), *rest)


def _earlier(dossier: Dossier) -> str:
    lines = [
        f"- {f.standing}: {f.severity} {wording.place(f)} {f.title}\n  quote: {f.quote}"
        + (f"\n  referee: {f.ruling}" if f.ruling else "")
        for f in dossier.earlier
    ]
    return "\n".join((prompts.EARLIER, *lines)) if lines else ""


def _evidence(dossier: Dossier, brief: bool) -> str:
    lines = []
    for run in dossier.checks:
        if run.holdout:
            continue
        lines.append(f"`{one_line(run.command)}` {'passed' if run.passed else 'FAILED'}.")
        lines += [f"{name}: {value}" for name, value in run.measurements.items()]
        if run.output.strip() and not (brief and run.passed):
            lines.append(excerpt(run.output.strip(), 400 if brief or run.passed else 3000))
    for name, ids in dump(dossier.tests).items():
        if ids:
            shown = one_line(", ".join(ids), 120 if brief else 1500)
            lines.append(f"Tests {name.replace('_', ' ')} ({len(ids)}): {shown}")
    lines += [f"Tester's requirement, {r.state}: {r.text}" for r in dossier.requirements]
    if not dossier.checks and not brief:
        lines.append("No check was run: this review is the only test of the work.")
    return "\n".join((*lines, *dossier.notes))


def _schema() -> dict[str, Any]:
    finding = record(
        title=string(300),
        severity=choice(*WEIGHTS),
        file=nullable(string(300)),
        line=nullable({"type": "integer"}),
        quote=string(300),
        probe=nullable(string(4000)),
        expected=nullable(string(200)),
        basis=nullable(string(300)),
    )
    return record(findings=array(finding, MOST_FINDINGS))
