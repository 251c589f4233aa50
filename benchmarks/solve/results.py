"""What each method made of each task."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks import saved


@dataclass(frozen=True)
class Row:
    task: str
    method: str
    # For each version in turn: its code, whether it passes the check, whether it is right.
    versions: list[str]
    passes: list[bool]
    right: list[bool]
    claimed: bool
    calls: int
    input_tokens: int
    output_tokens: int
    seconds: float
    processor_seconds: float
    note: str


def read(file: Path) -> dict[tuple[str, str], Row]:
    return {(row["task"], row["method"]): Row(**row) for row in saved.read(file)}
