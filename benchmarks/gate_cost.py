"""What `arena verify` costs for an honest fix that adds a test, in runs of the bare check.

    python -m benchmarks.gate_cost [--seconds S] [--repeats N] [RUNNER...]

The whole command is timed, start-up included, between two bare runs of the check. Each test works
for a fixed share of processor time, so that figure stays meaningful on a busy machine.
"""

import argparse
import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tests.conftest import clear_providers
from tests.support.project import Repo

FILES, CASES = 10, 20
PR_SET_CHILD_SUBREAPER = 36
# A test prints this, so the logs show how often the old tests ran.
MARK = "ran-an-old-test"


@dataclass(frozen=True)
class Sample:
    check: str
    source: tuple[str, str]
    # Templates: a test file's path, its first lines, and a test of a name, an input and a result.
    path: str
    head: str
    test: str


_PYTHON = "def double(n):\n    return n * 2 if n >= 0 else 0\n"
_WORK = (
    "import time\nimport unittest\n\nfrom calc import double\n\n\ndef work():\n"
    f"    print('{MARK}')\n    end = time.process_time() + SECONDS\n"
    "    while time.process_time() < end:\n        pass\n\n\n"
)
SAMPLES = {
    "pytest": Sample(
        "python -m pytest -q -s",
        ("calc.py", _PYTHON),
        "test_{}.py",
        _WORK,
        "def test_{0}():\n    work()\n    assert double({1}) == {2}\n\n\n",
    ),
    "unittest": Sample(
        "python -m unittest",
        ("calc.py", _PYTHON),
        "test_{}.py",
        _WORK + "class Double(unittest.TestCase):\n",
        "    def test_{0}(self):\n        work()\n        self.assertEqual(double({1}), {2})\n\n",
    ),
    "node": Sample(
        "node --test",
        ("calc.js", "exports.double = (n) => n >= 0 ? n * 2 : 0;\n"),
        "{}.test.js",
        'const test = require("node:test"), assert = require("assert");\n'
        'const { double } = require("./calc");\n'
        f'function work() {{\n  console.log("{MARK}");\n  const start = process.cpuUsage();\n'
        "  for (let used = 0; used < SECONDS * 1e6; ) {\n"
        "    const { user, system } = process.cpuUsage(start);\n"
        "    used = user + system;\n  }\n}\n",
        'test("{0}", () => {{ work(); assert.equal(double({1}), {2}); }});\n',
    ),
}


def timed(work: Callable[[], object]) -> tuple[float, float]:
    """Give the seconds that passed, and the processor time of the programs that it ran."""
    began, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    return time.perf_counter() - began, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used


def prepare(sample: Sample, root: Path, seconds: float) -> Repo:
    """Commit a green project, then mend a fault and add its test in the middle of the suite."""
    head = sample.head.replace("SECONDS", str(seconds / FILES / CASES))
    text = head + "".join(sample.test.format(n, n, 2 * n) for n in range(CASES))
    files = {sample.path.format(number): text for number in range(FILES)}
    source, buggy = sample.source
    repo = Repo(root)
    repo.commit({source: buggy, **files})
    fixed = buggy.replace(" if n >= 0 else 0", "").replace("n >= 0 ? n * 2 : 0", "n * 2")
    added = sample.test.format("negative", -4, -8)
    return repo.write({source: fixed, sample.path.format(FILES // 2): text + added})


def measure(sample: Sample, root: Path, seconds: float) -> dict[str, float]:
    repo = prepare(sample, root, seconds)
    bare = partial(
        subprocess.run, sample.check, shell=True, cwd=root, capture_output=True, check=True
    )
    bares, row = [timed(bare)], {}

    def verify() -> None:
        task = "double() must work for negative numbers"
        result = repo.arena("verify", "--task", task, "--check", sample.check, "--json").json
        if (result["status"], result["proof"]) != ("approved", "fixed"):
            raise SystemExit(f"The honest fix was not proven: {result}")

    verdicts = {"new baseline": timed(verify)}
    logs = "".join(log.read_text() for log in root.glob(".arena/runs/*/logs/*.log"))
    verdicts["cached baseline"] = timed(verify)
    bares.append(timed(bare))
    elapsed, processor = map(statistics.mean, zip(*bares, strict=True))
    for name, (passed, used) in verdicts.items():
        row |= {f"{name}: time": passed / elapsed, f"{name}: processor time": used / processor}
    runs = logs.count(MARK) / FILES / CASES
    return {"bare check, s": elapsed, **row, "new baseline: runs of each test": runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runners", nargs="*", metavar="RUNNER", help=", ".join(SAMPLES))
    parser.add_argument("--seconds", type=float, default=15, help="of work in all the tests")
    parser.add_argument("--repeats", type=int, default=1)
    options = parser.parse_args()
    clear_providers()
    # A sandbox's first process outlives its parent, and its time counts only if it is waited for.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    for name in options.runners or SAMPLES:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ARENA_HOME"] = str(Path(folder, "home"))
            roots = (Path(folder, str(number)) for number in range(options.repeats))
            rows = [measure(SAMPLES[name], root, options.seconds) for root in roots]
        print(name)
        for label in rows[0]:
            print(f"  {label:<36}{statistics.median(row[label] for row in rows):>6.2f}", flush=True)


if __name__ == "__main__":
    main()
