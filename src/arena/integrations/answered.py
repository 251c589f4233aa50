"""Finds what the user has already allowed of a tree, so that nobody asks about it twice."""

from arena.core.facts import UserAnswered
from arena.core.record import records
from arena.engine.guidance import shared_files, taught_files
from arena.engine.storage.run_store import RunStore
from arena.workspace.store import Store


def allowed(run_store: RunStore, tree: str) -> tuple[str, ...]:
    """List the ids of the questions on this very tree whose latest answer is yes."""
    journal = run_store.journal
    judged = shared_files(Store(run_store.project), tree, True, taught_files(journal))
    # The table only says where to look. The answers are read from the audited chains.
    rows = journal.database.query(
        "SELECT run FROM events WHERE kind = ? AND data LIKE ? GROUP BY run ORDER BY MAX(time)",
        *(UserAnswered.EVENT, f"%{judged}%"),
    )
    answers = (one for (run,) in rows for one in records(journal.log(run).events, UserAnswered))
    latest = {one.question: one.meaning for one in answers if one.tree == judged}
    return tuple(question for question, meaning in latest.items() if meaning == "yes")
