"""How well roles are hired: `python -m benchmarks.hiring LIBRARY... [--tasks TASKS.jsonl]`.

Each library is added to a home of its own, then all of them to one. A task is a JSON object with
`task` and `accept`, the file stems of the roles that fit; none means that nobody should be hired.
"""

import argparse
import json
import os
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.core.task import Task
from arena.roles.importing.adding import add
from arena.roles.library import Library
from arena.roles.search.hiring import shortlist
from arena.settings import Home
from benchmarks.shares import share

TUNING = Path(__file__).with_name("data") / "hiring-tuning.jsonl"


@dataclass(frozen=True)
class Case:
    task: Task
    accept: frozenset[str]


def read_cases(path: Path) -> list[Case]:
    rows = map(json.loads, filter(str.strip, path.read_text("utf-8-sig").split("\n")))
    return [Case(Task.of(row["task"]), frozenset(row["accept"])) for row in rows]


def report(library: Library, cases: Sequence[Case]) -> float:
    """Print the shares, and give the processor time of one ranking."""
    stems = {role.stem for role in library.imported.values()}
    spoken = {
        Counter(role.language for role in installed.index.roles).most_common(1)[0][0]
        for installed in library.libraries.values()
    }
    # A task whose every fitting role is in another library cannot be got right.
    fair = [case for case in cases if not case.accept or case.accept & stems]
    outcomes: dict[str, list[bool]] = defaultdict(list)
    start = time.process_time()
    for case in fair:
        matches = shortlist(library, case.task, 3).matches
        right = [match.id.rpartition("/")[2] in case.accept for match in matches]
        if not case.accept:
            outcomes["no role fits: nobody listed"].append(not matches)
            continue
        language = "same language" if case.task.language in spoken else "across languages"
        outcomes[f"{language}: first three"].append(any(right))
        outcomes[f"{language}: first"].append(any(right[:1]))
    spent = time.process_time() - start
    for name in sorted(outcomes, reverse=True):
        share(name, outcomes[name])
    return spent / len(fair)


def measure(
    sources: Sequence[str], cases: Sequence[Case], scratch: Path, *, words_only: bool
) -> tuple[float, float]:
    """The processor time of adding all the libraries, and of one ranking."""
    together = Home(scratch, scratch, scratch)
    adding = ranking = 0.0
    for number, source in enumerate(sources):
        home = Home(scratch, scratch / str(number), scratch)
        start = time.process_time()
        added = add(home, source, words_only=words_only)
        adding += time.process_time() - start
        method = "with the model" if added.vectors else "words only"
        print(f"{added.library}, {added.roles} roles, {method}")
        ranking = report(Library.load(home, {}), cases)
        shutil.copytree(home.libraries, together.libraries, dirs_exist_ok=True)
    if len(sources) > 1:
        print("all together")
        ranking = report(Library.load(together, {}), cases)
    return adding, ranking


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="+", help="a folder, an archive or a git URL")
    parser.add_argument("--tasks", type=Path, default=TUNING, help="default: the tuning set")
    given = parser.parse_args()
    # The throwaway homes share the user's copy of the embedding model.
    os.environ["ARENA_MODELS"] = str(Home.find().models)
    cases = read_cases(given.tasks)
    costs = []
    for words_only in (False, True):
        with tempfile.TemporaryDirectory() as scratch:
            costs.append(measure(given.libraries, cases, Path(scratch), words_only=words_only))
    print("processor time with the model")
    for name, model, words in zip(("adding", "one ranking"), *costs, strict=True):
        print(f"  {name:<32}{model:.2f} s, {model / words:.0f}x words only")


if __name__ == "__main__":
    main()
