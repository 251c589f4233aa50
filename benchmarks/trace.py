"""How often and how quickly a blind trace with no model finds a fix's origin and class.

    python -m benchmarks.trace CASES.jsonl CLONES

On cases that the ranker was fitted to, the origin figures flatter it: `training.trace.train`
reports held-out ones.
"""

import argparse
import os
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import ArenaError
from arena.settings import Home
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.trace.source import path_weight
from arena.trace.trace import trace
from benchmarks.shares import share
from training.trace.cases import Case, find_clone, read_cases


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


@dataclass(frozen=True)
class Outcome:
    case: Case
    found: Trace | None
    cost: Cost
    blamed: list[str]
    blame_cost: Cost

    def origin_within(self, places: int) -> bool:
        origins = self.found.introduced[:places] if self.found else ()
        return any(origin.commit in self.case.introduced for origin in origins)

    def class_within(self, places: int) -> bool:
        classes = self.found.cwe[:places] if self.found else ()
        return any(weakness.id == self.case.cwe for weakness in classes)


def clock(since: Cost | None = None) -> Cost:
    """The CPU time includes git's."""
    start = since or Cost(0, 0)
    return Cost(time.monotonic() - start.wall, sum(os.times()[:4]) - start.cpu)


def blame(repo: Repository, revision: str) -> list[str]:
    """The commits that `git blame -w` names for the code that a fix removes, most lines first."""
    fix = repo.commit(revision)
    top = max((path_weight(diff.path) for diff in fix.files), default=0)
    votes: Counter[str] = Counter()
    for diff in fix.files:
        spans = [f"-L{h.old_start},+{len(h.removed)}" for h in diff.hunks if h.removed]
        if spans and diff.old_path and path_weight(diff.path) == top:
            words = ("blame", "-w", "--porcelain", *spans, fix.parents[0], "--", diff.old_path)
            votes.update(re.findall(r"(?m)^([0-9a-f]{40,64}) \d", repo.git.objects(*words).text))
    return [commit for commit, _ in votes.most_common()]


def measure(case: Case, clones: Path, home: Home) -> Outcome:
    start = clock()
    repo = Repository(find_clone(clones, case.repo), home)
    try:
        found = trace(repo, case.fix, blind=True)
    except ArenaError as error:
        print(f"{case.id} counts as a miss: {error}")
        return Outcome(case, None, clock(start), [], Cost(0, 0))
    cost, start = clock(start), clock()
    return Outcome(case, found, cost, blame(repo, case.fix), clock(start))


def report(title: str, outcomes: Sequence[Outcome]) -> None:
    print(title)
    for places in (1, 3, 20):
        share(f"origin in the first {places}", [o.origin_within(places) for o in outcomes])
    for name, most in (("blame's first", 1), ("any that blame names", None)):
        share(name, [bool(set(o.blamed[:most]) & set(o.case.introduced)) for o in outcomes])
    firsts = [(o, o.found.introduced[0]) for o in outcomes if o.found and o.found.introduced]
    for name, verified in (("risk shown to start", True), ("risk not shown", False)):
        band = [o.origin_within(1) for o, first in firsts if first.verified == verified]
        share(f"first, {name}", band)
    for places in (1, 3):
        results = [o.class_within(places) for o in outcomes if o.case.cwe]
        share(f"class in the first {places}", results)
    for kind in ("wall", "cpu"):
        own = sorted(getattr(o.cost, kind) for o in outcomes)
        blames = sum(getattr(o.blame_cost, kind) for o in outcomes) or 1
        print(
            f"  {kind:<5} median {statistics.median(own):.2f} s, 90th percentile "
            f"{own[len(own) * 9 // 10]:.2f} s, in all {sum(own) / blames:.1f} times blame's"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="JSON lines: id, repo, fix, introduced, source")
    parser.add_argument("clones", type=Path, help="a folder with a clone of each repository")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take each Nth case")
    options = parser.parse_args()
    cases = read_cases(options.cases)[:: options.every]
    with tempfile.TemporaryDirectory() as folder:  # So the first traces pay for the commit-graph.
        home = Home(Path(folder), Path(folder), Path(folder))
        outcomes = [measure(case, options.clones, home) for case in cases]
    for source in sorted({case.source for case in cases}):
        report(source, [outcome for outcome in outcomes if outcome.case.source == source])
    report("all", outcomes)


if __name__ == "__main__":
    main()
