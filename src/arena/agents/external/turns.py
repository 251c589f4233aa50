"""Uses a coding agent as solver or reviewer, with a fresh conversation for each turn."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, cast

from arena.agents.external.command import (
    AgentDesk,
    attempt_from,
    instructions,
    with_pictures_at_hand,
)
from arena.agents.reviewer import ModelReviewer
from arena.core.budget import Usage
from arena.core.chat import Abilities, Message, Reply, Request
from arena.core.errors import ProviderError, ReviewerError
from arena.core.finding import Finding
from arena.core.protocols import Attempt, Brief, Desk, Dossier
from arena.core.text import one_line

_CONTEXT_TOKENS = 128_000
_FILES = "The changed project is in {folder}. Read what you need there, and change nothing."
_PICTURES = "Screenshots of it, to look at: {paths}"


@dataclass
class Turn:
    """Holds what is known of one conversation. It is filled in as the agent reports."""

    said: str = ""
    usage: Usage = field(default_factory=lambda: Usage(calls=1, cost=None))
    # It stopped at a limit of its own, with its work so far in the files.
    cut_off: bool = False
    failure: str = ""


@dataclass(frozen=True)
class Question:
    text: str
    round: int
    # The visible checks, which a solver may run.
    checks: tuple[str, ...] = ()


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
        checks, place = tuple(run.command for run in brief.checks), cast(AgentDesk, desk)
        self._program.prepare(place)
        with _metered_turn(desk) as turn:
            question = Question(instructions(brief), brief.round, checks)
            self._program.converse(question, place, turn)
        if turn.failure:
            raise ProviderError(
                f"The solver {self._program.name} failed: {one_line(turn.failure, 400)}",
                "Check that it works by itself (sign-in, quota, network), then resume",
            )
        return replace(attempt_from(turn.said), cut_off=turn.cut_off)


class AgentReviewer:
    """Asks an agent for a review with the same rules, diff parts and retries as a model."""

    def __init__(self, program: Program) -> None:
        self._program = program

    def review(self, dossier: Dossier, desk: Desk) -> Sequence[Finding]:
        place = cast(AgentDesk, desk)
        self._program.prepare(place)
        dossier = with_pictures_at_hand(dossier, place)
        try:
            return ModelReviewer(_AsModel(self._program, place, dossier)).review(dossier, desk)
        except ReviewerError as error:
            remedy = "Check that it works by itself and resume, or name another --reviewer-agent"
            raise ReviewerError(error.cause, remedy) from None


@dataclass(frozen=True)
class _AsModel:
    program: Program
    desk: AgentDesk
    dossier: Dossier

    @property
    def spec(self) -> str:
        return self.program.name

    @property
    def abilities(self) -> Abilities:
        return Abilities(_CONTEXT_TOKENS, tools=True)

    def complete(self, request: Request) -> Reply:
        parts = [message.text for message in request.messages]
        parts.append(_FILES.format(folder=self.desk.checkout.inside))
        if pictures := self.dossier.pictures:
            parts.append(_PICTURES.format(paths=", ".join(picture.path for picture in pictures)))
        with _metered_turn(self.desk) as turn:
            question = Question("\n\n".join(parts) + "\n", self.dossier.round)
            self.program.converse(question, self.desk, turn)
        if turn.failure:
            raise ReviewerError(f"The reviewer {self.spec} failed: {one_line(turn.failure, 400)}")
        return Reply(Message("assistant", turn.said), turn.usage, turn.cut_off)


@contextlib.contextmanager
def _metered_turn(desk: Desk) -> Iterator[Turn]:
    """Yield a turn and record its usage, even if it fails or is cancelled."""
    turn = Turn()
    try:
        yield turn
    finally:
        desk.spend(turn.usage)
