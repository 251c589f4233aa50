"""Takes the user's answer to a run's question, and sets the run going again."""

import subprocess
import sys
import threading
from dataclasses import dataclass

from fastapi import APIRouter

from arena.core.text import printable
from arena.engine.answers import record_answer
from arena.engine.storage.run_store import RunStore
from arena.web import runs
from arena.web.context import Opened, RunId
from arena.web.problems import Refusal

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True)
class Answer:
    words: str
    question: str
    # The tree that the page showed. The run may have gone on to another since.
    tree: str


@router.post("/runs/{run}/answer", status_code=204)
def answer(run_store: Opened, found: RunId, given: Answer) -> None:
    if not printable(given.words).strip():
        raise Refusal(400, "board.answer_is_empty")
    state, events = runs.audited_state(run_store, found)
    waiting = [question.id for question in runs.open_questions(state, events)]
    if given.question not in waiting or given.tree != state.tree:
        raise Refusal(409, "board.question_is_gone")
    record_answer(run_store, found, given.words, given.question)
    if waiting == [given.question]:
        _resume(run_store, found)


def _resume(run_store: RunStore, run: str) -> None:
    """Resume in a process of its own, which outlives the board. The journal records how it ends."""
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "arena", "resume", run],
        cwd=run_store.project.root,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    threading.Thread(target=process.wait, daemon=True).start()
