"""Has a model review a change. The model sees the dossier and nothing else."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from arena.agents import asking, prompts
from arena.agents.findings import parse_findings
from arena.agents.structured import array, choice, nullable, record, string
from arena.core.chat import Image, Message, Model, Request
from arena.core.codec import dump
from arena.core.errors import ReviewerError
from arena.core.finding import Finding
from arena.core.protocols import Desk, Dossier
from arena.core.score import WEIGHTS
from arena.core.text import estimate_tokens, excerpt, one_line
from arena.formats.diff import split_diff

TRIES = 3
MOST_FINDINGS = 8
MOST_PICTURES = 4
PICTURE_TOKENS = 1600
# The longest prompts worth sending, whatever the context would hold.
SMALL_PROMPT = 2400
LARGE_PROMPT = 100_000
_HEADERS = r"(?m)^(diff --git|index \w+\.\.|new file mode|--- (a/|/dev/null)|@@ ).*\n"


class ModelReviewer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._small = asking.is_small(model)
        self._limit = asking.reply_limit(model, small=320)

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        rules = prompts.SMALL_REVIEW if self._small else prompts.REVIEW
        rules = rules.format(language=asking.language(dossier.task), most=MOST_FINDINGS)
        opening = asking.system(self._model, dossier.role, rules)
        room = asking.room(self._model, self._limit)
        room = min(room, SMALL_PROMPT if self._small else LARGE_PROMPT)
        images = self._images(dossier, room // 3 // PICTURE_TOKENS)
        room -= estimate_tokens(opening[0].text) + PICTURE_TOKENS * len(images)
        background = self._background(dossier, room * 2 // 3)
        parts = split_diff(dossier.diff, max(100, room - estimate_tokens(background) - 150))
        found: list[Finding] = []
        for number, part in enumerate(parts, 1):
            if self._small and self._model.abilities.prefills and self._looks_done(dossier, part):
                continue
            where = ""
            if len(parts) > 1:
                files = one_line(", ".join(dossier.changed), 300)
                where = prompts.PART.format(number=number, count=len(parts), files=files)
                desk.note(
                    dossier.task.say("agents.reviewing_part", number=number, count=len(parts))
                )
            text = asking.paragraphs(background, where, f"## Diff\n{part}")
            found += self._ask(dossier, opening, text, images)
        return tuple(dict.fromkeys(found))

    def _looks_done(self, dossier: Dossier, diff: str) -> bool:
        """Ask first whether the change does the task, as a small model finds a P0 in any line."""
        messages = [Message("system", prompts.GLANCE)]
        for task, change, answer in prompts.GLANCE_EXAMPLES:
            question = prompts.GLANCE_QUESTION.format(task=task, diff=change)
            messages += [Message("user", question), Message("assistant", answer)]
        lessons = (line for line in dossier.checklist if line.startswith("["))
        text = dossier.task.text
        if dossier.proof == "fixed":
            # The checks have judged those, and they are slow to read.
            text = re.sub(r"(?m)\n\s*assert .*", "", text)
        task = asking.fit("\n".join((text, *lessons)), SMALL_PROMPT // 3)
        change = re.sub(_HEADERS, "", diff).strip()
        messages.append(Message("user", prompts.GLANCE_QUESTION.format(task=task, diff=change)))
        reply = self._model.complete(Request(tuple(messages), max_tokens=1))
        return reply.text.strip() == "Yes" and not reply.prompt_cut

    def _background(self, dossier: Dossier, tokens: int) -> str:
        """Write the prompt up to the diff, the most stable part first, as providers cache it."""
        sections = {
            "Task": asking.fit(dossier.task.text, tokens // 2),
            "Checklist": asking.fit("\n".join(f"- {c}" for c in dossier.checklist), tokens // 4),
            "Evidence": asking.fit(_evidence(dossier, brief=self._small), tokens // 4),
        }
        task, *rest = (f"## {name}\n{text}" if text else "" for name, text in sections.items())
        left = tokens - sum(map(estimate_tokens, sections.values()))
        return asking.paragraphs(task, *asking.materials(dossier.task, left), *rest)

    def _images(self, dossier: Dossier, most: int) -> tuple[Image, ...]:
        if not self._model.abilities.vision:
            return ()
        pictures = dossier.pictures[: max(1, min(most, MOST_PICTURES))]
        try:
            return tuple(Image(p.media_type, Path(p.path).read_bytes()) for p in pictures)
        except OSError as error:
            cause = f"The screenshot {error.filename} cannot be read: {error.strerror}"
            raise ReviewerError(cause, "Run the task again to take a new one") from None

    def _ask(
        self, dossier: Dossier, opening: tuple[Message, ...], text: str, images: tuple[Image, ...]
    ) -> tuple[Finding, ...]:
        fault = remedy = ""
        for attempt in range(TRIES):
            again = prompts.AGAIN.format(fault=fault) if fault else ""
            request = Request(
                (*opening, Message("user", text + again, images=images)),
                max_tokens=self._limit,
                temperature=0.3 * attempt,
                seed=dossier.round * TRIES + attempt,
                schema=_small_schema(dossier) if self._small else _schema(),
            )
            reply = self._model.complete(request)
            remedy = "Resume the run, or name another with --reviewer-model"
            if reply.prompt_cut:
                fault = "the server cut the prompt short"
                remedy = "Raise the server's context size, or set `context_tokens` to what it is"
            elif reply.cut_off:
                fault = "it ran into the length limit"
            else:
                try:
                    return parse_findings(reply.text)
                except ValueError as error:
                    fault = str(error)
        cause = f"The reviewer {self._model.spec} gave no usable review in {TRIES} tries: {fault}"
        raise ReviewerError(cause, remedy)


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
        probe=nullable(string(1000)),
        expected=nullable(string(200)),
        basis=nullable(string(300)),
    )
    return record(findings=array(finding, MOST_FINDINGS))


def _small_schema(dossier: Dossier) -> dict[str, Any]:
    """Allow one short finding and no probe: more from a small model is slow and mostly invented."""
    finding = record(
        quote=string(80),
        title=string(100),
        file=choice(*dossier.changed) if 0 < len(dossier.changed) <= 20 else string(100),
        severity=choice(*WEIGHTS),
    )
    return record(findings=array(finding, 1))
