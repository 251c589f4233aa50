"""One line of a benchmark's report: how many of how many."""

from collections.abc import Sequence


def share(name: str, outcomes: Sequence[bool]) -> None:
    if outcomes:
        right, total = sum(outcomes), len(outcomes)
        print(f"  {name:<32}{right:>4}/{total:<4} {right / total:.1%}")
