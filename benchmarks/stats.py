"""`arena stats` and `arena list` over many runs, beside the same commands over one.

python -m benchmarks.stats [RUNS]
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from arena.engine.archive import Archive
from arena.journal import summary
from arena.journal.database import Execute
from tests.conftest import clear_providers
from tests.support.cast import QUICK, company, project
from tests.support.project import TASK, Repo
from tests.support.scripted import Scripted


def seconds(repo: Repo, *words: str) -> float:
    times = []
    for _ in range(5):
        began = time.monotonic()
        assert repo.arena(*words).status == 0
        times.append(time.monotonic() - began)
    return sorted(times)[2]


def multiply(repo: Repo, count: int) -> None:
    """Copies of one real run's summary row, which is all that these commands read."""
    with Archive.open(repo.path) as archive:
        [row] = archive.journal.summaries()

        def fill(execute: Execute) -> None:
            for number in range(1, count):
                kind = ("code", "writing", "design")[number % 3]
                copy = replace(row, run=f"{number:012x}", started=row.started - number, kind=kind)
                summary.store(execute, copy)

        archive.journal.database.transaction(fill)


def main(count: int) -> None:
    clear_providers()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ARENA_HOME"] = f"{scratch}/home"
        repo = project(Repo(Path(scratch, "project")))
        with Scripted(company()) as server:
            repo.arena("run", TASK, "--check", QUICK, *server.flags)
        commands = (("stats",), ("list",), ("show", "last"))
        few = [seconds(repo, *words) for words in commands]
        multiply(repo, count)
        assert repo.arena("stats", "--json").json["runs"] == count
        for words, one in zip(commands, few, strict=True):
            many = seconds(repo, *words)
            print(f"{words[0]}: {many:.2f} s over {count:,} runs, {many / one:.1f} times one run's")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
