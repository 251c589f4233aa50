"""Runs the tester once for a run, on the base, while the solver works."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from arena.agents.external.command import CommandTester
from arena.agents.judging.tester import write_tests
from arena.checks.findings.written_tests import WrittenTests
from arena.core.events import Began
from arena.core.facts import Tested, TestsWritten
from arena.engine.context import Run
from arena.engine.job import Job
from arena.engine.round.agent_workspace import AgentWorkspace

TESTER = "tester"


class Tester:
    """Every round, attempt and phase of the run waits for the same tests."""

    def __init__(self, run: Run, job: Job, pool: ThreadPoolExecutor, is_expected: bool) -> None:
        self._run, self._job, self._pool = run, job, pool
        self.is_expected = is_expected
        self._written: Future[TestsWritten] | None = None
        self._lock = threading.Lock()

    def start(self) -> Future[TestsWritten]:
        with self._lock:
            self._written = self._written or self._pool.submit(self._write_and_try)
            return self._written

    def written(self) -> TestsWritten:
        return self.start().result()

    def tested(self, tree: str) -> Tested:
        return self._tested(self.written(), tree)

    def _tested(self, written: TestsWritten, tree: str) -> Tested:
        def run_tests() -> Tested:
            side = self._job.task.say(f"run.on_{'base' if tree == self._job.base else 'change'}")
            who = f"{side}{', '.join(written.files)}"
            self._run.log.append(Began(scope=TESTER, step="try", who=who))
            return self.tests.run(written, tree, self._job.checks.proving)

        return self._run.log.step(f"tester/tested/{tree}", Tested, run_tests)

    @property
    def tests(self) -> WrittenTests:
        run, job = self._run, self._job
        return WrittenTests(run.workspace.for_part(job.cancel), job.task, job.base)

    def _write_and_try(self) -> TestsWritten:
        written = self._run.log.step("tester/written", TestsWritten, self._write)
        self._tested(written, self._job.base)
        return written

    def _write(self) -> TestsWritten:
        run, job, seat = self._run, self._job, self._run.agents.tester
        assert seat
        is_command = isinstance(seat.holder, CommandTester)
        if not is_command and (earlier := run.earlier_tests.for_same_task(seat.name)):
            return earlier
        run.limits.check()
        run.log.append(Began(scope=TESTER, step="test", who=seat.name))
        step, checks = run.retried("tester/write"), job.checks.visible
        with AgentWorkspace(run, job, job.base, seat=TESTER, agent=seat.name, step=step) as desk:
            if isinstance(seat.holder, CommandTester):
                tests = seat.holder.write_tests(job.task, checks, desk)
            else:
                respondent = run.respondent(seat.holder, step, TESTER, job.cancel)
                tests = write_tests(respondent, job.task, checks, desk)
            left = desk.capture()
        written = replace(self.tests.keep(left, tests, any_new_file=is_command), tester=seat.name)
        inherited = run.earlier_tests.of_parent()
        return self.tests.joined(inherited, written) if inherited else written


@contextlib.contextmanager
def testing(run: Run, job: Job, is_code: bool) -> Iterator[Job]:
    """Give the job with its tester, if it has one. A tester that is still at work is stopped."""
    is_expected = run.agents.tests(is_code)
    # The route is a guess from the task's words, so under `run` the change has the last word.
    if run.agents.tester is None or (run.state.started.verifies and not is_expected):
        yield job
        return
    own = replace(job, scope=TESTER, cancel=run.limits.part())
    with ThreadPoolExecutor(1, "arena-tester") as pool:
        try:
            yield replace(job, tester=Tester(run, own, pool, is_expected))
        finally:
            own.cancel.set()
