"""Can a fault that passes its visible examples be caught without refusing correct code?

python -m benchmarks.solve.frontier PATH [--model SPEC]

PATH is the Python humanevalpack.jsonl of bigcode-project/octopack. Each signal is tried on the bugs
that pass their examples, and on the correct solutions of the same tasks.
"""

import argparse
import json
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from arena.core.chat import Message
from arena.system.files import write_whole
from benchmarks import saved
from benchmarks.intervals import share
from benchmarks.model import Bench, add_flags, opened
from benchmarks.solve import inputs
from benchmarks.solve.methods import CODE_ONLY, code_in
from benchmarks.solve.tasks import succeeds

SAMPLES = 4


@dataclass(frozen=True)
class Evidence:
    """What is made from the task alone, with no sight of the candidate."""

    name: str
    known: list[tuple]
    made: list[tuple]
    # What each independent solution that passes the examples does with `made`.
    witnesses: list[list[str]]
    probes: list[str]
    # The probes that one of those solutions passes.
    seconded: list[str]


def _passes(code: str, test: str) -> bool:
    # Several of the bugs never end, and every example is quick.
    return succeeds(code, test, seconds=2)


def slips_through(row: dict) -> bool:
    code = row["declaration"] + row["buggy_solution"]
    return bool(row["example_test"].strip()) and _passes(code, row["example_test"])


def replies(bench: Bench, row: dict) -> dict[str, list[str]]:
    name, shown = row["entry_point"], f"```python\n{row['prompt'].strip()}\n```"
    solve = (Message("user", f"{shown}\nComplete `{name}`. {CODE_ONLY}"),)
    # With a docstring in place, a small model does not spend its time on copying the task's.
    head = f'```python\ndef {row["signature"]}:\n    """As described."""'
    samples = [code_in(bench.ask(solve, head, seed, most=200).text) for seed in range(SAMPLES)]
    probe = (Message("user", f"{shown}\nWrite three new asserts that test `{name}`. {CODE_ONLY}"),)
    lines = code_in(bench.ask(probe, f"```python\nassert {name}(", most=120).text).split("\n")
    return {"samples": samples, "probes": [line for line in lines if _is_probe(line)][:3]}


def _is_probe(line: str) -> bool:
    try:
        compile(line, "probe", "exec")
    except SyntaxError:
        return False
    return line.startswith("assert ")


def evidence(row: dict, said: dict[str, list[str]]) -> Evidence:
    name = row["entry_point"]
    known = inputs.examples(row["example_test"], name)
    made = inputs.generated(known)
    above = row["declaration"].partition(f"def {name}(")[0]
    samples = (above + sample for sample in dict.fromkeys(said["samples"]))
    passing = [code for code in samples if _passes(code, row["example_test"])]
    witnesses = [inputs.behaviour(code, name, made) for code in passing]
    seconded = [p for p in said["probes"] if any(_passes(code, p) for code in passing)]
    return Evidence(name, known, made, witnesses, said["probes"], seconded)


def signals(code: str, seen: Evidence) -> dict[str, bool]:
    own = inputs.behaviour(code, seen.name, seen.made)
    kinds = {_kind(result) for result in inputs.behaviour(code, seen.name, seen.known)}
    against = [_outvoted_by(own[n], [w[n] for w in seen.witnesses]) for n in range(len(own))]
    return {
        "a probe fails": not all(_passes(code, probe) for probe in seen.probes),
        "a seconded probe fails": not all(_passes(code, probe) for probe in seen.seconded),
        "one solution disagrees": any(against),
        "two solutions disagree": any(count > 1 for count in against),
        "it raises or hangs": inputs.FAILED in own,
        "its result changes type": any(_kind(r) not in (*kinds, inputs.FAILED) for r in own),
    }


def _kind(result: str) -> str:
    return result.partition(" ")[0]


def _outvoted_by(own: str, others: list[str]) -> int:
    """How many agree on another result, if none gives this one."""
    votes = Counter(result for result in others if result != inputs.FAILED)
    return 0 if own in votes else max(votes.values(), default=0)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path)
    add_flags(parser)
    given = parser.parse_args()
    file = given.results or saved.usual_file(f"frontier-{given.model}.json")
    said = json.loads(file.read_text()) if file.exists() else {}
    flagged = {"buggy_solution": [], "canonical_solution": []}
    with opened(given) as bench:
        for row in filter(slips_through, map(json.loads, given.path.read_text().splitlines())):
            if row["task_id"] not in said:
                said[row["task_id"]] = replies(bench, row)
                write_whole(file, json.dumps(said).encode())
            seen = evidence(row, said[row["task_id"]])
            for kind, found in flagged.items():
                found.append(signals(row["declaration"] + row[kind], seen))
            print(f"{row['task_id']}: {len(seen.witnesses)} solution(s) pass", file=sys.stderr)
    print(f"{'':<26}{'bugs caught':<20}correct refused")
    for name in flagged["buggy_solution"][0]:
        shares = (share([one[name] for one in found]) for found in flagged.values())
        print(f"{name:<26}" + "".join(f"{text:<20}" for text in shares))


if __name__ == "__main__":
    main()
