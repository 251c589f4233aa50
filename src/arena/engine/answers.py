"""Records the user's answers to the questions that a run is waiting on."""

import os

from arena.core.errors import UsageError
from arena.core.events import Stopped
from arena.core.facts import UserAnswered
from arena.core.record import latest, records
from arena.core.text import printable
from arena.engine.agents import Objects
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState


def record_answer(
    run_store: RunStore,
    name: str,
    words: str,
    question: str | None = None,
    objects: Objects | None = None,
) -> str:
    """Sign the answer into the run's chain, and give the run's id. Resuming the run acts on it."""
    if "ARENA_ROUND" in os.environ:
        raise UsageError("An agent cannot answer for the user", "Ask the user to answer")
    if not printable(words).strip():
        raise UsageError("The answer is empty", "Say yes, no, or what is to be done")
    run = run_store.journal.find(name)
    with run_store.owning(run):
        log = run_store.log(run)
        state, asked = RunState(log.events), latest(log.events, Stopped)
        (objects or Objects()).require_all_of(state)
        result = state.result
        if not (result and result.questions and asked):
            raise UsageError(f"Run {run} is not waiting for an answer", f"See `arena show {run}`")
        place = (asked.scope, asked.round)
        done = {
            a.question for a in records(log.events, UserAnswered) if (a.scope, a.round) == place
        }
        waiting = [one for one in result.questions if one.id not in done]
        chosen = [one for one in waiting if (question or one.id).strip().upper() == one.id.upper()]
        if question and not chosen:
            ids = ", ".join(one.id for one in waiting)
            remedy = f"Choose from {ids}" if ids else f"Go on with `arena resume {run}`"
            raise UsageError(f"Run {run} has no open question {question}", remedy)
        if not chosen:
            raise UsageError(f"Run {run} has its answers", f"Go on with `arena resume {run}`")
        for one in chosen:
            answered = UserAnswered(
                scope=asked.scope,
                round=asked.round,
                tree=asked.tree,
                question=one.id,
                text=one.text,
                words=words.strip(),
            )
            log.append(answered)
    return run
