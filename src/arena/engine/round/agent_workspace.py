"""Gives an agent a private checkout, and records what it runs and says there."""

import contextlib
import itertools
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from arena.core.budget import Usage
from arena.core.errors import ArenaError
from arena.core.events import Noted, Ran, Spent
from arena.core.evidence import Execution
from arena.core.text import excerpt, one_line
from arena.engine.context import Run
from arena.engine.job import Job
from arena.workspace.checkout import Checkout

FETCH = "@fetch "
_MOST_NOTES = 2000


class AgentWorkspace(contextlib.ExitStack):
    """The files are laid out only if the agent asks for them."""

    def __init__(
        self, run: Run, job: Job, tree: str, *, round: int = 0, seat: str, agent: str, step: str
    ) -> None:
        """An empty `step` keeps no result for a resumed run to use."""
        super().__init__()
        self._run, self._scope, self._tree, self._base = run, job.scope, tree, job.base
        self._round, self._seat, self._agent, self._step = round, seat, agent, step
        self._workspace = run.workspace.for_part(job.cancel)
        if seat == "tester" and (given := run.state.started.tree):
            self._workspace = self._workspace.blind_to(given)
        self._left_out: list[str] = []
        self._commands, self._notes, self._logs = (itertools.count(1) for _ in range(3))

    @cached_property
    def checkout(self) -> Checkout:
        return self.enter_context(self._workspace.checkout(self._tree, for_agent=True))

    @property
    def path(self) -> Path:
        return self.checkout.path

    @property
    def seconds_left(self) -> float:
        return self._run.limits.seconds_left

    def capture(self) -> str:
        task = self._run.task.text
        return self.checkout.capture(task) if "checkout" in vars(self) else self._tree

    def left_out(self, tree: str) -> list[str]:
        """List what was written here that `tree` cannot hold, also before a command's reset."""
        if "checkout" in vars(self):
            self._left_out += self.checkout.left_out(tree, self._run.task.text)
        changes = self._run.store.changes(self._tree, tree)
        moved = {Path(change.path).name for change in changes if change.old is None}
        return [path for path in dict.fromkeys(self._left_out) if Path(path).name not in moved]

    def new_log(self) -> Path:
        name = re.sub(r"[^\w.-]+", "-", f"{self._step}-{next(self._logs)}")
        return self._run.folder / "logs" / f"{name}.log"

    def run(self, command: str, *, timeout: float | None = None) -> Execution:
        return self._recorded(lambda: self._execute(command, self.capture(), timeout)).execution

    def run_on_base(self, command: str) -> Execution:
        return self._recorded(lambda: self._execute(command, self._base)).execution

    def run_and_keep(self, command: str) -> tuple[Execution, list[str]]:
        """The command runs on a copy all the same, so that a resume can restore what it wrote."""
        before = self.capture()
        ran = self._recorded(lambda: self._execute(command, before, keeps=True))
        if not ran.tree:
            return ran.execution, []
        self.left_out(before)
        self.checkout.reset(ran.tree)
        return ran.execution, [change.path for change in self._run.store.changes(before, ran.tree)]

    def _recorded(self, execute: Callable[[], Ran]) -> Ran:
        if not self._step:
            return execute()
        key = f"{self._step}/{self._agent}/command{next(self._commands)}"
        return self._run.log.step(key, Ran, execute)

    def note(self, text: str) -> None:
        if (number := next(self._notes)) <= _MOST_NOTES:
            noted = Noted(
                scope=self._scope, round=self._round, seat=self._seat, text=one_line(text)
            )
            self._run.log.append(noted, f"{self._step}/note{number}" if self._step else None)

    def spend(self, usage: Usage) -> None:
        self._run.log.append(Spent(role=self._seat, model=self._agent, usage=usage))

    def _execute(
        self, command: str, tree: str, timeout: float | None = None, keeps: bool = False
    ) -> Ran:
        if command.startswith(FETCH):
            return Ran(command=command, execution=self._fetch(command.removeprefix(FETCH).strip()))
        most = self._run.settings.check_timeout
        with self._workspace.checkout(tree) as copy:
            done = copy.run(command.replace("\0", ""), timeout=min(timeout or most, most))
            # A command that was killed may have left a file half written.
            left = copy.capture() if keeps and not done.timed_out else tree
        return Ran(command=command, execution=done, tree="" if left == tree else left)

    def _fetch(self, url: str) -> Execution:
        from arena.checks.builtin.fetch import fetch_text

        try:
            return Execution(0, excerpt(fetch_text(url, self._run.settings), 16_000))
        except ArenaError as error:
            return Execution(1, str(error))
