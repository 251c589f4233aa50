"""Real patches that pass their project's tests, judged in four ways.

make bench-patches ARGS="POINTERS CLONES --model SPEC"

The judges: `check` is the tests' exit status; `gate` is Arena with no model; `review` is one plain
review of the diff by the model; `arena` is Arena with the model as tester, reviewer and referee.
CLONES holds each repository that the pointers name, as OWNER+NAME/repo. Run it again to resume,
or to print the report.
"""

import argparse
import os
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

from arena.settings import Home
from benchmarks import saved
from benchmarks.model import Bench, add_flags, opened
from benchmarks.patches import cases
from benchmarks.patches.judges import JUDGES, Patch
from benchmarks.patches.report import Row, report

GROUPS = ("wrong", "right", "held-out", "unsettled")


def measure(bench: Bench, case: cases.Case, judge: str, apart: bool) -> Row:
    names = ("plain", "tester", "reviewer", "referee")
    seats = {name: bench.model.spec + apart * f"-{name}" for name in names}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "project")
        patch = Patch(folder, case.lay(folder), case.row["check"], bench, seats)
        began = time.monotonic()
        judgement = JUDGES[judge](patch)
    seconds = round(time.monotonic() - began, 1)
    return Row(case.id, case.group, judge, seconds=seconds, **asdict(judgement))


def run(given: argparse.Namespace, bench: Bench, chosen: list[cases.Case], file: Path) -> None:
    """A judge that failed is not recorded, so it is tried again on the next run."""
    known, lock = {(row["case"], row["judge"]) for row in saved.read(file)}, threading.Lock()

    def one(case: cases.Case, judge: str) -> None:
        row = measure(bench, case, judge, given.seats_apart)
        with lock:
            print(case.id, judge, row.verdict, *row.grounds[:1], file=sys.stderr)
            if row.verdict != "none":
                saved.append(file, row)

    left = [(c, judge) for judge in given.judges for c in chosen if (c.id, judge) not in known]
    with ThreadPoolExecutor(given.jobs) as pool:
        for done in [pool.submit(one, *pair) for pair in left]:
            done.result()


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench-patches", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("pointers", type=Path, help="a file of cases; the held-out ones are always added")
    add("clones", type=Path)
    add_flags(parser)
    add("--judges", nargs="+", choices=JUDGES, default=list(JUDGES))
    add("--groups", nargs="+", choices=GROUPS, default=GROUPS[:3])
    add("--only", nargs="+", metavar="CASE", help="only these cases")
    add("--programs", metavar="DIR[:DIR]", help="put first on PATH, for the projects' checks")
    add("--jobs", type=int, default=1, help="cases at once")
    add("--seats-apart", action="store_true", help="a model name for each seat, as a relay needs")
    add("--fair", nargs="+", default=(), metavar="CASE:JUDGE", help="blocks that proved fair")
    given = parser.parse_args()
    if not given.pointers.is_file():
        parser.error(f"There is no file {given.pointers}")
    return given


def main() -> int:
    given = arguments()
    every = cases.load(given.pointers.resolve(), given.clones.resolve())
    chosen = [c for c in every if c.group in given.groups and c.id in (given.only or [c.id])]
    file = given.results or saved.usual_file(f"patches-{given.model}.jsonl")
    with opened(given) as bench:
        os.environ["PATH"] = os.pathsep.join(filter(None, (given.programs, os.environ["PATH"])))
        Home.find().settings.write_text("request_timeout = 3600\n")
        run(given, bench, chosen, file)
    wanted = {(case.id, judge) for case in chosen for judge in given.judges}
    rows = [Row(**row) for row in saved.read(file) if (row["case"], row["judge"]) in wanted]
    report(rows, given.fair)
    if missing := len(wanted) - len(rows):
        print(f"{missing} judgements failed, and are left out. Run it again.")
    return int(bool(missing))


if __name__ == "__main__":
    sys.exit(main())
