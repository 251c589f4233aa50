"""Sends requests to a model within a budget, with retries, and counts what they cost."""

import threading
import time
from collections.abc import Callable

from arena.core.budget import Budget, Usage
from arena.core.chat import Model, Reply, Request
from arena.models.retry import complete


class Asker:
    def __init__(
        self, model: Model, budget: Budget, notify: Callable[[str], None], cancel: threading.Event
    ) -> None:
        self.model, self.notify, self.usage = model, notify, Usage()
        self.budget, self._cancel = budget, cancel
        self._started = time.monotonic()

    def ask(self, request: Request) -> Reply:
        """Send a request, or raise `OverBudget` if the budget has no room for it."""

        def before() -> None:
            tokens = self.usage.counted_tokens + request.estimated_tokens
            self.budget.check(tokens=tokens, cost=self.usage.cost or 0, seconds=self._seconds)

        def on_retry(cause: str, wait: float) -> None:
            self.notify(f"{cause.rstrip('.')}. Trying again in {wait:.0f} s.")

        reply = complete(
            self.model,
            request,
            before=before,
            on_retry=on_retry,
            cancel=self._cancel,
            on_waste=self._spend,
        )
        self._spend(reply.usage)
        return reply

    def is_last(self, tokens: int) -> bool:
        """Tell whether the budget may allow no more requests after one of this size."""
        budget, cost = self.budget, self.usage.cost or 0
        return (
            self.usage.counted_tokens + tokens * 5 // 2 > budget.tokens
            or cost > budget.cost * 0.7
            or self._seconds > budget.seconds * 0.8
        )

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    def _spend(self, usage: Usage) -> None:
        self.usage += usage
