"""Keeps a long benchmark's results as lines of JSON, written as they come, so that it resumes."""

import json
import os
import re
from dataclasses import asdict
from pathlib import Path


def usual_file(name: str) -> Path:
    return Path(__file__).parent / "results" / re.sub(r"[^\w.-]+", "-", name)


def read(file: Path) -> list[dict]:
    """A last line that a kill cut short is passed over."""
    return list(map(json.loads, file.read_text().split("\n")[:-1])) if file.exists() else []


def append(file: Path, row: object) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists():
        os.truncate(file, file.read_bytes().rfind(b"\n") + 1)
    with file.open("a") as stream:
        stream.write(json.dumps(asdict(row)) + "\n")
