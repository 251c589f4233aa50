"""Enforces a run's limits on tokens, money and time, and lets it be cancelled."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from arena.core.budget import Budget
from arena.core.errors import Cancelled
from arena.journal.views.run_state import RunState

_POLL = 0.1


class Limits:
    def __init__(self, budget: Budget, state: RunState, shared: Callable[[], None]) -> None:
        """`shared` raises `OverBudget` for a budget that several runs draw on."""
        self.cancel = threading.Event()
        self._budget, self._state, self._shared = budget, state, shared
        self._began = time.monotonic() - state.seconds
        self._paused_at: float | None = None
        self._parts: list[threading.Event] = []

    @property
    def seconds_left(self) -> float:
        return self._budget.seconds - ((self._paused_at or time.monotonic()) - self._began)

    @property
    def tokens_left(self) -> int:
        return self._budget.tokens - self._state.usage.counted_tokens

    def check(self, tokens: int = 0) -> None:
        """Raise unless there is room for a call that reads this many tokens."""
        self._budget.check(
            tokens=self._state.usage.counted_tokens + tokens,
            cost=self._state.known_cost,
            seconds=self._budget.seconds - self.seconds_left,
        )
        self._shared()
        if self.cancel.is_set():
            raise Cancelled

    def part(self) -> threading.Event:
        """Give an event that cancels one part of the run. Cancelling the run sets it too."""
        self._parts.append(event := threading.Event())
        if self.cancel.is_set():
            event.set()
        return event

    def stop(self) -> None:
        self.cancel.set()
        for event in list(self._parts):
            event.set()

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, as for a model's first download."""
        self._paused_at = began = time.monotonic()
        try:
            yield
        finally:
            self._began += time.monotonic() - began
            self._paused_at = None

    @contextlib.contextmanager
    def timed(self) -> Iterator[None]:
        """Report work that the time limit cancelled as over budget, not as interrupted."""
        try:
            yield
        except Cancelled:
            if self.seconds_left <= 0:
                self._budget.check(tokens=0, cost=0, seconds=self._budget.seconds)
            raise

    @contextlib.contextmanager
    def watching(self, request: Path, outer: threading.Event) -> Iterator[None]:
        """Stop the work when its time is up, the file `request` appears, or `outer` is set."""

        def watch() -> None:
            while not self.cancel.wait(_POLL):
                if self.seconds_left <= 0 or outer.is_set() or request.exists():
                    self.stop()

        threading.Thread(target=watch, name="arena-limits", daemon=True).start()
        try:
            yield
        finally:
            self.stop()
