"""Tells a session's own changes from those of the user and of other sessions.

A change is the session's own unless it is seen to come from elsewhere. One that is goes into the
base as well, so that the base and the working tree differ by the session's work alone.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace

from arena.core.text import excerpt
from arena.integrations import hook_transcript as transcript
from arena.integrations.hook_call import DELEGATING_TOOLS, READING_TOOLS, HookCall, written_file
from arena.integrations.hook_marks import Mark, Marks
from arena.system.secrets import masked_output
from arena.workspace.merge import merge
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.store import Change, Store

_TASK_CHARACTERS = 20_000
_REMEMBERED_FILES = 5000
# A tool call that has been open for longer belongs to a session that was killed.
_LONGEST_CALL = 600


class Session:
    """Brings a session's mark up to one call of the hook. Use it under the marks' lock."""

    def __init__(self, store: Store, marks: Marks, call: HookCall) -> None:
        self._store, self._marks, self._call = store, marks, call
        self.tree, self._head = snapshot(store), store.project.revision("HEAD")
        mark = marks.read() or self._first_mark()
        self.mark = replace(mark, origin=mark.origin or mark.base, seen=mark.seen or mark.turn)

    def save(self) -> Mark:
        now = {"seen": self.tree, "head": self._head, "project": self._marks.project}
        self._set(**now, time=time.time())
        self._marks.write(self.mark)
        return self.mark

    def on_prompt(self) -> None:
        """Start a turn, unless the prompt arrives in the middle of one."""
        call, mark = self._call, self.mark
        if call.is_notification:
            self._set(is_working=True, ran_command=True)
            self._sort_changes()
            return
        is_new_turn = self._close_last_turn()
        # Work that was not approved does not become the base by outlasting its turn. A commit
        # made between turns is the user's way to accept it.
        if is_new_turn and self._head != mark.head:
            self._set(base=self.tree, turn=self.tree, paused=None)
        if self.mark.base == self.tree:
            self._set(origin=self.tree)
        is_done = is_new_turn and self.mark.base in (self.tree, mark.seen)
        task = call.prompt if is_done else f"{mark.task}\n\n{call.prompt}".strip()
        # The prompt was written for the agent, and may hold a pasted key.
        task = excerpt(masked_output(_encodable(task)), _TASK_CHARACTERS)
        self._set(task=task, is_working=True)
        if is_new_turn:
            start = transcript.size(call)
            self._set(transcript_start=start, calls={}, ran_command=bool(mark.background))

    def on_tool(self) -> None:
        call = self._call
        if call.tool_name in READING_TOOLS + DELEGATING_TOOLS:
            self._sort_changes()
            return
        file = written_file(call.tool_name, call.tool_input, call.cwd, self._store.project.root)
        is_starting = call.hook_event_name == "PreToolUse"
        with_it = {**self.mark.calls, call.tool_use_id: file and _encodable(file)}
        if not is_starting:
            self._set(calls=with_it)
        self._sort_changes()
        calls = {id: file for id, file in with_it.items() if is_starting or id != call.tool_use_id}
        self._set(calls=calls, is_working=True, ran_command=self.mark.ran_command or file is None)
        if call.tool_input.get("run_in_background"):
            self._set(background=(*self.mark.background, call.tool_use_id))

    def on_stop(self) -> None:
        self._sort_changes()
        self._take_in_what_no_tool_wrote()
        mark, running = self.mark, tuple(task.id for task in self._call.in_flight)
        # A task that outlasts a pause and a whole turn is a server: the user edited in the pause.
        if mark.paused and set(mark.background) <= set(running):
            self._take_in(mark.paused[0], self._store.changes(*mark.paused), is_settled=True)
        self._set(background=running, paused=None, calls={})

    def accept(self, base: str, tree: str) -> None:
        """Stop counting the work from `base` to `tree`, which has been approved."""
        changes = self._store.changes(base, tree)
        self._take_in(base, changes, is_settled=True)

    def _close_last_turn(self) -> bool:
        """Sort the changes before a user's prompt. Return False if the turn is still going."""
        mark = self.mark
        if mark.is_working:
            self._sort_changes()
            self._take_in_what_no_tool_wrote()
            was_let_go = mark.is_blocked and self.tree == mark.judged
            if not (was_let_go or transcript.was_interrupted(self._call, mark.transcript_start)):
                return False
        elif mark.background:
            self._set(paused=(mark.seen, self.tree), turn=mark.seen)
            return True
        else:
            self._take_in(mark.seen, self._store.changes(mark.seen, self.tree), is_settled=True)
        self._set(turn=self.tree)
        return True

    def _sort_changes(self) -> None:
        """Take in what other sessions wrote since the last call, and record what this one did."""
        mark = self.mark
        if not (changes := self._store.changes(mark.seen, self.tree)):
            return
        others = self._marks.others(mark.time - _LONGEST_CALL)
        foreign = {change for change in changes if _is_foreign(change, mark, others)}
        self._take_in(mark.seen, foreign)
        own = {_encodable(c.path): _blob(c) for c in changes if c not in foreign}
        edited = {path: blob for path, blob in own.items() if path in mark.calls.values()}
        self._set(edited=_latest(mark.edited, edited))
        if None in mark.calls.values():
            self._set(produced=_latest(mark.produced, own))

    def _take_in_what_no_tool_wrote(self) -> None:
        """If the turn ran no command, count every file that it did not name as someone else's."""
        mark, root = self.mark, self._store.project.root
        if mark.ran_command or not mark.is_working or mark.turn == self.tree:
            return
        files = transcript.written_files(self._call, mark.transcript_start, root)
        if files is not None:
            # The transcript may lag behind a write that the hook has already seen.
            own = [c for c in self._changes_of_turn() if mark.edited.get(c.path) == _blob(c)]
            rest = [c for c in self._changes_of_turn() if c.path not in files and c not in own]
            self._take_in(mark.turn, rest)

    def _changes_of_turn(self) -> tuple[Change, ...]:
        return self._store.changes(self.mark.turn, self.tree)

    def _take_in(self, old: str, changes: Iterable[Change], *, is_settled: bool = False) -> None:
        new = self._store.compose(old, {change.path: change.new for change in changes})
        if new != old:
            names = ("base", "turn", "origin") if is_settled else ("base", "turn")
            self._set(**{n: carried(self._store, old, new, getattr(self.mark, n)) for n in names})

    def _first_mark(self) -> Mark:
        is_start = self._call.hook_event_name in ("SessionStart", "UserPromptSubmit")
        base = self.tree if is_start else tree_at(self._store, None, self.tree)
        return Mark(base=base, turn=base, head=self._head)

    def _set(self, **fields: object) -> None:
        self.mark = replace(self.mark, **fields)  # type: ignore[arg-type]


def carried(store: Store, old: str, new: str, onto: str) -> str:
    """Make the change from `old` to `new` on another tree, but for files where it conflicts."""
    merged = merge(store, old, onto, new)
    return store.compose(merged.tree, {p: store.files(onto).get(p) for p in merged.conflicts})


def _is_foreign(change: Change, own: Mark, others: Sequence[Mark]) -> bool:
    path, blob = _encodable(change.path), _blob(change)
    if path in own.calls.values():
        return False
    open_calls = [
        file for o in others if o.time > time.time() - _LONGEST_CALL for file in o.calls.values()
    ]
    if path in open_calls or any(other.edited.get(path) == blob for other in others):
        return True
    # Where commands of two sessions ran at once, either may have made the change.
    if None in own.calls.values() or own.background:
        return False
    return None in open_calls or any(other.produced.get(path) == blob for other in others)


def _blob(change: Change) -> str:
    return change.new.id if change.new else ""


def _latest(old: dict[str, str], new: dict[str, str]) -> dict[str, str]:
    kept = [pair for pair in old.items() if pair[0] not in new]
    return dict([*kept, *new.items()][-_REMEMBERED_FILES:])


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
