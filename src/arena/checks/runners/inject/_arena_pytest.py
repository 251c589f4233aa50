"""Reports each test as a pytest plugin, then tries the canaries. PYTEST_DONT_REWRITE"""

from __future__ import annotations

import contextlib
import os
from typing import Any

import pytest

hook: Any = __import__("_arena_hook")
canary: Any = __import__("_arena_canary")


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Any:
    # A run that dies here has begun and not ended, which shows even where a pipe hides its status.
    if (yield).excinfo and hook.BUSY not in os.environ:
        hook.emit(begin="pytest")


def pytest_configure(config: Any) -> None:
    is_worker = hasattr(config, "workerinput")
    if hook.BUSY in os.environ and not is_worker:
        return
    config.pluginmanager.register(_Observer(), "arena-observer")
    selection = __import__("_arena_selection").Selection()
    if selection.mode:
        config.pluginmanager.register(_Selector(selection, config), "arena-selector")
    if not is_worker:
        os.environ[hook.BUSY] = "1"
        config.add_cleanup(lambda: os.environ.pop(hook.BUSY, None))
        # One module that does not import must not hide the others. The status is still a failure.
        config.option.continue_on_collection_errors = True
        config.pluginmanager.register(_Reporter(), "arena-reporter")


class _Observer:
    """Watches the tests in their own process, which under xdist is not the reporting one."""

    def __init__(self) -> None:
        self.cases: dict[type, Any] = {}
        self.chancy = False
        self.sample: Any = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self, item: Any) -> Any:
        before = hook.chance()
        case = getattr(item, "_testcase", None) or getattr(item, "_instance", None)
        if hasattr(case, "assertEqual"):
            self.cases[type(case)] = case
        yield
        self.chancy = hook.chance() != before

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Any:
        error = call.excinfo
        report = (yield).get_result()
        error = call.excinfo or error
        report.arena = {"chancy": self.chancy, **(hook.last_place(error.tb) if error else {})}
        if call.when != "call" or item is self.sample:
            return
        if error and report.passed and error.errisinstance(AssertionError):
            hook.emit(disarmed="pytest's report of a failed test")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self, session: Any) -> Any:
        yield
        if session.items:
            with contextlib.suppress(Exception):
                canary.try_assertions(self.cases.values())
            with contextlib.suppress(Exception):
                self._try_failing_test(session)

    def _try_failing_test(self, session: Any) -> None:
        """Send a failing function through pytest's own machinery, without logging it."""
        from _pytest import runner

        ran = []

        def test_canary() -> None:
            ran.append(True)
            raise AssertionError

        item = pytest.Function.from_parent(session, name="test_canary", callobj=test_canary)
        item.funcargs = dict.fromkeys(item._fixtureinfo.argnames)
        self.sample = item
        call = runner.CallInfo.from_call(item.runtest, "call")
        if pytest.TestReport.from_item_and_call(item, call).passed or not ran:
            hook.emit(disarmed="a failing pytest test")


class _Selector:
    def __init__(self, selection: Any, config: Any) -> None:
        self.selection = selection
        self.shared: list[Any] = []
        coverage = config.pluginmanager.getplugin("_cov")
        if hasattr(coverage, "options") and selection.mode == "skip":
            # Only a run of all the tests can be held to a threshold.
            coverage.options.cov_fail_under = 0

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> Any:
        yield
        fixtures = ((item.nodeid, name) for item in items for name in _fixtures(item))
        left_out = self.selection.collected([item.nodeid for item in items], fixtures)
        items[:] = [item for item in items if item.nodeid not in left_out]

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> Any:
        self.selection.starting(item.nodeid, self.shared)
        yield

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Any:
        outcome = yield
        if fixturedef.scope != "function" and not outcome.excinfo:
            value = outcome.get_result()
            if value is not None and not type(value).__module__.startswith("_pytest."):
                self.shared.append(value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        self.selection.finished()
        # Status 5 says that no test ran, and would end a chain of commands.
        if self.selection.mode == "skip" and session.exitstatus == 5:
            session.exitstatus = 0


def _fixtures(item: Any) -> list[Any]:
    """Name the fixtures that a test uses, each with the place where it is defined."""
    used = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return [f"{getattr(one, 'baseid', '')}::{name}" for name in used for one in used[name]]


class _Reporter:
    def __init__(self) -> None:
        self.open: dict[str, dict[str, Any]] = {}
        self.count = 0
        hook.emit(begin="pytest")

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            name = report.nodeid or "(collection)"
            hook.emit(test=name, outcome=report.outcome, message=_message(report))

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.outcome == "rerun":
            self.open.pop(report.nodeid, None)
            return
        record = self.open.setdefault(report.nodeid, {})
        is_news = report.failed or (not record and (report.skipped or report.when == "call"))
        # A subtest that passed or was skipped says nothing of the test around it.
        is_part = hasattr(report, "context") and not report.failed
        if is_news and not is_part and record.get("outcome") != "failed":
            record.update(getattr(report, "arena", {}), outcome=report.outcome)
            is_told = report.failed or isinstance(report.longrepr, tuple)
            record["message"] = _message(report) if is_told else ""

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self.count += 1
        hook.emit(test=nodeid, **(self.open.pop(nodeid, None) or {"outcome": "skipped"}))

    def pytest_sessionfinish(self, session: Any) -> None:
        for nodeid, record in self.open.items():
            hook.emit(test=nodeid, **(record or {"outcome": "failed"}))
        if self.count >= session.testscollected or session.config.option.collectonly:
            hook.emit(end=True)


def _message(report: Any) -> str:
    # A skip is told as its file, its line and its reason.
    if isinstance(report.longrepr, tuple):
        return str(report.longrepr[-1])[:300]
    crash = getattr(report.longrepr, "reprcrash", None)
    lines = str(report.longrepr).strip().splitlines() or [""]
    return str(crash.message if crash else lines[-1].lstrip("E "))[:300]
