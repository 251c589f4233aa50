"""Runs several parts of a run at once."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

from arena.core.errors import Cancelled

T = TypeVar("T")


def side_by_side(parts: Sequence[Callable[[], T]], stop: Callable[[], None]) -> list[T]:
    """Give the results in order. If one fails the rest still finish, so a resume keeps them."""
    if len(parts) < 2:
        return [part() for part in parts]
    with ThreadPoolExecutor(len(parts), "arena-part") as pool:
        try:
            futures = [pool.submit(part) for part in parts]
            wait(futures)
        except BaseException:
            stop()
            raise
    for future in futures:
        if (error := future.exception()) and not isinstance(error, Cancelled):
            raise error
    return [future.result() for future in futures]
