"""What the tester adds to a run's wall time, against a server with equal latency in every seat.

python -m benchmarks.tester [SECONDS FOR EACH REPLY]
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import arena
from tests.conftest import clear_providers
from tests.support.cast import seat, via
from tests.support.project import CHECK, FIXED, TASK, Repo
from tests.support.scripted import Answer, Scripted, call, text

TARGET = 1.15
CASES = 6
TESTS = "from stats import median\n" + "".join(
    f"\n\ndef test_{n}():\n    assert median([0, {2 * n + 1}]) == {n}.5\n" for n in range(CASES)
)
ROWS = [
    {"text": f"Case {n}", "quote": "the mean", "command": f"{CHECK} test_blind.py::test_{n}"}
    for n in range(CASES)
]
LOOK = [call("search", text="median"), call("read", path="stats.py"), call("run", command=CHECK)]
MEND = [call("write", path="stats.py", content=FIXED), call("run", command=CHECK)]
WRITE_TESTS = call("write", path="test_blind.py", content=TESTS)
# The tester does all that the solver does, for its throwaway fix, and writes its tests as well.
STEPS = {
    "solver": [*LOOK, *MEND, text("Done.")],
    "tester": [*LOOK, WRITE_TESTS, *MEND, call("report", requirements=ROWS)],
    "reviewer": [*LOOK, call("report", findings=[])],
}


def measure(folder: Path, latency: float, tester: bool) -> float:
    def reply(body: dict) -> Answer:
        step = sum(message["role"] == "assistant" for message in body["messages"])
        return replace(STEPS[seat(body)][step], delay=latency)

    Repo(folder).with_median()
    with Scripted(reply) as server:
        began = time.monotonic()
        result = arena.run(TASK, path=folder, checks=[CHECK], **via(server) | {"tester": tester})
        seconds = time.monotonic() - began
    assert (result.status, len(result.requirements)) == ("approved", CASES * tester), result
    return seconds


def main(latency: float = 10.0) -> int:
    clear_providers()
    os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ARENA_HOME"] = f"{scratch}/home"
        without, tested = (measure(Path(scratch, str(on)), latency, on) for on in (False, True))
    print(f"{tested:.1f} s with the tester, {without:.1f} s without, ratio {tested / without:.2f}")
    return int(tested / without > TARGET)


if __name__ == "__main__":
    raise SystemExit(main(*map(float, sys.argv[1:])))
