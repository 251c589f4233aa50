"""Applies one run: to the working tree, with a commit, or as a branch. Undoes that too."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from arena.core.errors import UsageError
from arena.core.events import Applied
from arena.engine.storage.run_store import RunStore
from arena.journal.views.run_state import RunState
from arena.landing.delivery import Delivery, retrying_on_save
from arena.landing.description import commit_message
from arena.landing.work import NotApproved, Work, lineage
from arena.workspace.apply import conflict, merged_into
from arena.workspace.commit import commit as make_commit
from arena.workspace.commit import moving_head
from arena.workspace.merge import holds_change, merge
from arena.workspace.refs import RefUpdate, contains, is_checked_out
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.transaction import Conflict

_RECENT = 200


@dataclass(frozen=True)
class Landing:
    files: tuple[str, ...]
    # False if the user's own edits since the run make this another tree than the one judged.
    exact: bool
    # The run's checks have passed on this very tree, or fail only where the user's files did.
    checked: bool
    commit: str | None = None
    branch: str | None = None


def apply(
    run_store: RunStore,
    name: str,
    *,
    force: bool = False,
    with_tests: bool = False,
    commit: bool = False,
    branch: str | None = None,
    notify: Callable[[str], None] = lambda _: None,
) -> Landing:
    work = Work.approved(run_store, name, force=force, with_tests=with_tests)
    applier = _Applier(run_store, work, force, notify)
    with applier.delivery.alone(notify):
        if branch is not None:
            return applier.to_branch(branch)
        return retrying_on_save(partial(applier.to_working_tree, commit))


class _Applier:
    def __init__(
        self, run_store: RunStore, work: Work, force: bool, notify: Callable[[str], None]
    ) -> None:
        self._run_store, self._work, self._force, self._notify = run_store, work, force, notify
        self.delivery = Delivery(run_store)
        self._store = self.delivery.store

    def to_working_tree(self, commit: bool) -> Landing:
        work, delivery, current = self._work, self.delivery, snapshot(self._store)
        merged = work.onto(self._store, current)
        if merged.conflicts:
            raise conflict(merged.conflicts, f"`arena land {work.run}` has its solver merge them")
        checked = self._check(current, merged.tree, "your files")
        update = None
        if commit and (made := self._commit(current, merged.tree)[0]):
            update = moving_head(self._store, delivery.head(), made.commit)
        record = delivery.applied(current, merged.tree, update.new if update else "")
        if record.files or update or not work.is_in_working_tree:
            delivery.write(current, merged.tree, update, {work.run: record})
        return Landing(record.files, merged.tree == work.tree, checked, record.commit or None)

    def to_branch(self, name: str) -> Landing:
        work, delivery = self._work, self.delivery
        earlier = {one.commit: one for one in work.state.applications if one.branch == name}
        ref, tip = delivery.branch(name, set(earlier))
        if tip:
            is_exact = earlier[tip].after == work.tree
            return Landing((), is_exact, is_exact, tip, name)
        made, checked = self._commit(snapshot(self._store), work.tree)
        if made is None:
            raise NotApproved("The current commit holds this change already", "No branch was made")
        delivery.move(RefUpdate(ref, "", made.commit), {work.run: replace(made, branch=name)})
        return Landing(made.files, made.after == work.tree, checked, made.commit, name)

    def _commit(self, current: str, judged: str) -> tuple[Applied | None, bool]:
        """Commit the run's change on top of HEAD, without the user's own uncommitted edits."""
        store, head = self._store, self.delivery.head()
        start = tree_at(store, None, current)
        tree, earlier = self._with_earlier_runs(start)
        merged = self._work.onto(store, tree)
        if merged.conflicts:
            raise Conflict(
                f"Nothing was changed: the patch does not fit {', '.join(merged.conflicts[:10])} "
                "as last committed",
                "If it builds on edits of yours, commit those first",
            )
        if merged.tree == start:
            return None, False
        checked = merged.tree == judged or self._check(start, merged.tree, "your last commit")
        message = commit_message([*earlier, self._work.state])
        made = make_commit(store, head, start, merged.tree, message)
        return self.delivery.applied(start, merged.tree, made), checked

    def _with_earlier_runs(self, tree: str) -> tuple[str, list[RunState]]:
        """Add the work that a follow-up builds on, where that was applied and not committed."""
        taken = []
        for later, state in reversed(list(pairwise(lineage(self._run_store, self._work.state)))):
            if later.started.tree:
                taken.append(state)
            for one in state.applications:
                sides = one.before or state.base, one.after or state.tree
                if not one.branch and holds_change(self._store, *sides, later.base):
                    merged = merge(self._store, sides[0], tree, sides[1])
                    if not merged.conflicts and merged.tree != tree:
                        tree, taken = merged.tree, [*taken, state]
        return tree, list(dict.fromkeys(taken))

    def _check(self, before: str, after: str, where: str) -> bool:
        """Refuse a merge that fails a test, and say whether the checks could tell."""
        work = self._work
        if after in (before, work.tree) or self._force:
            return after == work.tree
        # Loaded here, since most patches go onto the very files that they were judged on.
        from arena.landing.checking import MergeChecker

        self._notify(f"The run did not start from {where} as they are; checking the merge.")
        states = [work.state, *self._applied_since()]
        findings = MergeChecker(self._run_store, before).examine(states, before, after)
        if findings.failures:
            raise Conflict(
                f"Nothing was changed: merged with {where}, the patch fails {findings}",
                f"`arena land {work.run}` has its solver mend that",
            )
        return findings.is_complete

    def _applied_since(self) -> list[RunState]:
        """Find the runs that got in first. This one must not break what their checks hold."""
        journal, work, found = self._run_store.journal, self._work, []
        began = journal.events(work.run)[0].time
        for summary in journal.summaries(_RECENT):
            events = journal.events(summary.run) if summary.applied else []
            if any(event.kind == Applied.EVENT and event.time > began for event in events):
                found.append(RunState(journal.log(summary.run).events))
        return [s for s in found if s.run != work.run and not s.applications[-1].branch]


def undo(run_store: RunStore, name: str) -> Landing:
    """Take back the run's latest apply, and keep what the user has done since."""
    run = run_store.journal.find(name)
    delivery = Delivery(run_store)
    with delivery.alone():
        state = RunState(run_store.log(run).events)
        if not state.applications:
            raise UsageError(f"Run {run} is not applied", "There is nothing to undo")
        run_store.store(state)
        last = state.applications[-1]
        last = replace(last, before=last.before or state.base, after=last.after or state.tree)
        if last.branch:
            return _undo_branch(delivery, run, last)
        return retrying_on_save(partial(_undo_files, delivery, run, last))


