"""Gathers all that a run's page shows from the run's state."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from arena.core.errors import ArenaError
from arena.core.events import Member
from arena.core.evidence import Artifact, CheckRun, Tests
from arena.core.finding import Finding, upheld
from arena.core.score import THRESHOLD
from arena.engine.storage.run_store import RunStore
from arena.journal.views import whiteboard
from arena.journal.views.run_state import Round
from arena.web import diff, graph, runs
from arena.workspace import reading

_PROGRESS = {whiteboard.DONE: "done", whiteboard.BUSY: "busy", whiteboard.WAITING: "waiting"}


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
        self.state, self.began = runs.audited_state(run_store, run)
        state = self.state
        self.is_running = is_running and not state.result
        self.rounds = [turn for turn in state.rounds if turn.number]
        self.position = position if position and 0 < position <= len(self.rounds) else None
        self.turn = self.rounds[self.position - 1] if self.position else self._main_round()
        self.examination = self.turn.examination if self.turn else None
        self.graph = graph.lay_out(state, self.is_running)

    @property
    def status(self) -> str:
        if self.state.result:
            return self.state.result.status
        return "running" if self.is_running else "unfinished"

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
    def tally(checks: Iterable[CheckRun]) -> Counter[str]:
        """Count tests by outcome, without holdouts. A check that reports no tests counts as one."""
        counts: Counter[str] = Counter()
        for check in (check for check in checks if not check.holdout):
            counts.update(check.tests.values() or ["passed" if check.passed else "failed"])
        return counts

    @property
    def tests(self) -> Tests:
        if self.state.concluded and not self.position:
            return self.state.concluded.result.tests
        return self.examination.tests if self.examination else Tests()

    @property
    def findings(self) -> list[Finding]:
        """List the findings that stand against the candidate on show."""
        found = self.turn.findings if self.turn else ()
        if self.state.concluded and not self.position:
            found = self.state.concluded.result.findings
        return upheld(found)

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
        """Find the last round that examined the tree on show. A repeat is not examined again."""
        proposed = [(turn.proposed.tree, turn) for turn in self.rounds if turn.proposed]
        if not proposed:
            return None
        tree = self.state.concluded.tree if self.state.concluded else proposed[-1][0]
        same = [turn for its_tree, turn in proposed if its_tree == tree]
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
