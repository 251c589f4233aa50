"""Keeps one budget for the runs of a batch, whichever thread or machine works on them."""

from collections.abc import Callable

from arena.core.budget import Allowance
from arena.core.errors import CannotJudge
from arena.core.events import Replied, Spent
from arena.core.record import Event
from arena.engine.context import Watch
from arena.journal.database import Database
from arena.journal.views.run_state import RunState


class Exhausted(CannotJudge):
    """Stops a run without a verdict, so that it can go on with more budget."""


class SharedBudget:
    """Sums the runs' usage in the table `spending`, which a rerun rebuilds from the journal."""

    def __init__(self, database: Database, allowance: Allowance) -> None:
        self._database, self.allowance = database, allowance
        self._is_limited = allowance.tokens is not None or allowance.cost is not None

    def afford(self) -> None:
        if not self._is_limited:
            return
        most = self.allowance
        ((tokens, cost),) = self._database.query(
            "SELECT COALESCE(SUM(tokens), 0), COALESCE(SUM(cost), 0) FROM spending WHERE batch = ?",
            most.batch,
        )
        if most.tokens is not None and tokens >= most.tokens:
            raise Exhausted(
                f"The batch's limit of {most.tokens:,} tokens is reached",
                "Run it again with a higher --max-tokens",
            )
        if most.cost is not None and cost > 0 and cost >= most.cost:
            raise Exhausted(
                f"The batch's limit of ${most.cost:g} is reached",
                "Run it again with a higher --max-cost",
            )

    def note(self, state: RunState) -> None:
        if self._is_limited:
            self._database.query(
                "INSERT INTO spending (batch, run, tokens, cost) VALUES (?, ?, ?, ?) ON CONFLICT"
                " (batch, run) DO UPDATE SET tokens = excluded.tokens, cost = excluded.cost",
                *(self.allowance.batch, state.run, state.usage.counted_tokens, state.known_cost),
            )

    def watch(self, notify: Callable[[str], None]) -> Watch:
        """Make the callbacks that record one run's usage and stop it at the limit."""

        def on_event(event: Event, state: RunState) -> None:
            if event.kind in (Replied.EVENT, Spent.EVENT):
                self.note(state)

        return Watch(on_event=on_event, notify=notify, afford=self.afford)
