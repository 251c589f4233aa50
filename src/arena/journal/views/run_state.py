"""Folds a run's events into the state that the whiteboard, the terminal and the board read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from arena.core import events as ev
from arena.core.budget import Usage
from arena.core.evidence import Baseline, Examination
from arena.core.excuses import judged
from arena.core.finding import Finding
from arena.core.record import Event
from arena.core.result import Result
from arena.core.score import distinct
from arena.core.standing import Standings
from arena.core.task import Task, Tier

# What comes before one of these is a wait, not work.
_AFTER_A_PAUSE = (ev.Resumed.EVENT, ev.Handover.EVENT, ev.Dispatched.EVENT, ev.Claimed.EVENT)


@dataclass
class Round:
    scope: str
    number: int
    proposed: ev.Proposed | None = None
    notes: list[str] = field(default_factory=list)
    examination: Examination | None = None
    reviews: list[ev.Reviewed] = field(default_factory=list)
    decided: ev.Decided | None = None

    @property
    def findings(self) -> tuple[Finding, ...]:
        raised = self.examination.findings if self.examination else ()
        given = (finding for review in self.reviews for finding in review.findings)
        unmended = self.decided.open if self.decided and self.reviews else ()
        return distinct([*raised, *given, *unmended])


class RunState:
    def __init__(self, events: Iterable[Event]) -> None:
        first, *rest = events
        self.run = first.run
        self.started = first.read(ev.Started)
        self.base = self.started.base
        self.settings = self.started.settings
        self.routes: list[ev.Routed] = []
        self.staff: dict[str, ev.Staffed] = {}
        self.baseline: Baseline | None = None
        self.plan: ev.Planned | None = None
        self.merges: list[ev.Merged] = []
        self.answers: list[ev.Answered] = []
        self.escalations: list[ev.Escalated] = []
        self.judgements: list[ev.Judged] = []
        self.activity: ev.Began | None = None
        self.concluded: ev.Concluded | None = None
        self.result: Result | None = None
        # The tree that the run delivers, or that it had reached when it paused.
        self.tree = ""
        # Those that have not been undone, oldest first.
        self.applications: list[ev.Applied] = []
        # The dispatch to the fleet that is in force. A resume ends it.
        self.dispatched: Event | None = None
        self.was_dispatched = False
        self.usage = Usage()
        # The sum of the prices that are known, where `usage.cost` gives up at the first unknown.
        self.known_cost = 0.0
        # What each role spent on each model.
        self.spending: dict[tuple[str, str], Usage] = {}
        # Time at work: the pause before a resume does not count.
        self.seconds = 0.0
        self._rounds: dict[tuple[str, int], Round] = {}
        self._time = first.time
        for event in rest:
            self.add(event)

    @property
    def task(self) -> Task:
        return self.started.task

    @property
    def tier(self) -> Tier:
        return self.routes[-1].tier if self.routes else "medium"

    @property
    def applied(self) -> bool:
        return bool(self.applications)

    @property
    def refusal(self) -> ev.Judged | None:
        """Give the user's rejection, if it is their last word."""
        return next((word for word in self.judgements[-1:] if not word.accepted), None)

    @property
    def rounds(self) -> list[Round]:
        return list(self._rounds.values())

    def add(self, event: Event) -> None:
        if event.kind not in _AFTER_A_PAUSE and self.result is None:
            self.seconds += max(0.0, event.time - self._time)
        self._time = event.time
        if handler := getattr(self, f"_on_{event.kind}", None):
            handler(event)

    def _round(self, scope: str, number: int) -> Round:
        return self._rounds.setdefault((scope, number), Round(scope, number))

    def _spend(self, role: str, model: str, usage: Usage) -> None:
        self.spending[role, model] = self.spending.get((role, model), Usage()) + usage
        self.usage += usage
        self.known_cost += usage.cost or 0.0

    def _on_resumed(self, event: Event) -> None:
        self.settings, self.result = event.read(ev.Resumed).settings, None
        self.dispatched, self.tree = None, ""

    def _on_dispatched(self, event: Event) -> None:
        self.dispatched, self.was_dispatched = event, True

    def _on_snapshot(self, event: Event) -> None:
        self.base = event.read(ev.Snapshot).tree

    def _on_routed(self, event: Event) -> None:
        self.routes.append(event.read(ev.Routed))

    def _on_staffed(self, event: Event) -> None:
        staffed = event.read(ev.Staffed)
        self.staff[staffed.scope] = staffed

    def _on_baseline(self, event: Event) -> None:
        self.baseline = self.baseline or event.read(Baseline)

    def _on_began(self, event: Event) -> None:
        self.activity = event.read(ev.Began)

    def _on_noted(self, event: Event) -> None:
        noted = event.read(ev.Noted)
        self._round(noted.scope, noted.round).notes.append(noted.text)

    def _on_replied(self, event: Event) -> None:
        replied = event.read(ev.Replied)
        self._spend(replied.role, replied.model, replied.reply.usage)

    def _on_spent(self, event: Event) -> None:
        spent = event.read(ev.Spent)
        self._spend(spent.role, spent.model, spent.usage)

    def _on_proposed(self, event: Event) -> None:
        proposed = event.read(ev.Proposed)
        self._round(proposed.scope, proposed.round).proposed = proposed

    def _on_examined(self, event: Event) -> None:
        examined = event.read(ev.Examined)
        self._round(examined.scope, examined.round).examination = judged(examined.examination)

    def _on_reviewed(self, event: Event) -> None:
        review = event.read(ev.Reviewed)
        self._round(review.scope, review.round).reviews.append(Standings(()).of_review(review))

    def _on_decided(self, event: Event) -> None:
        decided = event.read(ev.Decided)
        turn = self._round(decided.scope, decided.round)
        turn.decided, turn.reviews = decided, list(decided.reviews) or turn.reviews
        turn.examination = turn.examination and judged(turn.examination, decided.waived)

    def _on_escalated(self, event: Event) -> None:
        self.escalations.append(event.read(ev.Escalated))

    def _on_planned(self, event: Event) -> None:
        self.plan = event.read(ev.Planned)

    def _on_merged(self, event: Event) -> None:
        self.merges.append(event.read(ev.Merged))

    def _on_answered(self, event: Event) -> None:
        self.answers.append(event.read(ev.Answered))

    def _on_stopped(self, event: Event) -> None:
        stopped = event.read(ev.Stopped)
        self.result, self.tree, self.activity = stopped.result, stopped.tree, None

    def _on_verdict(self, event: Event) -> None:
        self.concluded = event.read(ev.Concluded)
        self.result, self.activity = self.concluded.result, None
        self.tree = self.concluded.tree

    def _on_applied(self, event: Event) -> None:
        applied = event.read(ev.Applied)
        self.applications = (
            self.applications[:-1] if applied.undone else [*self.applications, applied]
        )

    def _on_judged(self, event: Event) -> None:
        self.judgements.append(event.read(ev.Judged))
