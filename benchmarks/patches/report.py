"""Prints each judge's figures, with 95% intervals."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from benchmarks.intervals import mean, share

WRONG = {"wrong": "wrong", "held-out": "held-out wrong", "unsettled": "unsettled wrong"}


@dataclass(frozen=True)
class Row:
    case: str
    group: str
    judge: str
    verdict: str
    grounds: list[str]
    tokens: int
    calls: int
    seconds: float


def report(rows: Sequence[Row], fair: Collection[str]) -> None:
    """`fair` names, as CASE:JUDGE, the blocks on right patches that a rerun showed to be fair."""
    for judge in dict.fromkeys(row.judge for row in rows):
        print(judge)
        for name, figure in _figures([row for row in rows if row.judge == judge], fair):
            print(f"  {name:<34}{figure}")
    for row in rows:
        if (row.group, row.verdict) == ("right", "blocked") and not _is_fair(row, fair):
            print(f"\nCounted as unfair: {row.case}:{row.judge}", *row.grounds, sep="\n  ")


def _figures(rows: Sequence[Row], fair: Collection[str]) -> Iterator[tuple[str, str]]:
    """A question is neither a catch nor an approval, so it is counted apart."""
    for group, name in WRONG.items():
        if verdicts := [row.verdict for row in rows if row.group == group]:
            yield f"{name}, caught", share([verdict == "blocked" for verdict in verdicts])
            yield f"{name}, asked about", share([verdict == "asked" for verdict in verdicts])
    if right := [row for row in rows if row.group == "right"]:
        blocks = [(row.verdict == "blocked", _is_fair(row, fair)) for row in right]
        yield "right, blocked fairly", share([blocked and just for blocked, just in blocks])
        yield "right, blocked unfairly", share([blocked and not just for blocked, just in blocks])
        yield "right, asked about", share([row.verdict == "asked" for row in right])
    yield "tokens for each patch", mean([row.tokens for row in rows])
    yield "seconds for each patch", mean([row.seconds for row in rows])


def _is_fair(row: Row, fair: Collection[str]) -> bool:
    return f"{row.case}:{row.judge}" in fair
