"""The labelled tasks in data/, all model-written and model-labelled.

A line `## TIER KIND [TRAP] [edits|either]` labels the lines under it, one task a line, with
`\\n` for a line break. `edits`: the task must change the project's files. `either`: a reply or a
file would do, so it teaches nothing about edits.
"""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from arena.core.task import KINDS
from arena.engine.routing.classifier.model import TIERS

DATA = Path(__file__).with_name("data")
TRAPS = ("short", "long", "keyword", "paste")


@dataclass(frozen=True)
class Example:
    text: str
    tier: str
    kind: str
    trap: str | None = None
    edits: bool | None = None

    @property
    def lot(self) -> int:
        """A number fixed by the text, so that adding tasks moves none between folds."""
        return hashlib.sha256(self.text.encode()).digest()[0]


def training_set() -> list[Example]:
    """The test sets lie apart, in benchmarks/data. Tune by the folds, never by those."""
    return [e for path in sorted(DATA.glob("*.txt")) for e in parse(path.read_text("utf-8"))]


def parse(text: str) -> Iterator[Example]:
    labels: list[str] = []
    for line in filter(str.strip, text.split("\n")):
        if line.startswith("## "):
            labels = line.split()[1:]
        else:
            yield _example(line.replace("\\n", "\n"), labels)


def _example(text: str, labels: list[str]) -> Example:
    known = len(labels) >= 2 and labels[0] in TIERS and labels[1] in KINDS
    if not known or not set(labels[2:]) <= {*TRAPS, "edits", "either"}:
        raise ValueError(
            f"{text!r} is under {labels}; head it `## TIER KIND [TRAP] [edits|either]`"
        )
    trap = next((label for label in labels if label in TRAPS), None)
    edits = None if "either" in labels else "edits" in labels
    return Example(text, labels[0], labels[1], trap, edits)


def read_jsonl(path: Path) -> list[Example]:
    """Another set: a JSON object a line, with `task`, `tier`, `kind` and perhaps `trap`."""
    rows = map(json.loads, filter(str.strip, path.read_text("utf-8-sig").split("\n")))
    return [Example(row["task"], row["tier"], row["kind"], row.get("trap")) for row in rows]
