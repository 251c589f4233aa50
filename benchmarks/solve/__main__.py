"""One call, one call with self-review, aider and Arena, on MBPP+ tasks with the same model.

make bench-solve ARGS="PATH [--model SPEC]"

PATH is a clone of evalplus/mbppplus_release. Run it again to resume, or to print the report.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

from arena.core.budget import Usage
from arena.models.registry import prepare
from benchmarks import saved
from benchmarks.model import Bench, add_flags, opened
from benchmarks.solve import methods, results, tasks
from benchmarks.solve.methods import Answer
from benchmarks.solve.report import report
from benchmarks.solve.results import Row

METHODS = ("one-call", "self-review", "aider", "arena")
_ALONE = {"one-call": methods.one_call, "aider": methods.aider, "arena": methods.in_arena}


def measure(bench: Bench, task: tasks.Task, method: str, first: Row | None) -> Row:
    """Self-review goes on from the one call, and is charged for it."""
    began, used = time.monotonic(), sum(os.times()[:4])
    if method == "self-review":
        began, used = began - first.seconds, used - first.processor_seconds
        usage = Usage(first.calls, first.input_tokens, first.output_tokens)
        answer = methods.self_review(bench, task, Answer(first.versions, True, usage))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            answer = _ALONE[method](bench, task, Path(scratch))
    seconds, processor = time.monotonic() - began, sum(os.times()[:4]) - used
    passes, right = zip(*(tasks.judge(task, code) for code in answer.versions), strict=True)
    return Row(
        task=task.id,
        method=method,
        versions=answer.versions,
        passes=list(passes),
        right=list(right),
        claimed=answer.claimed,
        calls=answer.usage.calls,
        input_tokens=answer.usage.input_tokens,
        output_tokens=answer.usage.output_tokens,
        seconds=round(seconds, 1),
        processor_seconds=round(processor, 1),
        note=answer.note,
    )


def run(given: argparse.Namespace, bench: Bench, file: Path) -> list[str]:
    """Gives the ids of the tasks drawn."""
    rows, drawn = results.read(file), []
    for task in tasks.load(given.path, given.tuning):
        if len(drawn) == given.tasks:
            break
        is_known = any((task.id, method) in rows for method in METHODS)
        if not is_known and not all(tasks.judge(task, task.reference)):
            print(f"{task.id} is passed over: its own solution fails here", file=sys.stderr)
            continue
        drawn.append(task.id)
        for method in (m for m in given.methods if (task.id, m) not in rows):
            prepare(bench.model)
            row = measure(bench, task, method, rows.get((task.id, "one-call")))
            rows[task.id, method] = row
            saved.append(file, row)
            word = "right" if row.right[-1] else "wrong"
            print(f"{len(drawn)} {task.id} {method}: {word}, {row.seconds} s", file=sys.stderr)
    return drawn


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "bench-solve", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("path", type=Path, help=f"{tasks.FILE}, or the folder that holds it")
    add_flags(parser)
    parser.add_argument("--tasks", type=int, default=60)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--tuning", action="store_true", help="use tasks that are never reported")
    given = parser.parse_args()
    if not (given.path / tasks.FILE).is_file() and not given.path.is_file():
        parser.error(f"{given.path} has no {tasks.FILE}. Clone evalplus/mbppplus_release")
    if given.tasks < 1:
        parser.error("--tasks must be 1 or more")
    wanted = {*given.methods, *(["one-call"] if "self-review" in given.methods else [])}
    given.methods = [method for method in METHODS if method in wanted]
    return given


def main() -> int:
    given = arguments()
    name = f"solve-{given.model}{'-tuning' * given.tuning}.jsonl"
    file = given.results or saved.usual_file(name)
    with opened(given) as bench:
        drawn = run(given, bench, file)
    return 0 if report(results.read(file), drawn, given.methods) else 1


if __name__ == "__main__":
    sys.exit(main())
