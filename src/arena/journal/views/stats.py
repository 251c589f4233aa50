"""Computes statistics over a journal's summary rows."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from arena.core.budget import Usage
from arena.core.task import Task
from arena.journal.views.summary import Summary
from arena.messages import Language, exists

# Advice waits for this many cases, so that one bad day does not change a team.
_ENOUGH = 5


@dataclass(frozen=True)
class Group:
    """Totals a set of runs. For a role or a model, tokens and cost are its own share of them."""

    name: str
    runs: int
    completed: int
    completion: float
    mean_seconds: float
    tokens: int
    # The sum of the prices that are known, and the number of runs whose price is not.
    cost: float
    unpriced: int


@dataclass(frozen=True)
class ReviewerRecord:
    name: str
    runs: int
    confirmed: int
    refuted: int
    opinion: int
    dropped: int
    misses: int


@dataclass(frozen=True)
class LessonRecord:
    name: str
    runs: int
    catches: int


@dataclass(frozen=True)
class Stats:
    runs: int
    total: Group
    by_tier: list[Group]
    by_kind: list[Group]
    by_role: list[Group]
    by_model: list[Group]
    reasons: dict[str, int]
    escalations: dict[str, int]
    reviewers: list[ReviewerRecord]
    lessons: list[LessonRecord]
    advice: list[str]


def compute(runs: list[Summary], language: Language = "en") -> Stats:
    reader = Task("", language)
    reasons = Counter(run.reason for run in runs if run.state in ("rejected", "error"))
    reviewers, lessons = _reviewers(runs), _lessons(runs)
    return Stats(
        runs=len(runs),
        total=_group("all", [(run, run.usage) for run in runs]),
        by_tier=_groups(runs, lambda run: [(run.tier, run.usage)]),
        by_kind=_groups(runs, lambda run: [(run.kind, run.usage)]),
        by_role=_groups(runs, lambda run: run.tally.roles.items()),
        by_model=_groups(runs, lambda run: run.tally.models.items()),
        reasons=dict(reasons.most_common()),
        escalations=dict(Counter(e for run in runs for e in run.tally.escalations).most_common()),
        reviewers=reviewers,
        lessons=lessons,
        advice=[
            *_on_routing(runs, reader),
            *_on_reasons(reasons, len(runs), reader),
            *_on_staff(reviewers, lessons, reader),
        ],
    )


def _groups(
    runs: Sequence[Summary], shares: Callable[[Summary], Iterable[tuple[str, Usage]]]
) -> list[Group]:
    members: dict[str, list[tuple[Summary, Usage]]] = defaultdict(list)
    for run in runs:
        for name, usage in shares(run):
            members[name].append((run, usage))
    groups = (_group(name, shared) for name, shared in members.items() if name)
    return sorted(groups, key=lambda group: (-group.runs, group.name))


def _group(name: str, members: Sequence[tuple[Summary, Usage]]) -> Group:
    count = max(len(members), 1)
    completed = sum(run.is_completed for run, _ in members)
    return Group(
        name=name,
        runs=len(members),
        completed=completed,
        completion=round(completed / count, 3),
        mean_seconds=round(sum(run.seconds for run, _ in members) / count, 1),
        tokens=sum(usage.tokens for _, usage in members),
        cost=round(sum(usage.cost or 0.0 for _, usage in members), 6),
        unpriced=sum(usage.cost is None for _, usage in members),
    )


def _reviewers(runs: Sequence[Summary]) -> list[ReviewerRecord]:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for run in runs:
        for role, standings in run.tally.findings.items():
            counts[role].update([*standings, "runs"])
        for role in run.tally.misses:
            counts[role]["misses"] += 1
    columns = ("runs", "confirmed", "refuted", "opinion", "dropped", "misses")
    return [ReviewerRecord(role, *(counts[role][c] for c in columns)) for role in sorted(counts)]


def _lessons(runs: Sequence[Summary]) -> list[LessonRecord]:
    carried = Counter(id for run in runs for id in {*run.tally.lessons, *run.tally.catches})
    catches = Counter(id for run in runs for id in run.tally.catches)
    records = (LessonRecord(id, count, catches[id]) for id, count in carried.items())
    return sorted(records, key=lambda record: (-record.catches, record.name))


def _on_routing(runs: Sequence[Summary], reader: Task) -> Iterable[str]:
    routed = Counter((run.kind, run.first_tier) for run in runs)
    order = ("", "simple", "medium", "complex")
    raised = Counter(
        (run.kind, run.first_tier)
        for run in runs
        if order.index(run.tier) > order.index(run.first_tier) > 0
    )
    for (kind, tier), count in raised.most_common():
        if routed[kind, tier] >= _ENOUGH and (share := count / routed[kind, tier]) >= 0.3:
            higher = order[order.index(tier) + 1]
            yield reader.say("board.advice_tier", kind=kind, tier=tier, share=share, higher=higher)


def _on_reasons(reasons: Counter[str], runs: int, reader: Task) -> Iterable[str]:
    for reason, count in reasons.most_common():
        if runs >= _ENOUGH and count / runs >= 0.2 and exists(key := f"board.remedy_{reason}"):
            name, remedy = reader.say(f"board.reason_{reason}"), reader.say(key)
            yield reader.say(
                "board.advice_reason", share=count / runs, reason=reason, name=name, remedy=remedy
            )


def _on_staff(
    reviewers: Sequence[ReviewerRecord], lessons: Sequence[LessonRecord], reader: Task
) -> Iterable[str]:
    for one in reviewers:
        wrong = one.refuted + one.dropped
        if wrong >= _ENOUGH and wrong > one.confirmed + one.opinion:
            yield reader.say("board.advice_refuted", name=one.name)
        if one.misses >= 2 and one.misses >= one.runs / 10:
            yield reader.say("board.advice_misses", name=one.name, count=one.misses)
    if idle := [one.name for one in lessons if one.runs >= 10 * _ENOUGH and not one.catches]:
        yield reader.say("board.advice_idle", count=len(idle), name=idle[0])
