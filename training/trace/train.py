"""Fit the origin ranker, and report how it does on fixes that it was not fitted to.

    python -m training.trace.train CASES.jsonl CLONES --also OWNER/NAME --cache FILE

Nothing is random: samples and folds follow the commits' hashes.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, fields
from pathlib import Path

from arena.trace import rank
from arena.trace.evidence.features import Evidence
from arena.trace.evidence.topics import Subjects
from arena.trace.lineage import follow
from arena.trace.repository import Repository
from arena.trace.sites import find_sites
from benchmarks.shares import share
from training.trace.cases import (
    MORE,
    OTHERS,
    Case,
    find_clone,
    named_cases,
    read_cases,
    trailer_cases,
)
from training.trace.fit import Example, fit

FOLDS = 10
FROM_EACH = 150


def examine(case: Case, clones: Path) -> Example:
    """What a blind trace sees of a case."""
    repo = Repository(find_clone(clones, case.repo))
    repo.git.index(repo.resolve("HEAD"))
    fix = repo.commit(case.fix)
    sites = find_sites(repo, fix)
    lineage = follow(repo, fix.parents[0], [seed for site in sites for seed in site.seeds])
    evidence = Evidence(repo, fix, sites, lineage, Subjects(repo, fix.parents[0]))
    candidates = evidence.candidates(sites)
    return Example(
        case.source,
        case.introduced[0],
        case.cwe is not None,
        evidence.traits,
        [dict(candidate.features) for candidate in candidates],
        [candidate.commit.id in case.introduced for candidate in candidates],
    )


def gather(cases: Path, clones: Path, others: Sequence[str], cache: Path | None) -> list[Example]:
    if cache and cache.exists():
        return [Example(**one) for one in json.loads(cache.read_text())]
    known = read_cases(cases)
    wanted = list(known)
    for name in others:
        wanted += trailer_cases(Repository(find_clone(clones, name)), name, FROM_EACH)
    for name in sorted({case.repo for case in known}):
        wanted += named_cases(Repository(find_clone(clones, name)), name, FROM_EACH, known)
    examples = [examine(case, clones) for case in wanted]
    if cache:
        names = [field.name for field in fields(Example)]
        cache.write_text(json.dumps([{n: getattr(e, n) for n in names} for e in examples]))
    return examples


def place(example: Example, weights: rank.Weights) -> tuple[int | None, float]:
    """Where the origin comes, from 0, and the confidence in the first choice."""
    chances = rank.chances(example.rows, example.traits, weights)
    order = sorted(range(len(chances)), key=lambda at: -chances[at])
    found = next((number for number, at in enumerate(order) if example.right[at]), None)
    return found, max(chances, default=0)


def cross_validate(examples: Sequence[Example]) -> None:
    results: dict[str, list[tuple[int | None, float]]] = defaultdict(list)
    for fold in range(FOLDS):
        weights = fit([e for e in examples if int(e.origin, 16) % FOLDS != fold])
        for example in (e for e in examples if int(e.origin, 16) % FOLDS == fold):
            results[example.source].append(result := place(example, weights))
            if example.source not in (OTHERS, MORE):
                results["all of the file"].append(result)
    for source, own in sorted(results.items()):
        print(f"{source}, held out")
        for most in (1, 3, 20):
            share(f"origin in the first {most}", [at is not None and at < most for at, _ in own])
        for name, low, high in (
            ("0.7 or more", 0.7, 2),
            ("0.4 to 0.7", 0.4, 0.7),
            ("less", 0, 0.4),
        ):
            share(f"first, confidence {name}", [at == 0 for at, sure in own if low <= sure < high])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="JSON lines: id, repo, fix, introduced, source")
    parser.add_argument("clones", type=Path, help="a folder with a clone of each repository")
    parser.add_argument("--also", action="append", default=[], help="learn from its trailers too")
    parser.add_argument("--cache", type=Path, help="keeps the evidence; delete it if that changes")
    options = parser.parse_args()
    examples = gather(options.cases, options.clones, options.also, options.cache)
    cross_validate(examples)
    target = Path(rank.__file__).with_name("weights.json")
    target.write_text(json.dumps(asdict(fit(examples)), indent=1) + "\n")
    print(f"Wrote {target}, fitted to all {len(examples)} cases.")


if __name__ == "__main__":
    main()
