"""Reopens a finished run, to try checks on its work and to put it before the trainer."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from arena.agents.asking import is_small
from arena.agents.external import outside
from arena.agents.external.turns import AgentRespondent
from arena.core.chat import Model
from arena.core.errors import ArenaError, UsageError
from arena.core.events import Concluded
from arena.engine.agents import Objects, Seat
from arena.engine.context import Run, Watch
from arena.engine.execution import open_run
from arena.engine.intake import allow_ordinary_words
from arena.engine.storage.run_store import RunStore
from arena.journal.log import Log
from arena.journal.masking import as_given
from arena.journal.views.run_state import RunState
from arena.models.registry import open_model
from arena.settings import Settings, restore
from arena.settings.project_rules import MODELS


def finished(run_store: RunStore, run: str) -> tuple[Log, Concluded]:
    log = run_store.log(run)
    if (verdict := RunState(log.events).concluded) is None:
        raise UsageError(f"Run {log.run} has no verdict yet", f"Run `arena resume {log.run}` first")
    return log, verdict


@dataclass(frozen=True)
class Trainer:
    """The model or agent that the user named to train with. With neither, the run's own does."""

    model: str | None = None
    base_url: str | None = None
    agent: str | None = None

    @property
    def is_named(self) -> bool:
        return bool(self.model or self.agent)


@contextlib.contextmanager
def reopened(
    run_store: RunStore, log: Log, trainer: Trainer, notify: Callable[[str], None]
) -> Iterator[Run]:
    with run_store.owning(log.run):
        state = _state(log)
        run_store.store(state)
        allow_ordinary_words(run_store, state.started)
        log.listeners.append(state.add)
        own, watch = restore(state.settings, {}, run_store.local), Watch(notify=notify)
        # Training has a clock of its own. Its tokens and cost count towards the run's.
        own = replace(own, max_time=own.max_time + state.seconds)
        opened = partial(open_run, run_store, log, state, objects=Objects(), watch=watch)
        try:
            past = opened(_without_seats(own) if trainer.is_named else own)
        except ArenaError as error:
            notify(state.task.say("training.not_asked", cause=error.cause))
            past = opened(_without_seats(own))
        if trainer.is_named:
            past.agents.referee = _seated(trainer, past)
        with past.limits.watching(run_store.cancel_file(log.run), watch.cancel):
            yield past


def _seated(trainer: Trainer, past: Run) -> Seat[Model | AgentRespondent]:
    """Seat a named trainer as the referee, which makes it the run's `adviser`."""
    if trainer.agent:
        try:
            named = outside.respondent(trainer.agent, past.settings, "trainer")
        except UsageError as error:
            raise UsageError(error.cause, "Name an agent as for `arena run --agent`") from None
        return Seat(named.name, named.agent, named.command)
    assert trainer.model
    settings = replace(past.settings, referee_model=trainer.model, base_url=trainer.base_url)
    model = open_model(trainer.model, settings, past.home, past.notify, seat="referee")
    if is_small(model):
        cause = f"{model.spec} is too small a model to write a rule"
        raise UsageError(cause, "Name a larger one with --trainer-model, or none")
    return Seat(model.spec, model)


def _state(log: Log) -> RunState:
    """Fold the run with its secrets put back, for commands. None of it may be stored or sent."""
    try:
        return RunState(as_given(log.events))
    except UsageError:
        return RunState(log.events)


def _without_seats(settings: Settings) -> Settings:
    seats: dict[str, Any] = dict.fromkeys((*MODELS, "agent", "reviewer_agent", "reviewer_cmd"))
    return replace(settings, **seats, base_url=None, tester=False)
