"""The table of figures, and the targets."""

from collections.abc import Mapping, Sequence

from benchmarks.intervals import mean, resampled, share
from benchmarks.solve.results import Row

FIGURES = {
    "right": lambda rows: share([row.right[-1] for row in rows]),
    "right turned wrong": lambda rows: share([not r.right[-1] for r in rows if any(r.right)]),
    "claimed done but wrong": lambda rows: share([not r.right[-1] for r in rows if r.claimed]),
    "  and fails its check": lambda rows: share([not r.passes[-1] for r in rows if r.claimed]),
    "correct but refused": lambda rows: share(refusals(rows)),
    "tokens in": lambda rows: mean([row.input_tokens for row in rows]),
    "tokens out": lambda rows: mean([row.output_tokens for row in rows]),
    "seconds": lambda rows: mean([row.seconds for row in rows]),
    "processor seconds": lambda rows: mean([row.processor_seconds for row in rows]),
}


def refusals(rows: Sequence[Row]) -> list[bool]:
    """One entry for each right answer that was judged. Only Arena judges every version."""
    found = []
    for row in rows:
        versions = list(zip(row.versions, row.right, strict=True))
        judged = dict(versions if row.method == "arena" else versions[-1:])
        accepted = row.versions[-1] if row.claimed else None
        found += [code != accepted for code, is_right in judged.items() if is_right]
    return found


def report(
    saved: Mapping[tuple[str, str], Row], tasks: Sequence[str], methods: Sequence[str]
) -> bool:
    """Says whether every target that these methods bear on is met."""
    rows = {method: [saved[task, method] for task in tasks] for method in methods}
    print(f"{len(tasks)} tasks; 95% intervals; tokens and seconds are means for a task")
    print(" " * 24 + "".join(f"{method:<22}" for method in rows))
    for name, figure in FIGURES.items():
        print(f"{name:<24}" + "".join(f"{figure(own):<22}" for own in rows.values()))
    targets = _targets(rows) if "arena" in rows else {}
    for target, is_met in targets.items():
        print(f"{'met   ' if is_met else 'MISSED'} {target}")
    return all(targets.values())


def _targets(rows: Mapping[str, list[Row]]) -> dict[str, bool]:
    ours, refused = rows["arena"], refusals(rows["arena"])
    targets = {}
    if "one-call" in rows:
        ratio, words = _compared(ours, rows["one-call"])
        targets[f"at least 1.5 times one call: {words}"] = ratio >= 1.5
    if "aider" in rows:
        ratio, words = _compared(ours, rows["aider"])
        targets[f"more than aider: {words}"] = ratio > 1
    return targets | {
        "none turned from right to wrong": all(r.right[-1] for r in ours if any(r.right)),
        "none approved that fails its check": all(r.passes[-1] for r in ours if r.claimed),
        "at most 5% of correct candidates refused": sum(refused) <= 0.05 * len(refused),
    }


def _compared(ours: list[Row], theirs: list[Row]) -> tuple[float, str]:
    pairs = [(a.right[-1], b.right[-1]) for a, b in zip(ours, theirs, strict=True)]
    (low, high), ratio = resampled(pairs, _ratio), _ratio(pairs)
    won, lost = pairs.count((True, False)), pairs.count((False, True))
    return ratio, f"{ratio:.2f} ({low:.2f}-{high:.2f}), {won} task(s) won and {lost} lost"


def _ratio(pairs: Sequence[tuple[bool, bool]]) -> float:
    ours, theirs = map(sum, zip(*pairs, strict=True))
    # Against no right answer at all, one is counted as a half.
    return ours / (theirs or 0.5)
