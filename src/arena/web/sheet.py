"""Gathers all that a run's page shows from the run's state."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from arena.core.errors import ArenaError
from arena.core.events import Member
from arena.core.evidence import Artifact, CheckRun, Outcome, TestEdit, Tests
from arena.core.facts import Ruled, UserAnswered
from arena.core.finding import Finding, upheld
from arena.core.record import records
from arena.core.result import Question, Result
from arena.core.score import THRESHOLD
from arena.engine.storage.run_store import RunStore
from arena.journal.views import whiteboard
from arena.journal.views.run_state import Round
from arena.journal.views.summary import blocking, summarise
from arena.web import diff, graph, runs
from arena.workspace import reading

_PROGRESS = {whiteboard.DONE: "done", whiteboard.BUSY: "busy", whiteboard.WAITING: "waiting"}
_WORST_FIRST = ("failed", "passed", "skipped")


@dataclass(frozen=True)
class Disputed:
    """Holds a solver's objection to a finding, and the referee's ruling if there was one."""

    id: str
    finding: Finding | None
    words: str
    ruled: Ruled | None


@dataclass(frozen=True)
class Pair:
    """Holds one screenshot from the baseline and its counterpart from the candidate."""

    name: str
    before: Artifact | None
    after: Artifact | None


class Sheet:
    """Presents a run. `position` picks a round, from 1; else the delivered or latest one shows."""

    threshold = THRESHOLD

    def __init__(self, run_store: RunStore, run: str, position: int | None = None) -> None:
        self._run_store = run_store
        is_running = run_store.is_running(run)
        self.state, self._events = runs.audited_state(run_store, run)
        state = self.state
        self.summary = summarise(self._events)
        self.questions = runs.open_questions(state, self._events)
        self.blocking = blocking(state.result) if state.result else None
        self.is_running = is_running and not state.result
        self.rounds = [turn for turn in state.rounds if turn.number]
        self.position = position if position and 0 < position <= len(self.rounds) else None
        self.turn = self.rounds[self.position - 1] if self.position else self._main_round()
        self._judged = self._evidence_of(self.turn)
        self.examination = self._judged.examination if self._judged else None
        self.graph = graph.lay_out(state, self.is_running)

    @property
    def status(self) -> str:
        return "running" if self.is_running else self.summary.state

    @property
    def seconds(self) -> float:
        since_last_event = max(0.0, time.time() - self._events[-1].time)
        return self.state.seconds + (since_last_event if self.is_running else 0.0)

    @property
    def zones(self) -> list[str]:
        marks = [_PROGRESS[mark] for mark in whiteboard.marks(self.state)]
        return [mark if self.is_running or mark != "busy" else "waiting" for mark in marks]

    @property
    def commands(self) -> list[str]:
        staff = self.state.staff.values()
        return list(dict.fromkeys(command for staffed in staff for command in staffed.checks))

    def members(self, *seats: str) -> list[Member]:
        staff = (member for staffed in self.state.staff.values() for member in staffed.members)
        return list({(m.name, m.agent): m for m in staff if m.seat in seats}.values())

    @property
    def before(self) -> tuple[CheckRun, ...]:
        return self.state.baseline.checks if self.state.baseline else ()

    @property
    def after(self) -> tuple[CheckRun, ...]:
        return self.examination.checks if self.examination else ()

    @staticmethod
    def tally(checks: Iterable[CheckRun], missing: Iterable[str] = ()) -> Counter[str]:
        """Count each test once, by its worst outcome. A check that shows none counts as one."""
        outcomes: dict[object, str] = dict.fromkeys(missing, "failed")
        for number, check in enumerate(checks):
            tests: dict[str, Outcome] = {} if check.holdout else check.tests
            for test, outcome in tests.items():
                outcomes[test] = min(outcome, outcomes.get(test, outcome), key=_WORST_FIRST.index)
            if not check.passed and "failed" not in tests.values():
                outcomes[number] = "failed"
            elif not (tests or check.holdout):
                outcomes[number] = "passed"
        return Counter(outcomes.values())

    @property
    def _ending(self) -> Result | None:
        """Give the result, if it is about the candidate on show."""
        return self.state.result if self.state.tree and not self.position else None

    @property
    def tests(self) -> Tests:
        if self._ending:
            return self._ending.tests
        return self.examination.tests if self.examination else Tests()

    @property
    def findings(self) -> list[Finding]:
        """List the findings that stand against the candidate on show."""
        source = self._ending or self._judged
        return upheld(source.findings if source else ())

    @property
    def disputes(self) -> list[Disputed]:
        found = {finding.id: finding for turn in self.rounds for finding in turn.findings}
        rulings = {ruled.finding: ruled for ruled in records(self._events, Ruled)}
        said = (d for t in self.rounds if t.proposed for d in t.proposed.attempt.disputes)
        # Only the first objection to a finding is heard.
        first = {dispute.finding: dispute.words for dispute in reversed(list(said))}
        return [Disputed(id, found.get(id), words, rulings.get(id)) for id, words in first.items()]

    @property
    def answers(self) -> list[UserAnswered]:
        return list(records(self._events, UserAnswered))

    @property
    def changed_tests(self) -> dict[str, TestEdit | None]:
        """Map each old test that was changed to its two versions, where they were recorded."""
        source = self._ending or self.examination
        edits = {edit.test: edit for edit in self.examination.edits} if self.examination else {}
        return {**dict.fromkeys(source.changed_tests if source else ()), **edits}

    def edit_of(self, question: Question) -> TestEdit | None:
        edits = self.examination.edits if self.examination else ()
        return next((edit for edit in edits if edit.id == question.id), None)

    @staticmethod
    def grade(turn: Round) -> str:
        """Say how a decided round went. One that judged nothing has a score of 0 and no merit."""
        decided, attempt = turn.decided, turn.proposed and turn.proposed.attempt
        if attempt and attempt.gave_up:
            return "gave_up"
        if decided is None or decided.repeat or decided.open:
            return "failed"
        if decided.reason == "needs_user":
            return "needs_user"
        is_clean = decided.converged or (decided.reason == "findings" and turn.examination)
        return "done" if is_clean else "failed"

    def change(self) -> diff.Diff | None:
        """Return the annotated diff, or None if the trees are gone, as after `git gc`."""
        try:
            return diff.annotated(self._diff(), self.findings)
        except ArenaError:
            return None

    @property
    def pictures(self) -> list[Pair]:
        before, after = _pictures(self.before), _pictures(self.after)
        return [Pair(name, before.get(name), after.get(name)) for name in after or before]

    def _main_round(self) -> Round | None:
        trees = [turn.proposed.tree for turn in self.rounds if turn.proposed]
        return self._examining(self.state.tree or trees[-1], self.rounds) if trees else None

    def _evidence_of(self, turn: Round | None) -> Round | None:
        if turn is None or turn.examination or not turn.proposed:
            return turn
        return self._examining(turn.proposed.tree, self.rounds[: self.rounds.index(turn) + 1])

    @staticmethod
    def _examining(tree: str, rounds: list[Round]) -> Round | None:
        """Find the last round that examined a tree. A repeat is not examined again."""
        same = [turn for turn in rounds if turn.proposed and turn.proposed.tree == tree]
        fitting = [turn for turn in same if turn.examination] or same
        return fitting[-1] if fitting else None

    def _diff(self) -> str:
        if not (self.position and self.turn):
            return self._run_store.diff(self.state)
        if not self.turn.proposed:
            return ""
        base = self.examination.base if self.examination else self.state.base
        return reading.diff(self._run_store.store(self.state), base, self.turn.proposed.tree)


def _pictures(checks: Iterable[CheckRun]) -> dict[str, Artifact]:
    made = (artifact for check in checks if not check.holdout for artifact in check.artifacts)
    return {artifact.name: artifact for artifact in made if artifact.media_type == "image/png"}
