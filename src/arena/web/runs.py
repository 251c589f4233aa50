"""Lists runs for the board, and reads the files of a run that it may serve."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from arena.core.events import Stopped
from arena.core.evidence import CheckRun
from arena.core.facts import UserAnswered
from arena.core.record import Event, latest, records
from arena.core.result import Question
from arena.engine.storage.run_store import PATCH, RECEIPT, RunStore
from arena.journal.log import Altered
from arena.journal.views.run_state import RunState
from arena.journal.views.summary import Summary, summarise

PNG = b"\x89PNG\r\n\x1a\n"


def listed(run_store: RunStore, limit: int, before: float | None = None) -> list[Summary]:
    """List runs from their audited chains, since the summary table could have been altered."""
    return [audited(run_store, row) for row in run_store.journal.summaries(limit, before)]


def audited(run_store: RunStore, row: Summary) -> Summary:
    # Asked first, or a run that ends meanwhile would seem to have been cut short.
    is_running = run_store.is_running(row.run)
    try:
        events = run_store.journal.log(row.run).events
    except Altered:
        events = []
    if not events:
        return replace(row, status="altered", reason="", proof="none")
    sound = summarise(events)
    return replace(sound, status="running") if is_running and not sound.reason else sound


def audited_state(run_store: RunStore, run: str) -> tuple[RunState, Sequence[Event]]:
    """Return a run's audited state, and its events. Raises `Altered`."""
    events = run_store.journal.log(run).events
    if not events:
        raise Altered(run_store.journal.audit(run) or "", "Do not rely on it")
    return RunState(events), events


def open_questions(state: RunState, events: Sequence[Event]) -> list[Question]:
    """List what the run is waiting to hear."""
    if not (state.result and (asked := latest(events, Stopped))):
        return []
    answers = records(events, UserAnswered)
    done = {one.question for one in answers if (one.scope, one.round) == (asked.scope, asked.round)}
    return [question for question in state.result.questions if question.id not in done]


def read_file(run_store: RunStore, state: RunState, path: str) -> bytes | None:
    """Read a file, but only one that the run's record names, inside the run's folder."""
    if path not in _named(state):
        return None
    folder = run_store.project.run_folder(state.run).resolve()
    if not (folder / path).exists():
        # This writes the patch and the receipt again, and fetches what a worker made.
        run_store.result(state.run)
    file = (folder / path).resolve()
    return file.read_bytes() if file.is_relative_to(folder) and file.is_file() else None


def _named(state: RunState) -> Iterator[str]:
    yield from (PATCH, RECEIPT)
    for check in _checks(state):
        yield from filter(None, [check.log])
        yield from (artifact.path for artifact in check.artifacts)


def _checks(state: RunState) -> Iterator[CheckRun]:
    yield from state.baseline.checks if state.baseline else ()
    for turn in state.rounds:
        yield from turn.examination.checks if turn.examination else ()
