"""Stacks approved runs in order, judges each step, and delivers the whole at once.

A repair is the only step that is paid for. Each is recorded in a chain of the landing's own, so the
same command after a kill goes on with it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar

from arena.core.errors import ArenaError, CannotJudge
from arena.core.events import Applied
from arena.core.text import one_line
from arena.engine.context import Watch
from arena.engine.execution import execute
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState
from arena.landing.checking import Failure, Findings, MergeChecker
from arena.landing.delivery import Delivery, branch_exists, retrying_on_save
from arena.landing.description import commit_message
from arena.landing.repair import dropped_sides, record_repair
from arena.landing.work import NotApproved, Work
from arena.workspace.apply import merged_into
from arena.workspace.commit import commit
from arena.workspace.merge import Merge, holds_change
from arena.workspace.refs import RefUpdate
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.transaction import Conflict


@dataclass(frozen=True)
class Repairing:
    """Names the run that mends a conflict or a failure. Its key holds the run and the stack."""

    EVENT: ClassVar[str] = "repairing"

    run: str


@dataclass(frozen=True)
class Outcome:
    run: str
    task: str
    # The run in which its solver mended a conflict or a failure, or tried to.
    repair: str | None = None
    # Why it was left out, or that it was there already.
    why: str = ""


@dataclass
class Landed:
    landed: list[Outcome] = field(default_factory=list)
    left_out: list[Outcome] = field(default_factory=list)
    files: tuple[str, ...] = ()
    branch: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class _Step:
    state: RunState
    before: str
    after: str
    repair: str | None


class _LeftOut(ArenaError):
    pass


def land(
    run_store: RunStore,
    names: Sequence[str],
    branch: str | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> Landed:
    runs = list(dict.fromkeys(map(run_store.journal.find, names)))
    states = [RunState(run_store.log(run).events) for run in runs]
    delivery = Delivery(run_store)
    with delivery.alone(notify):
        stack = _Stack(run_store, delivery, states, branch, notify)
        for number, state in enumerate(states, 1):
            notify(f"[{number}/{len(states)}] {state.run} {stack.take(state)}")
        return stack.deliver()


class _Stack:
    def __init__(
        self,
        run_store: RunStore,
        delivery: Delivery,
        states: Sequence[RunState],
        branch: str | None,
        notify: Callable[[str], None],
    ) -> None:
        self._run_store, self._delivery, self._notify = run_store, delivery, notify
        self._store, self._branch = delivery.store, branch
        self._start = snapshot(self._store)
        if branch is not None:
            made = (one for state in states for one in state.applications if one.branch == branch)
            self._made = {one.commit: one.after for one in made}
            self._ref, self._tip = delivery.branch(branch, set(self._made))
            self._head = delivery.head()
            self._start = tree_at(self._store, self._head or None, self._start)
        self._tree = self._start
        self._earlier = [pair for state in states for pair in _sides(state)]
        self._checker = MergeChecker(run_store, self._start)
        self._log = run_store.journal.log("landings")
        # Every run whose change is in the stack, and those of them that this landing put there.
        self._held: list[RunState] = []
        self._steps: list[_Step] = []
        self._repairs: dict[str, str] = {}
        self._result = Landed()

    def take(self, state: RunState) -> str:
        """Put one run on the stack or leave it out, and say which."""
        outcome = Outcome(state.run, one_line(state.task.text, 300))
        try:
            tree = self._with(Work.approved(self._run_store, state.run))
        except (NotApproved, _LeftOut) as error:
            outcome = replace(outcome, repair=self._repairs.get(state.run), why=str(error))
            self._result.left_out.append(outcome)
            return "left out"
        repair, is_new = self._repairs.get(state.run), tree != self._tree
        if is_new:
            self._steps.append(_Step(state, self._tree, tree, repair))
        self._tree = tree
        self._held.append(state)
        why = "" if is_new else "It was there already."
        self._result.landed.append(replace(outcome, repair=repair, why=why))
        return "there already" if not is_new else f"mended by {repair}" if repair else "merged"

    def _with(self, work: Work) -> str:
        merged = work.onto(self._store, self._tree)
        if (merged.tree == self._tree and not merged.conflicts) or self._was_landed(work):
            return self._tree
        failures = [] if merged.conflicts else self._examine(work, merged.tree).failures
        if not (merged.conflicts or failures):
            return merged.tree
        names = ", ".join(merged.conflicts[:10])
        trouble = f"It conflicts in {names}" if names else f"It fails {Findings(failures)}"
        mended = self._repaired(work, merged, failures, trouble)
        again = mended.onto(self._store, self._tree)
        lost = dropped_sides(self._store, work, self._tree, again.tree, merged)
        if again.conflicts or lost:
            raise _LeftOut(trouble, "Its solver's answer drops the other change")
        if (findings := self._examine(work, again.tree)).failures:
            raise _LeftOut(trouble, f"Once mended, it fails {findings}")
        return again.tree

    def _was_landed(self, work: Work) -> bool:
        """Tell whether the stack holds the run in a mended form, or under later runs' changes."""
        own = _sides(work.state)
        trees = [self._tree]
        for before, after in reversed(self._earlier) if own else ():
            if holds_change(self._store, before, after, trees[-1]):
                trees.append(before)
        return any(holds_change(self._store, *pair, tree) for pair in own for tree in trees)

    def _examine(self, work: Work, tree: str) -> Findings:
        if tree == work.tree and not self._held:
            return Findings()
        return self._checker.examine([work.state, *self._held], self._tree, tree, keep_fixes=True)

    def _repaired(self, work: Work, merged: Merge, failures: list[Failure], trouble: str) -> Work:
        run_store, started = self._run_store, work.state.started
        if started.objects or started.verifies:
            raise _LeftOut(trouble, "It has no solver that can be asked again")

        def begin() -> Repairing:
            run = record_repair(run_store, work, self._tree, merged, failures, self._notify)
            return Repairing(run)

        repair = self._log.step(_key(work.run, self._tree), Repairing, begin).run
        self._repairs[work.run] = repair
        self._notify(f"{work.run}: {trouble}; its solver has that as run {repair}.")
        if not run_store.is_settled(repair):
            result = execute(run_store, repair, watch=Watch(notify=self._notify))
            if result.status == "error":
                raise CannotJudge(result.message, "Nothing has landed; the same command goes on")
        try:
            return Work.approved(run_store, repair)
        except NotApproved as error:
            raise _LeftOut(trouble, f"{error.cause}: see `arena show {repair}`") from None

    def deliver(self) -> Landed:
        if self._steps and self._branch is not None:
            self._to_branch(self._branch)
        elif self._steps:
            # The next landing starts from the result, and takes up these repairs unpaid.
            for run in (outcome.run for outcome in self._result.left_out if outcome.repair):
                self._log.append(Repairing(self._repairs[run]), _key(run, self._tree))
            retrying_on_save(self._to_working_tree)
        files = tuple(change.path for change in self._store.changes(self._start, self._tree))
        return replace(self._result, files=files)

    def _to_working_tree(self) -> None:
        current, remedy = snapshot(self._store), "You edited it meanwhile; run the command again"
        wanted = merged_into(self._store, current, self._start, self._tree, remedy)
        if wanted != self._tree:
            findings = self._checker.examine(self._held, current, wanted)
            if findings.failures:
                cause = f"Nothing was changed: with your latest edits, the result fails {findings}"
                raise Conflict(cause, "Run the command again")
        self._delivery.write(current, wanted, None, self._records({}))

    def _to_branch(self, branch: str) -> None:
        if self._tip and self._made[self._tip] != self._tree:
            raise branch_exists(branch)
        tip, commits = self._tip or self._head, {}
        for step in () if self._tip else self._steps:
            message = commit_message([step.state])
            tip = commits[step.after] = commit(self._store, tip, step.before, step.after, message)
        if commits:
            self._delivery.move(RefUpdate(self._ref, "", tip), self._records(commits))
        self._result.branch, self._result.commit = branch, tip

    def _records(self, commits: dict[str, str]) -> dict[str, Applied]:
        applied, branch = self._delivery.applied, self._branch or ""
        return {
            run: applied(step.before, step.after, commits.get(step.after, ""), branch)
            for step in self._steps
            for run in filter(None, (step.state.run, step.repair))
        }


def _sides(state: RunState) -> list[tuple[str, str]]:
    return [(one.before, one.after) for one in state.applications if one.files and one.before]


def _key(run: str, stack: str) -> str:
    return f"{run}/{stack}"
