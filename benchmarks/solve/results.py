"""One line of JSON for each task and method, written as it comes."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path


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


def usual_file(name: str) -> Path:
    return Path(__file__).parent.parent / "results" / re.sub(r"[^\w.-]+", "-", name)


def read(file: Path) -> dict[tuple[str, str], Row]:
    """A last line that a kill cut short is passed over."""
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    rows = (Row(**json.loads(line)) for line in lines)
    return {(row.task, row.method): row for row in rows}


def append(file: Path, row: Row) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        os.truncate(file, file.read_bytes().rfind(b"\n") + 1)
    with file.open("a") as stream:
        stream.write(json.dumps(asdict(row)) + "\n")
