"""Uses a coding agent as solver or reviewer, with a fresh conversation for each turn."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar, cast

from arena.agents import asking
from arena.agents.external.command import (
    AgentDesk,
    at_hand,
    attempt_from,
    instructions,
    with_obstacles,
)
from arena.agents.judging import prompts
from arena.agents.judging.inquiry import Inquiry, Unanswered
from arena.core.budget import Usage
from arena.core.errors import ProviderError, ReviewerError
from arena.core.protocols import Attempt, Brief, Desk
from arena.core.text import one_line

T = TypeVar("T")

_ROOM = 60_000
_TO_READ = (
    "The changed project is in {folder}, a throwaway copy. Read and run what you need there. Its "
    "git HEAD is the base: `git archive HEAD | tar -xC DIR` gives you that to run. "
    "End with the JSON."
)
_TO_EDIT = "The project is in {folder}. Write your files there, and end with the JSON."
_TRY_ALONE = (
    "Check that it works by itself (sign-in, quota, network). If it does, give it what it lacks "
    "with `agent_env`, `agent_read` or `agent_write`"
)
# An agent opens screenshots one by one, so it takes many more than a model.
_MOST_FILES = 100
_PICTURES = "Screenshots of it, to look at: {paths}"


@dataclass
class Turn:
    """Holds what is known of one conversation. It is filled in as the agent reports."""

    said: str = ""
    usage: Usage = field(default_factory=lambda: Usage(calls=1, cost=None))
    # It stopped at a limit of its own, with its work so far in the files.
    cut_off: bool = False
    failure: str = ""
    # The actions that the program's permissions refused.
    denied: list[str] = field(default_factory=list)
    # The setting that would allow what Arena's confinement refused.
    remedy: str = ""


@dataclass(frozen=True)
class Question:
    text: str
    round: int


class Program(Protocol):
    @property
    def name(self) -> str: ...

    def prepare(self, desk: AgentDesk) -> None:
        """Raise, before anything is spent, if it cannot work here."""

    def converse(self, question: Question, desk: AgentDesk, turn: Turn) -> None:
        """Start the agent anew, and fill in `turn` until it ends."""


class AgentSolver:
    def __init__(self, program: Program) -> None:
        self._program = program

    def solve(self, brief: Brief, desk: Desk) -> Attempt:
        place = cast(AgentDesk, desk)
        self._program.prepare(place)
        with _metered_turn(desk) as turn:
            question = Question(instructions(brief), brief.round)
            self._program.converse(question, place, turn)
        if turn.failure:
            raise ProviderError(
                f"The solver {self._program.name} failed: {one_line(turn.failure, 400)}",
                f"{turn.remedy or _TRY_ALONE}, then resume",
            )
        attempt = replace(attempt_from(turn.said), cut_off=turn.cut_off)
        denied = one_line(", ".join(turn.denied), 200)
        denied = denied and f"Its own permissions denied {denied}"
        return with_obstacles(attempt, brief, desk, turn.remedy, denied)


@dataclass(frozen=True)
class AgentRespondent:
    """Asks an agent what a model in its seat would be asked. The agent brings its own tools."""

    program: Program

    @property
    def room(self) -> int:
        return _ROOM

    @property
    def pictures_at_once(self) -> int:
        return _MOST_FILES

    def answer(self, inquiry: Inquiry[T], desk: Desk) -> T:
        place, name, fault = cast(AgentDesk, desk), self.program.name, ""
        self.program.prepare(place)
        where = _TO_EDIT if "edit" in inquiry.permissions else _TO_READ
        parts = [
            inquiry.role,
            inquiry.rules,
            inquiry.text,
            where.format(folder=place.checkout.inside),
        ]
        if pictures := at_hand(inquiry.pictures, place):
            parts.append(_PICTURES.format(paths=", ".join(picture.path for picture in pictures)))
        for _ in range(asking.MOST_SLIPS):
            text = asking.paragraphs(*parts) + (prompts.AGAIN.format(fault=fault) if fault else "")
            with _metered_turn(desk) as turn:
                self.program.converse(Question(text + "\n", inquiry.round), place, turn)
            if turn.failure:
                raise ReviewerError(
                    f"The {inquiry.seat} {name} failed: {one_line(turn.failure, 400)}",
                    f"{turn.remedy or _TRY_ALONE}, then resume; or name another {inquiry.seat}",
                )
            try:
                if turn.cut_off:
                    raise ValueError("it ran into the length limit")
                return inquiry.parse(turn.said)
            except ValueError as error:
                fault = str(error)
        raise Unanswered(inquiry.seat, name, fault, flag="agent")


@contextlib.contextmanager
def _metered_turn(desk: Desk) -> Iterator[Turn]:
    """Yield a turn and record its usage, even if it fails or is cancelled."""
    turn = Turn()
    try:
        yield turn
    finally:
        desk.spend(turn.usage)
