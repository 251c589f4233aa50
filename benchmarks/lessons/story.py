"""An article is rejected with four characters and redone, and a later one repeats its fault."""

from pathlib import Path

from arena.engine.execution import execute
from arena.engine.storage.run_store import RunStore
from arena.feedback import lesson_files
from arena.feedback.redo import redo
from benchmarks.lessons.projects import CASES, Seats, arena, line, new_project, rejected, verified

STORY = CASES["story"]


def reject(folder: Path, seats: Seats) -> None:
    taught = rejected(new_project(folder / "story"), STORY, seats)
    print(f"story: {taught['reviewer']} learns: {taught['rule']}")


def rewrite(folder: Path, seats: Seats) -> None:
    """The first draft was scripted, so the redo's seats are filled as `arena resume` fills them."""
    flags = {"model": seats.writer, "reviewer_model": seats.reviewer, "base_url": seats.base_url}
    with RunStore.open(folder / "story") as run_store:
        result = execute(run_store, redo(run_store, "last", print), flags=flags)
    print(f"redo: {result.status} in {result.rounds} round(s), {result.usage.calls} calls")
    trainer = seats.flags("--trainer-model", seats.trainer)
    if result.status == "approved":
        arena(folder / "story", "accept", result.run, *trainer)
    with RunStore.open(folder / "story") as run_store:
        print(f"the rule is now: {lesson_files.listed(run_store)[0].rule}")


def go_on(folder: Path, seats: Seats) -> None:
    for name in ("repeat", "unrelated"):
        result = verified(folder / f"story-{name}", STORY[name], seats, folder / "story")
        print(line(f"story, {name}", result))
