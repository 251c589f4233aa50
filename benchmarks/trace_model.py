"""How often a blind trace with a model puts the origin first, beside git alone on the same fixes.

    python -m benchmarks.trace_model CASES.jsonl CLONES RESULTS --model SPEC [--base-url URL]

Each result is kept in the folder RESULTS, so a run resumes, and several processes that are given
the same folder share the cases. Without --model it reports on what is there.
"""

import argparse
import json
import os
import random
import re
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena import settings
from arena.core.budget import Budget, Usage
from arena.core.chat import Model
from arena.core.codec import dump, load
from arena.models.registry import open_model
from arena.system.files import write_whole
from arena.system.locks import try_lock
from arena.trace.model.tracer import MOST_TOKENS, refine
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.trace.trace import trace
from benchmarks.shares import share
from training.trace.cases import Case, find_clone, read_cases

_PATIENCE = 4 * 3600.0


@dataclass(frozen=True)
class Result:
    case: Case
    alone: Trace
    helped: Trace
    usage: Usage


def investigate(
    cases: Sequence[Case], clones: Path, folder: Path, model: Model, home: settings.Home
) -> None:
    repos = {name: Repository(find_clone(clones, name), home) for name in {c.repo for c in cases}}
    # Oldest first: a later fix's history holds the messages of earlier ones, which name origins.
    for case in sorted(cases, key=lambda case: repos[case.repo].headers([case.fix])[0].time):
        file, repo = folder / f"{case.id}.json", repos[case.repo]
        with try_lock(file.with_suffix(".lock")) as is_free:
            if is_free and not file.exists():
                alone = trace(repo, case.fix, blind=True)
                budget = Budget(MOST_TOKENS, 5.0, _PATIENCE)
                helped, usage = refine(repo, alone, model, budget=budget)
                write_whole(file, json.dumps(dump(Result(case, alone, helped, usage))).encode())


def report(title: str, results: Sequence[Result]) -> None:
    print(title)
    for name, traces in (
        ("git alone", [result.alone for result in results]),
        ("with the model", [result.helped for result in results]),
    ):
        pairs = [(result.case, found) for result, found in zip(results, traces, strict=True)]
        for places in (1, 3):
            hits = [any(o.commit in c.introduced for o in t.introduced[:places]) for c, t in pairs]
            share(f"{name}: origin in the first {places}", hits)
        for places in (1, 3):
            hits = [any(w.id == c.cwe for w in t.cwe[:places]) for c, t in pairs if c.cwe]
            share(f"{name}: class in the first {places}", hits)
    share("a claim was refused", [len(r.helped.notes) > len(r.alone.notes) for r in results])
    tokens = [result.usage.tokens for result in results]
    calls = statistics.median(result.usage.calls for result in results)
    median = statistics.median(tokens)
    print(f"  tokens: {sum(tokens):,} in all, median {median:,.0f} in {calls:g} calls")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="JSON lines: id, repo, fix, introduced, source")
    parser.add_argument("clones", type=Path, help="a folder with a clone of each repository")
    parser.add_argument("results", type=Path, help="a folder for the results")
    parser.add_argument("--model", metavar="SPEC")
    parser.add_argument("--base-url", metavar="URL")
    parser.add_argument("--sample", type=int, default=30, metavar="N", help="draw N cases")
    parser.add_argument("--seed", type=int, default=22)
    options = parser.parse_args()
    cases = random.Random(options.seed).sample(read_cases(options.cases), options.sample)
    options.results.mkdir(parents=True, exist_ok=True)
    if options.base_url:  # A provider's key is not for another server.
        for name in [name for name in os.environ if re.search(r"_(API_KEY|BASE_URL)$", name)]:
            del os.environ[name]
    if options.model:
        home = settings.Home(*[options.results / "home"] * 3)
        flags = {"model": options.model, "base_url": options.base_url, "request_timeout": _PATIENCE}
        model = open_model(options.model, settings.load(flags, home=home), home, print)
        investigate(cases, options.clones, options.results, model, home)
    files = [options.results / f"{case.id}.json" for case in cases]
    results = [load(json.loads(file.read_bytes()), Result) for file in files if file.exists()]
    print(f"{len(results)} of {len(cases)} cases are done")
    for source in sorted({result.case.source for result in results}):
        report(source, [result for result in results if result.case.source == source])
    if results:
        report("all", results)


if __name__ == "__main__":
    main()
