"""Reopening a rejected run, with its lesson in force."""

from collections.abc import Callable

from arena.engine.archive import Archive
from arena.engine.intake import Intake
from arena.engine.teachings import shared_files
from arena.journal.story import Story


def redo(archive: Archive, run: str, warn: Callable[[str], None]) -> str:
    """Record a new run with the old one's task and settings, and give its id."""
    story = Story(archive.log(run).events)
    verdict, refusal = story.concluded, story.judgements[-1].reason
    assert verdict
    flags = {**story.settings, "tier": "complex" if story.tier == "complex" else "medium"}
    intake = Intake(archive, flags, warn=warn)
    if story.started.command == "verify":
        return intake.verify(story.task, verdict.base)
    base, start = intake.snapshot(), None
    # Work that was applied is in the user's files already. Other work is picked up where it was.
    if not story.applied and verdict.tree != verdict.base:
        store = archive.store(story)
        base, start = (shared_files(store, t, False, {}) for t in (verdict.base, verdict.tree))
    return intake.run(story.task, base=base, start=start, parent=story.run, refusal=refusal)
