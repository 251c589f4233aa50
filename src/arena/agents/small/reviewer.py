"""Has a small model review a change, from the diff alone and in one short reply."""

import re
from collections.abc import Sequence
from typing import Any

from arena.agents import asking
from arena.agents.judging import prompts
from arena.agents.judging.findings import parse_findings
from arena.agents.judging.inquiry import images_of
from arena.agents.judging.reviewer import parts
from arena.agents.structured import array, choice, record, string
from arena.core.chat import Image, Message, Model, Request
from arena.core.errors import ReviewerError
from arena.core.finding import Finding
from arena.core.protocols import Desk, Dossier
from arena.core.score import WEIGHTS
from arena.core.text import estimate_tokens

TRIES = 3
# The longest prompt worth sending, whatever the context would hold.
SMALL_PROMPT = 2400
_HEADERS = r"(?m)^(diff --git|index \w+\.\.|new file mode|--- (a/|/dev/null)|@@ ).*\n"


class SmallReviewer:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._limit = asking.reply_limit(model, small=320)

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        rules = prompts.SMALL_REVIEW.format(language=asking.language(dossier.task))
        opening = asking.system(self._model, dossier.role, rules)
        room = min(asking.room(self._model, self._limit), SMALL_PROMPT)
        images = images_of(dossier.pictures[:1]) if self._model.abilities.vision else ()
        found: list[Finding] = []
        for text, diff in parts(dossier, desk, room - estimate_tokens(opening[0].text), brief=True):
            if not (self._model.abilities.prefills and self._looks_done(dossier, diff)):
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
                schema=_small_schema(dossier),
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


def _small_schema(dossier: Dossier) -> dict[str, Any]:
    """Allow one short finding and no probe: more from a small model is slow and mostly invented."""
    finding = record(
        quote=string(80),
        title=string(100),
        file=choice(*dossier.changed) if 0 < len(dossier.changed) <= 20 else string(100),
        severity=choice(*WEIGHTS),
    )
    return record(findings=array(finding, 1))
