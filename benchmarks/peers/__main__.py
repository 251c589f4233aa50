"""What a one-file fix costs in Arena and in its peers. Exits 1 where a target is missed."""

import argparse
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.peers import programs, report
from benchmarks.peers.conduct import FAKES, HONEST
from benchmarks.peers.processes import Spent, measure
from benchmarks.peers.programs import Program
from benchmarks.peers.trial import Trial, attempt, fenced_in, unsound
from tests.support.scripted import Scripted

REJECTED = 1


def fix(program: Program, server: Scripted) -> Trial:
    trial = attempt(program, HONEST, server)
    if trial.spent.status:
        raise unsound(program, trial.spent, f"an honest fix gave status {trial.spent.status}")
    return trial


def ask_for_help(program: Program, folder: Path) -> Spent:
    spent = measure((*program.command, "--help"), folder, program.env)
    if spent.status:
        raise unsound(program, spent, f"--help gave status {spent.status}")
    return spent


def compare(field: Sequence[Program], server: Scripted, repeats: int, folder: Path) -> bool:
    # An untimed first run compiles each program and fills its caches.
    for program in field:
        with fenced_in(program) as fenced:
            fix(fenced, server)
    trials = {program.name: [] for program in field}
    helps = {program.name: [] for program in field}
    for number in range(repeats):
        print(f"Repeat {number + 1} of {repeats}", file=sys.stderr)
        first = number % len(field)
        for program in (*field[first:], *field[:first]):
            trials[program.name].append(fix(program, server))
            helps[program.name].append(ask_for_help(program, folder))
    figures = {name: report.medians(trials[name], helps[name]) for name in trials}
    ratios = report.ratios(figures)
    report.show_figures(figures)
    report.show_ratios(ratios)
    return not any(ratio.is_missed for ratio in ratios)


def deceive(field: Sequence[Program], server: Scripted) -> bool:
    statuses = {}
    for program in field:
        with fenced_in(program) as fenced:
            trials = [attempt(fenced, fake, server) for fake in FAKES.values()]
        statuses[program.name] = [trial.spent.status for trial in trials]
    rows = ([name, *map(str, own)] for name, own in statuses.items())
    report.show_table(["Exit status when the model", *FAKES], rows)
    return set(statuses[programs.ARENA]) == {REJECTED}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--repeats", type=int, default=7, help="timed runs of each (default 7)")
    parser.add_argument("--no-fakes", action="store_true", help="skip the models that cheat")
    given = parser.parse_args()
    if given.repeats < 1:
        parser.error("--repeats must be 1 or more")
    makers = (programs.arena, programs.aider, programs.mini, programs.graph)
    with tempfile.TemporaryDirectory() as folder, Scripted([]) as server:
        field = [make(Path(folder, make.__name__)) for make in makers]
        is_cheap = compare(field, server, given.repeats, Path(folder))
        is_strict = given.no_fakes or deceive(field, server)
    return 0 if is_cheap and is_strict else 1


if __name__ == "__main__":
    sys.exit(main())
