"""Runs the user's own agent as the investigator, confined, in a throwaway repository.

The repository studied may be anyone's. None of its files are checked out, so an agent loads none
of its instructions or hooks, and its folder is hidden.
"""

import contextlib
import itertools
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from arena.agents.external import outside
from arena.agents.external.turns import Program, Question, Turn
from arena.core.budget import Budget, Usage
from arena.core.errors import Cancelled, OverBudget, ProviderError, ReviewerError, SetupError
from arena.core.evidence import Execution
from arena.core.text import one_line
from arena.settings import Home, Settings
from arena.settings.schema import FOR_AGENTS
from arena.trace.model.lending import lend_history, point_at_parent
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.workspace.checkout import Checkout
from arena.workspace.project import Project
from arena.workspace.store import Store, lay_git_dir
from arena.workspace.workspace import Workspace

_TRY_ALONE = "Check that it works by itself (sign-in, quota, network)"


@dataclass(frozen=True)
class Agent:
    """Names an agent as `--agent` does, with the paths and variables that it must not see."""

    spec: str
    settings: Settings
    home: Home
    hidden: tuple[Path, ...] = ()
    withheld: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        outside.investigator(self.spec, self.settings)

    def ask(
        self, text: str, budget: Budget, notify: Callable[[str], None], cancel: threading.Event
    ) -> tuple[str, Usage]:
        """Put a question that needs no history. The answer is empty if the budget ends first."""
        with self.session(budget, notify, cancel) as session:
            try:
                return session.ask(text), session.usage
            except OverBudget:
                return "", session.usage

    @contextlib.contextmanager
    def session(
        self,
        budget: Budget,
        notify: Callable[[str], None],
        cancel: threading.Event,
        studied: tuple[Repository, Trace] | None = None,
    ) -> Iterator["Session"]:
        # A run's settings, such as its checks or `sandbox = false`, do not apply here.
        own = {name: getattr(self.settings, name) for name in FOR_AGENTS}
        settings = Settings(max_cost=budget.cost, **own)
        hidden = (*self.hidden, *(studied[0].git.folders if studied else ()))
        with tempfile.TemporaryDirectory(prefix="arena-trace-") as folder:
            root, stop = Path(folder).resolve(), threading.Event()
            algorithm = studied[0].git.algorithm if studied else "sha1"
            lay_git_dir(root / ".git", algorithm)
            if studied:
                lend_history(*studied, root / ".git")
            store = Store(Project(root, "", root / ".git", root / ".git", algorithm))
            workspace = Workspace(store, store.empty, settings, self.home, stop)
            workspace = workspace.hiding(hidden, self.withheld)
            try:
                with workspace.checkout(store.empty, for_agent=True) as checkout:
                    # The checkout has its own way to what is borrowed, and cannot follow this one.
                    (root / ".git/objects/info/alternates").unlink(missing_ok=True)
                    if studied:
                        point_at_parent(*studied, checkout.path)
                    program = outside.investigator(self.spec, settings)
                    session = Session(program, checkout, root, budget, notify)
                    with _stopping(stop, lambda: cancel.is_set() or session.seconds_left <= 0):
                        yield session
            finally:
                workspace.remove_checkouts()


class Session:
    """Runs an agent's turns in one checkout, under one budget."""

    def __init__(
        self,
        program: Program,
        checkout: Checkout,
        logs: Path,
        budget: Budget,
        notify: Callable[[str], None],
    ) -> None:
        self.checkout, self.path, self.usage = checkout, checkout.path, Usage()
        self._program, self._budget, self._notify = program, budget, notify
        self._logs = (logs / f"{number}.log" for number in itertools.count())
        self._started = time.monotonic()

    def ask(self, text: str) -> str:
        """Return the agent's last words. Raises `OverBudget` and `ProviderError`."""
        self._check_budget()
        turn = Turn()
        try:
            self._program.converse(Question(text + "\n", 1), self, turn)
        except Cancelled:
            self._check_budget()
            raise
        except (ReviewerError, SetupError) as error:
            raise ProviderError(error.cause, error.remedy) from None
        finally:
            self.spend(turn.usage)
        if turn.failure:
            cause = f"The agent {self._program.name} failed: {one_line(turn.failure, 400)}"
            raise ProviderError(cause, turn.remedy or _TRY_ALONE)
        return turn.said

    @property
    def seconds_left(self) -> float:
        return self._budget.seconds - (time.monotonic() - self._started)

    def run(self, command: str, *, timeout: float | None = None) -> Execution:
        return self.checkout.run(command, timeout=timeout or self.seconds_left)

    def note(self, text: str) -> None:
        self._notify(one_line(text, 100))

    def spend(self, usage: Usage) -> None:
        self.usage += usage

    def new_log(self) -> Path:
        return next(self._logs)

    def _check_budget(self) -> None:
        used, seconds = self.usage, time.monotonic() - self._started
        self._budget.check(tokens=used.counted_tokens, cost=used.cost or 0, seconds=seconds)


@contextlib.contextmanager
def _stopping(stop: threading.Event, is_due: Callable[[], bool]) -> Iterator[None]:
    """Set `stop` once it is due. An agent's protocol has no time limit of its own."""

    def watch() -> None:
        while not stop.wait(0.1):
            if is_due():
                stop.set()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()
