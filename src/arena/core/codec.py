"""Converts frozen records to and from JSON values."""

import dataclasses
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


def dump(record: object) -> Any:
    """Dump every field. msgspec alone would leave out those that `load` left at their defaults."""
    if record is None or isinstance(record, str | int | float):
        return record
    if dataclasses.is_dataclass(record):
        return {f.name: dump(getattr(record, f.name)) for f in dataclasses.fields(record)}
    if isinstance(record, dict):
        return {key: dump(value) for key, value in record.items()}
    if isinstance(record, list | tuple):
        return [dump(item) for item in record]
    return msgspec.to_builtins(record)


def load(data: object, shape: type[T]) -> T:
    """Unknown fields are passed over and absent ones take defaults, so records can grow."""
    return msgspec.convert(data, shape)
