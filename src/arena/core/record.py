"""Defines an event of the journal, and reads typed records out of a list of events."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, TypeVar

from arena.core.codec import load


class Record(Protocol):
    EVENT: ClassVar[str]


R = TypeVar("R", bound=Record)


@dataclass(frozen=True)
class Event:
    """A record in its place in a run's chain. `key` names a step that must not be repeated."""

    run: str
    seq: int
    time: float
    kind: str
    key: str | None
    data: dict[str, Any]

    def read(self, shape: type[R]) -> R:
        return load(self.data, shape)


def records(events: Iterable[Event], shape: type[R]) -> list[R]:
    return [event.read(shape) for event in events if event.kind == shape.EVENT]


def latest(events: Iterable[Event], shape: type[R]) -> R | None:
    found = [event for event in events if event.kind == shape.EVENT]
    return found[-1].read(shape) if found else None
