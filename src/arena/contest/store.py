"""Reads and extends a contest's chain in the journal."""

from collections.abc import Callable, Sequence

from arena.contest.state import State
from arena.core.record import Event, R
from arena.journal.journal import Journal

CHAIN = "contest"


class Contest:
    """Follows the chain for one thread. Other threads and processes each make their own."""

    def __init__(self, journal: Journal) -> None:
        self._log = journal.log(CHAIN)
        self._state = State()
        for event in self._log.events:
            self._state.take(event)
        self._log.listeners.append(self._state.take)

    @property
    def events(self) -> Sequence[Event]:
        return self._log.events

    def read(self) -> State:
        """Return the live state, with what other writers have added. Do not change it."""
        self._log.refresh()
        return self._state

    def record(self, choose: Callable[[State], R | None]) -> R | None:
        """Append what `choose` makes of the state, in one step. It may be asked several times."""
        return self._log.append_after(lambda _: choose(self._state))
