"""How well and how quickly tasks are routed: `python -m benchmarks.routing [TASKS.jsonl]`."""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from itertools import combinations
from pathlib import Path

from arena.core.task import MAX_TASK_CHARACTERS
from arena.engine.classifier import classify
from arena.engine.classifier.model import TIERS, WEIGHTS
from training.routing.corpus import TRAPS, Example, read_jsonl, split


def share(name: str, outcomes: Sequence[bool]) -> None:
    if outcomes:
        right, total = sum(outcomes), len(outcomes)
        print(f"  {name:<28}{right:>4}/{total:<4} {right / total:.1%}")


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
    share("edits found", [c.edits for e, c in pairs if e.edits])
    share("replies left as replies", [not c.edits for e, c in pairs if e.edits is False])
    share("length alone", [e.tier == baseline(e.text) for e in examples])
    share("length alone, traps", [e.tier == baseline(e.text) for e in examples if e.trap])


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return (time.process_time() - start) * 1000


def speed(examples: Sequence[Example]) -> None:
    first = milliseconds(lambda: classify("What is a monad?"))
    usual = statistics.median(milliseconds(lambda e=e: classify(e.text)) for e in examples)
    longest = (" ".join(e.text for e in examples) * 50)[:MAX_TASK_CHARACTERS]
    past = [(e.text, e.tier) for e in examples[:200]]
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
    parser.add_argument("tasks", nargs="?", type=Path, help="another labelled set, as JSON lines")
    path = parser.parse_args().tasks
    training, held_out = split()
    speed(held_out)
    baseline = by_length(training)
    report(f"held out from training on {len(training)} tasks", held_out, baseline)
    if path:
        others = read_jsonl(path)
        # The even half was read as a guide to labelling; the odd half never was.
        report(f"{path.name}, even hashes", [e for e in others if not e.lot % 2], baseline)
        report(f"{path.name}, odd hashes", [e for e in others if e.lot % 2], baseline)


if __name__ == "__main__":
    main()
