"""Puts one question to a model or an agent, which may read and run before it answers in JSON."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from arena.agents import asking
from arena.agents.asking import MOST_SLIPS, MOST_TOKENS
from arena.agents.judging import prompts
from arena.core.chat import Image, Model, Tool
from arena.core.errors import ReviewerError
from arena.core.evidence import Artifact
from arena.core.protocols import Desk

T = TypeVar("T")

# In one conversation.
MOST_PICTURES = 12
_PICTURE_TOKENS = 1600
READ_AND_RUN = ("read", "search", "run", "base")


@dataclass(frozen=True, kw_only=True)
class Inquiry(Generic[T]):
    seat: str
    role: str = ""
    rules: str
    text: str
    schema: dict[str, Any]
    # Reads the answer's JSON, alone or among other text. Raises ValueError with the cause.
    parse: Callable[[str], T]
    permissions: tuple[str, ...] = READ_AND_RUN
    pictures: tuple[Artifact, ...] = ()
    round: int = 1


class Respondent(Protocol):
    @property
    def room(self) -> int:
        """Give the tokens that an inquiry's text may have."""

    @property
    def pictures_at_once(self) -> int:
        """Give the number of pictures that it looks at in one conversation: 0 if it reads none."""

    def answer(self, inquiry: Inquiry[T], desk: Desk) -> T:
        """Answer in a fresh conversation, or raise `Unanswered`."""


class Unanswered(ReviewerError):
    def __init__(self, seat: str, name: str, fault: str, flag: str = "model") -> None:
        cause = f"The {seat} {name} gave no usable answer in {MOST_SLIPS} tries: {fault}"
        super().__init__(cause, f"Resume the run, or name another with --{seat}-{flag}")


@dataclass(frozen=True)
class ModelRespondent:
    model: Model

    @property
    def room(self) -> int:
        """Give half of the conversation. The rest is for what the model reads and runs."""
        return min(asking.room(self.model, asking.reply_limit(self.model)), MOST_TOKENS) // 2

    @property
    def pictures_at_once(self) -> int:
        fit = max(1, min(MOST_PICTURES, self.room // _PICTURE_TOKENS))
        return fit if self.model.abilities.vision else 0

    def answer(self, inquiry: Inquiry[T], desk: Desk) -> T:
        # Only a model needs the tool loop: an outside agent brings its own.
        from arena.agents.judging.answering import Answering
        from arena.agents.toolloop.session import Stalled

        session = Answering(self.model, desk, inquiry.permissions, inquiry.parse)
        tools = (*session.box.tools, Tool("report", prompts.REPORT, inquiry.schema))
        images = images_of(shown := inquiry.pictures[: self.pictures_at_once])
        role, rules, text = inquiry.role, inquiry.rules, inquiry.text
        if shown:
            text += prompts.ATTACHED.format(names="; ".join(picture.name for picture in shown))
        try:
            return session.converse(role, rules, text, tools, images=images, seed=inquiry.round)
        except Stalled as stall:
            raise Unanswered(inquiry.seat, self.model.spec, str(stall)) from None


def images_of(pictures: tuple[Artifact, ...]) -> tuple[Image, ...]:
    try:
        return tuple(
            Image(p.media_type, Path(p.path).read_bytes()) for p in pictures[:MOST_PICTURES]
        )
    except OSError as error:
        cause = f"The screenshot {error.filename} cannot be read: {error.strerror}"
        raise ReviewerError(cause, "Run the task again to take a new one") from None
