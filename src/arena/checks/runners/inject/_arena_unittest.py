"""Reports what unittest's text runner sees, then tries the canaries."""

from __future__ import annotations

import contextlib
import os
import sys
from typing import Any

hook: Any = __import__("_arena_hook")
_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addSubTest": "failed",
}
_NOT_IMPORTED = ("unittest.loader._FailedTest.", "unittest.loader.ModuleSkipped.")


def join(runner: Any) -> None:
    run = runner.TextTestRunner.run

    def reporting_run(self: Any, test: Any) -> Any:
        if hook.BUSY in os.environ:
            return run(self, test)
        listener, make = _Listener(), self._makeResult
        self._makeResult = lambda: listener.listen(make())
        os.environ[hook.BUSY] = "1"
        hook.emit(begin="unittest")
        try:
            with _selecting(test) as left_out:
                result = run(self, test)
            # From Python 3.12 on, a run of no tests is a failure.
            result.testsRun += len(left_out)
        finally:
            os.environ.pop(hook.BUSY, None)
            del self._makeResult
            listener.flush()
        with contextlib.suppress(Exception):
            __import__("_arena_canary").try_assertions(listener.cases.values())
            _try_failing_test()
        if not result.shouldStop:
            hook.emit(end=True)
        return result

    runner.TextTestRunner.run = reporting_run


@contextlib.contextmanager
def _selecting(suite: Any) -> Any:
    import unittest

    selection = __import__("_arena_selection").Selection()
    left_out = selection.collected(_prune(suite, ())) if selection.mode else ()
    if left_out:
        _prune(suite, left_out)
    kind: Any = unittest.TestSuite
    tear_down = kind._tearDownPreviousClass

    # A suite calls this ahead of each test, and of the set-up of its class and module.
    def announce(self: Any, test: Any, result: Any) -> Any:
        if test is not None:
            selection.starting(test.id())
        return tear_down(self, test, result)

    if selection.mode == "watch":
        kind._tearDownPreviousClass = announce
    try:
        yield left_out
    finally:
        kind._tearDownPreviousClass = tear_down
        selection.finished()


def _prune(suite: Any, left_out: Any) -> list[str]:
    """Take these tests out of a suite, and name those that remain."""
    if not hasattr(suite, "_tests"):
        return [suite.id()] if hasattr(suite, "id") else []
    suite._tests[:] = [t for t in suite._tests if not (hasattr(t, "id") and t.id() in left_out)]
    return [name for part in suite._tests for name in _prune(part, left_out)]


class _Listener:
    def __init__(self) -> None:
        self.records: dict[str, dict[str, Any]] = {}
        self.cases: dict[type, Any] = {}
        self.chance = hook.chance()

    def listen(self, result: Any) -> Any:
        for name in _OUTCOMES:
            setattr(result, name, self._noting(name, getattr(result, name)))
        return result

    def _noting(self, name: str, method: Any) -> Any:
        def noted(test: Any, *details: Any) -> Any:
            error = details[-1] if details and isinstance(details[-1], tuple) else None
            if name != "addSubTest" or error:
                self._note(getattr(test, "test_case", test), _OUTCOMES[name], error)
            if name == "addSkip" and details and test.id() in self.records:
                self.records[test.id()].setdefault("message", str(details[0])[:300])
            return method(test, *details)

        return noted

    def _note(self, test: Any, outcome: str, error: Any) -> None:
        name = test.id()
        for prefix in _NOT_IMPORTED:
            name = name.replace(prefix, "")
        if hasattr(test, "assertEqual"):
            self.cases[type(test)] = test
        before, self.chance = self.chance, hook.chance()
        record = {"outcome": outcome, "chancy": before is not None and before != self.chance}
        record.update(hook.last_place((error or sys.exc_info())[2]))
        if error:
            lines = str(error[1]).strip().splitlines() or [""]
            said = lines[-1] if issubclass(error[0], ImportError) else lines[0]
            record["message"] = f"{error[0].__name__}: {said}"[:300]
        elif outcome == "failed":
            record["message"] = "Unexpected success"
        if self.records.get(name, {}).get("outcome") != "failed":
            self.records[name] = record

    def flush(self) -> None:
        for name, record in self.records.items():
            hook.emit(test=name, **record)


def _try_failing_test() -> None:
    import unittest

    class Canary(unittest.TestCase):
        def test_canary(self) -> None:
            raise AssertionError

    result = unittest.TestResult()
    Canary("test_canary").run(result)
    if result.wasSuccessful():
        hook.emit(disarmed="a failing unittest test")
