"""Retries failed calls, and limits how many calls one endpoint gets at once."""

import itertools
import random
import threading
import time
from collections import Counter
from collections.abc import Callable

from arena.core.budget import Usage
from arena.core.chat import Model, Reply, Request
from arena.core.errors import Cancelled, ProviderError
from arena.models.errors import CallFailed, Transient
from arena.system.waiting import holding, wait_for

# Seconds before the second try, the third, and so on.
BACK_OFF = (0.5, 1.0, 2.0, 4.0, 7.0)
LONGEST_WAIT = 60.0


class _Throttle:
    """Limits all calls to one endpoint."""

    def __init__(self, limit: int) -> None:
        self.places = threading.BoundedSemaphore(limit)
        self._opens = 0.0
        self._lock = threading.Lock()

    def close_for(self, seconds: float) -> None:
        with self._lock:
            self._opens = max(self._opens, time.monotonic() + seconds)

    def wait(self, cancel: threading.Event) -> None:
        while not cancel.wait(max(0.0, self._opens - time.monotonic())):
            if time.monotonic() >= self._opens:
                return
        raise Cancelled


_throttles: dict[tuple[str, int], _Throttle] = {}


def complete(
    model: Model,
    request: Request,
    *,
    before: Callable[[], None],
    on_retry: Callable[[str, float], None],
    cancel: threading.Event,
    on_waste: Callable[[Usage], None] = lambda _: None,
) -> Reply:
    """Call the model, with retries. The callbacks run on the caller's thread.

    `on_waste` hears of each try that failed, but that the provider may bill.
    """
    throttle = _throttle(model)
    alike: Counter[int] = Counter()
    for tried in itertools.count(1):
        with holding(throttle.places, cancel.is_set):
            throttle.wait(cancel)
            before()
            try:
                return wait_for(lambda: model.complete(request), cancelled=cancel.is_set)
            except CallFailed as failure:
                if failure.usage:
                    on_waste(failure.usage)
                if not isinstance(failure, Transient):
                    raise
                alike[failure.tries] += 1
                if alike[failure.tries] >= failure.tries or tried > len(BACK_OFF):
                    cause = f"{failure.cause.rstrip('.')} (tried {tried} times)"
                    raise ProviderError(cause, failure.remedy) from None
                cause, seconds = failure.cause, _pause(failure, tried)
                if failure.throttled:
                    throttle.close_for(seconds)
        on_retry(cause, seconds)
        if cancel.wait(seconds):
            break
    raise Cancelled


def _pause(failure: Transient, tried: int) -> float:
    if failure.retry_after is not None:
        return min(failure.retry_after, LONGEST_WAIT)
    # Calls that failed together should not all return together.
    return BACK_OFF[tried - 1] * random.uniform(0.75, 1.0)


def _throttle(model: Model) -> _Throttle:
    address, limit = getattr(model, "shares", (model.spec, 8))
    return _throttles.setdefault((address, limit), _Throttle(limit))
