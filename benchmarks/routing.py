"""How well and how quickly tasks are routed: `python -m benchmarks.routing [TASKS.jsonl]...`."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

from arena.core.task import MAX_TASK_CHARACTERS
from arena.engine.routing.classifier import classify
from arena.engine.routing.classifier.model import TIERS, WEIGHTS
from benchmarks.shares import share
from training.routing.corpus import TRAPS, Example, read_jsonl, training_set

TEST_SETS = [Path(__file__).with_name("data") / f"routing-test-{name}.jsonl" for name in "ab"]


def by_length(training: Sequence[Example]) -> Callable[[str], str]:
    """The baseline: the two cuts in UTF-8 length that suit the training tasks best."""
    sizes = [(len(e.text.encode()), e.tier) for e in training]
    low, high = max(
        combinations(range(10, 300, 10), 2),
        key=lambda cuts: sum(TIERS[(n > cuts[0]) + (n > cuts[1])] == tier for n, tier in sizes),
    )
    return lambda text: TIERS[(len(text.encode()) > low) + (len(text.encode()) > high)]


def report(title: str, examples: Sequence[Example], baseline: Callable[[str], str]) -> None:
    print(title)
    pairs = [(example, classify(example.text)) for example in examples]
    share("tier", [e.tier == c.tier for e, c in pairs])
    share("tier, traps", [e.tier == c.tier for e, c in pairs if e.trap])
    for trap in TRAPS:
        share(f"  {trap}", [e.tier == c.tier for e, c in pairs if e.trap == trap])
    for name, low, high in (("0.8 or more", 0.8, 2), ("0.6 to 0.8", 0.6, 0.8), ("less", 0, 0.6)):
        band = [e.tier == c.tier for e, c in pairs if low <= c.confidence < high]
        share(f"tier, confidence {name}", band)
    share("kind", [e.kind == c.kind for e, c in pairs])
    share("length alone", [e.tier == baseline(e.text) for e in examples])
    share("length alone, traps", [e.tier == baseline(e.text) for e in examples if e.trap])


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def speed(examples: Sequence[Example], training: Sequence[Example]) -> None:
    first = milliseconds(lambda: classify("What is a monad?"))
    usual = statistics.median(milliseconds(lambda e=e: classify(e.text)) for e in examples)
    longest = (" ".join(e.text for e in examples) * 50)[:MAX_TASK_CHARACTERS]
    past = [(e.text, e.tier) for e in training[:200]]
    cases = {
        "first call, with loading": first,
        "usual task": usual,
        "longest task": min(milliseconds(lambda: classify(longest)) for _ in range(9)),
        "longest, 200 past tasks": min(
            milliseconds(lambda: classify(longest, past)) for _ in range(9)
        ),
    }
    print(f"processor time (weights: {WEIGHTS.stat().st_size / 1000:.0f} kB)")
    for name, spent in cases.items():
        print(f"  {name:<28}{spent:>6.1f} ms {spent / usual:>6.1f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", type=Path, help="default: the project's test sets")
    paths = parser.parse_args().tasks or TEST_SETS
    training = training_set()
    seen = {example.text for example in training}
    sets = {path.name: [e for e in read_jsonl(path) if e.text not in seen] for path in paths}
    every = [example for examples in sets.values() for example in examples]
    if not every:
        parser.error("these files hold no task that is not in the training set")
    speed(every, training)
    baseline = by_length(training)
    print(f"trained on {len(training)} tasks, which are left out below")
    for name, examples in sets.items():
        report(name, examples, baseline)
    if len(sets) > 1:
        report("all together", every, baseline)


if __name__ == "__main__":
    main()