def _undo_files(delivery: Delivery, run: str, last: Applied) -> Landing:
    store, project, update = delivery.store, delivery.project, None
    current = snapshot(store)
    wanted = merged_into(store, current, last.after, last.before, "Take that part out by hand")
    # History that has been built on or pushed is never rewritten.
    is_on_top = last.commit and project.revision("HEAD") == last.commit
    if is_on_top and not contains(project, last.commit, "refs/remotes"):
        update = moving_head(store, last.commit, project.revision(f"{last.commit}^") or "")
    record = replace(delivery.applied(current, wanted, last.commit), undone=True)
    delivery.write(current, wanted, update, {run: record})
    return Landing(record.files, wanted == last.before, False, last.commit if update else None)


def _undo_branch(delivery: Delivery, run: str, last: Applied) -> Landing:
    project, ref = delivery.project, f"refs/heads/{last.branch}"
    tip, update = project.revision(ref), None
    if tip and (tip != last.commit or is_checked_out(project, ref)):
        raise Conflict(
            f"Nothing was changed: the branch {last.branch} is checked out or has later commits",
            "Leave the branch, or undo the later runs on it first",
        )
    if tip:
        # The branch stays if only it holds the commits below, as after `land`.
        below = project.revision(f"{tip}^") or ""
        is_needed = (
            below and contains(project, below) == [ref] and project.revision("HEAD") != below
        )
        update = RefUpdate(ref, tip, below if is_needed else "")
    delivery.move(update, {run: replace(last, undone=True)})
    return Landing((), True, False, last.commit, last.branch)
