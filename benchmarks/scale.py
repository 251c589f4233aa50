"""Arena's own time on large projects and long journals. It exits 1 if a target is missed.

    make bench-scale ARGS="--keep DIR"

docs/scale.md gives the method.
"""

import argparse
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from arena.core.events import Began
from arena.core.record import Event
from arena.core.task import Task
from arena.engine.context import Watch
from arena.engine.execution import execute
from arena.engine.intake import Intake
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState
from arena.settings import Home
from benchmarks.scale_data import fill_journal, fill_project, kept
from tests.conftest import clear_providers
from tests.support.cast import FIX, NO_FINDINGS, QUICK, seat, via, writing
from tests.support.project import FIXED, TASK, Repo
from tests.support.scripted import Scripted, call

# For a round at 20,000 files.
ROUND_SECONDS = 1.0
TARGET_FILES = 20_000
# What "flat" allows for noise.
FLAT = 1.2
READERS = (("list",), ("show", "last"))
_STEPS = (
    call("search", text="median"),
    call("read", path="stats.py"),
    call("write", path="stats.py", content=FIXED),
    call("run", command=QUICK),
    "Done.",
)


class Cost(NamedTuple):
    """Seconds. Processor time includes that of the processes which were waited for."""

    wall: float
    processor: float

    @classmethod
    def now(cls) -> "Cost":
        usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
        return cls(time.perf_counter(), sum(u.ru_utime + u.ru_stime for u in usages))

    def less(self, other: "Cost") -> "Cost":
        return Cost(self.wall - other.wall, self.processor - other.processor)

    def over(self, other: "Cost") -> "Cost":
        return Cost(self.wall / other.wall, self.processor / other.processor)


def timed(work: Callable[[], object]) -> Cost:
    began = Cost.now()
    work()
    return Cost.now().less(began)


def median(costs: Sequence[Cost]) -> Cost:
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def show(label: str, cost: Cost, unit: str = "s", most: float | None = None) -> bool:
    """Print one line, and say whether both times meet its target."""
    is_met = most is None or max(cost) <= most
    target = "" if most is None else f"   at most {most:g}: {'met' if is_met else 'MISSED'}"
    print(f"  {label:<44}{cost.wall:>7.2f} {unit}{cost.processor:>9.2f} {unit}{target}", flush=True)
    return is_met


def heading(title: str) -> None:
    print(f"\n{title:<46}{'wall':>9}{'processor':>11}", flush=True)


def script(body: dict[str, Any]) -> object:
    if seat(body) == "reviewer":
        return {"findings": []}
    if not body.get("tools"):
        return f"```python\n{FIXED}```"
    return _STEPS[sum(message["role"] == "tool" for message in body["messages"])]


def one_run(repo: Repo, flags: dict[str, Any]) -> dict[str, Cost]:
    """An approved run of one round, before and after its solver is called."""
    # An edit of the user's, so that no baseline comes from the cache.
    repo.write({"notes.txt": str(time.time_ns())})
    marks = [Cost.now()]

    def mark(event: Event, _: RunState) -> None:
        if event.kind == Began.EVENT and event.read(Began).step == "solve":
            marks.append(Cost.now())

    with RunStore.open(repo.path, create=True) as run_store:
        run = Intake(run_store, {"checks": (QUICK,), **flags}).run(Task.of(TASK))
        result = execute(run_store, run, watch=Watch(on_event=mark))
    if (result.status, result.proof, result.rounds) != ("approved", "fixed", 1):
        raise SystemExit(f"The run did not go as scripted: {result.message}")
    began, solving = marks
    return {"start": solving.less(began), "round": Cost.now().less(solving)}


def first_run(repo: Repo, flags: dict[str, Any]) -> Cost:
    """With no store and no checkouts. What it wrote settles before later runs are timed."""
    for folder in (repo.path / ".arena", Home.find().checkouts):
        shutil.rmtree(folder, ignore_errors=True)
    cost = timed(partial(one_run, repo, flags))
    subprocess.run(["sync", "--file-system", repo.path], check=True)
    return cost


def measure_project(
    repo: Repo, solvers: dict[str, dict[str, Any]], repeats: int
) -> dict[str, Cost]:
    costs = {"first run, whole": first_run(repo, solvers["command"])}
    for name, flags in solvers.items():
        runs = [one_run(repo, flags) for _ in range(repeats)]
        if name == "command":
            costs["later run: snapshot and baseline"] = median([run["start"] for run in runs])
        costs[f"round: {name}"] = median([run["round"] for run in runs])
    return costs


def projects(folder: Path, sizes: Sequence[int], repeats: int) -> Iterator[bool]:
    tables = {}
    with Scripted(script) as server:
        solvers = {
            "command": {"solver_cmd": writing(FIX), "reviewer_cmd": NO_FINDINGS},
            "built-in, tools": {**via(server), "tool_calls": True},
            "built-in, small": {**via(server), "tool_calls": False, "small": True},
        }
        # Imports belong to no project's size, and would flatter the growth from the first.
        for flags in solvers.values():
            one_run(kept(folder / "files-10", partial(fill_project, count=10)), flags)
        for size in sizes:
            repo = kept(folder / f"files-{size}", partial(fill_project, count=size))
            tables[size] = measure_project(repo, solvers, repeats)
            heading(f"{size:,} files")
            for label, cost in tables[size].items():
                is_bound = label.startswith("round: ") and size <= TARGET_FILES
                yield show(label, cost, most=ROUND_SECONDS if is_bound else None)
    for size in sizes[1:]:
        heading(f"{size:,} files against {sizes[0]:,}")
        for label, cost in tables[size].items():
            most = None if label.startswith("first") else size / sizes[0]
            yield show(label, cost.over(tables[sizes[0]][label]), "×", most)


def command(repo: Repo, *words: str) -> Cost:
    began = Cost.now()
    if (done := repo.arena(*words)).status:
        raise SystemExit(f"arena {words[0]} failed: {done.err}")
    return Cost.now().less(began)


def journals(folder: Path, sizes: Sequence[int], repeats: int) -> Iterator[bool]:
    repos = {n: kept(folder / f"runs-{n}", partial(fill_journal, count=n)) for n in sizes}
    for words in READERS:
        # In turn, so that a busy moment falls on all sizes alike.
        turns = [[command(repo, *words) for repo in repos.values()] for _ in range(2 * repeats + 1)]
        costs = dict(zip(sizes, map(median, zip(*turns, strict=True)), strict=True))
        heading(f"arena {' '.join(words)}")
        for size, cost in costs.items():
            show(f"{size:,} runs", cost)
        for size in sizes[1:]:
            yield show(
                f"{size:,} against {sizes[0]:,}", costs[size].over(costs[sizes[0]]), "×", FLAT
            )


@contextmanager
def bench_folder(keep: Path | None) -> Iterator[Path]:
    """With an Arena home of its own, whose key has signed the journals that are kept there."""
    clear_providers()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (keep or Path(scratch)).resolve()
        os.environ["ARENA_HOME"] = str(folder / "home")
        os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        yield folder


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, nargs="*", default=[20_000, 200_000])
    parser.add_argument("--runs", type=int, nargs="*", default=[1_000, 100_000])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="a folder for the projects and journals")
    options = parser.parse_args()
    with bench_folder(options.keep) as folder:
        met = []
        for measure, sizes in ((projects, options.files), (journals, options.runs)):
            met += measure(folder, sorted(sizes), options.repeats) if sizes else ()
    print(f"\n{met.count(False)} target(s) missed." if False in met else "\nNo target was missed.")
    return int(False in met)


if __name__ == "__main__":
    sys.exit(main())
