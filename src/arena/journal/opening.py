"""Where a project's journal is."""

from pathlib import Path
from typing import Protocol

from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.settings import Home, Settings


class Place(Protocol):
    """What the journal needs of a project."""

    @property
    def state(self) -> Path: ...

    def prepare_state(self) -> None: ...

    def refuse_foreign_state(self) -> None: ...


def open_journal(project: Place, settings: Settings, home: Home, *, create: bool = True) -> Journal:
    """Unless `create`, a project with no journal reads as empty and stays untouched."""
    if create:
        project.prepare_state()
    else:
        project.refuse_foreign_state()
    return Journal.open(project.state / "journal.db", Keys(home.keys), create=create)
