"""Frozen records to and from JSON values."""

from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def dump(record: object) -> Any:
    return msgspec.to_builtins(record)


def load(data: object, shape: type[T]) -> T:
    """Unknown fields are passed over and absent ones take defaults, so records can grow."""
    return msgspec.convert(data, shape)
