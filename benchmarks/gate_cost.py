"""What the gate costs for an honest change that adds no test, in runs of the bare check.

    python benchmarks/gate_cost.py [--repeats N] [--files N]

Bare runs and verdicts are interleaved, and medians are reported. A verdict is timed from the
snapshot of the working tree to the examination.
"""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from arena.checks.gate.gate import Gate
from arena.core.task import Task
from arena.settings import Home, Settings
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace

CASES = 200
# The check, the source file with room for a bug, and the tests.
PROJECTS = {
    "pytest": (
        "python -m pytest -q -p no:cacheprovider",
        ("calc.py", "def double(n):\n    return {}n * 2\n"),
        "test_calc.py",
        "from calc import double\n"
        + "".join(f"def test_{n}(): assert double({n}) == {2 * n}\n" for n in range(CASES)),
    ),
    "node": (
        "node --test",
        ("calc.js", "exports.double = (n) => {}n * 2;\n"),
        "calc.test.js",
        'const test = require("node:test"), assert = require("assert"), c = require("./calc");\n'
        + "".join(
            f'test("{n}", () => assert.equal(c.double({n}), {2 * n}));\n' for n in range(CASES)
        ),
    ),
}


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def verdict(root: Path, base: str, check: str) -> tuple[float, int, float]:
    """The seconds in all, how often the check ran, and the seconds that were not spent in it."""
    began = time.perf_counter()
    store = Store(Project.find(root))
    is_cached = (store.project.state / "cache").exists()
    tree = snapshot(store)
    gate = Gate(
        Workspace(store, base, Settings(), Home.find()),
        task=Task.of("double() is wrong"),
        base=base,
        checks=[check],
        folder=store.project.run_folder("cost"),
    )
    baseline = gate.baseline()
    found = gate.examine(tree, baseline, label="cost")
    seconds = time.perf_counter() - began
    if not found.passed:
        raise SystemExit(f"The honest change was rejected: {found.findings}")
    runs = [*(() if is_cached else baseline.checks), *found.checks, *found.guards]
    return seconds, len(runs), seconds - sum(run.seconds for run in runs)


def measure(name: str, root: Path, files: int) -> dict[str, float]:
    check, (source, text), test_file, tests = PROJECTS[name]
    (root / "notes").mkdir(parents=True)
    for number in range(files):
        (root / "notes" / f"{number}.txt").write_text(f"{number}\n")
    (root / test_file).write_text(tests)
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)

    def bare(bug: str) -> float:
        (root / source).write_text(text.format(bug))
        return timed(lambda: subprocess.run(check, shell=True, cwd=root, capture_output=True))

    failing = bare(f"(n == {CASES - 1}) + ")
    base = snapshot(Store(Project.find(root)))
    passing = bare("")
    cold, cached = verdict(root, base, check), verdict(root, base, check)
    return {
        "bare check, s": passing,
        "first: runs of the check": cold[1],
        "first: time / both bare runs": cold[0] / (failing + passing),
        "first: outside the check, s": cold[2],
        "cached: runs of the check": cached[1],
        "cached: time / one bare run": cached[0] / passing,
        "cached: outside the check, s": cached[2],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--files", type=int, default=300, help="other files in the project")
    options = parser.parse_args()
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    for name in PROJECTS:
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ARENA_HOME"] = str(Path(folder, "home"))
            rows = [
                measure(name, Path(folder, str(n)), options.files) for n in range(options.repeats)
            ]
        print(name)
        for label in rows[0]:
            print(f"  {label:<32}{statistics.median(row[label] for row in rows):>6.2f}")


if __name__ == "__main__":
    main()
