"""Four independent subtasks against a slow server: side by side, and one after another.

python -m benchmarks.subtasks
"""

import os
import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import arena
from arena.engine.storage.run_store import RunStore
from tests.conftest import clear_providers
from tests.support.cast import company, via
from tests.support.scripted import Answer, Scripted, text

LATENCY = 2.0
NAMES = "abcd"
TARGET = 0.4


def measure(folder: Path, chained: bool) -> tuple[float, float]:
    """Seconds for the subtasks with their merges, and for the whole run."""
    subtasks = [
        {"id": name, "goal": f"Write part-{name}.txt", "after": list(NAMES[:n][-1:] * chained)}
        for n, name in enumerate(NAMES)
    ]
    script = company(
        planner={"subtasks": subtasks},
        solver=lambda said: {re.findall(r"Write (part-\w\.txt)", said)[0]: "done\n"},
    )

    def slow(body: dict) -> Answer:
        answer = script(body)
        return replace(answer if isinstance(answer, Answer) else text(answer), delay=LATENCY)

    folder.mkdir()
    with Scripted(slow) as server:
        began = time.monotonic()
        result = arena.run("Write four parts.", path=folder, tier="complex", **via(server))
        whole = time.monotonic() - began
    assert result.status == "approved", result.message
    with RunStore.open(folder) as run_store:
        times = {event.kind: event.time for event in run_store.log("last").events}
    return times["merged"] - times["planned"], whole


def main() -> int:
    clear_providers()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ARENA_HOME"] = f"{scratch}/home"
        serial = measure(Path(scratch, "serial"), chained=True)
        parallel = measure(Path(scratch, "parallel"), chained=False)
    for label, one, all_ in zip(("subtasks", "whole run"), serial, parallel, strict=True):
        print(f"{label}: {all_:.1f} s side by side, {one:.1f} s in turn, ratio {all_ / one:.2f}")
    return int(parallel[0] / serial[0] >= TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
