"""Leaves the listed tests out of a run, or watches whether the other tests can affect them."""

from __future__ import annotations

from typing import Any

hook: Any = __import__("_arena_hook")


class Selection:
    """Reads the file that `Instrumentation` writes: a mode, then one test id a line."""

    def __init__(self) -> None:
        try:
            self.mode, *listed = hook.read(f"{hook.HERE}/selection").split("\n")
        except OSError:
            self.mode, listed = "", []
        self._listed = set(listed)
        self._effects: Any = None

    def collected(self, tests: list[str], fixtures: Any = ()) -> set[str]:
        """Report what the listed tests would run with, and give those that must not run."""
        if not self.mode:
            return set()
        left_out = self._listed.intersection(tests) if self.mode == "skip" else set()
        used = {name for test, name in fixtures if test in self._listed or self.mode == "skip"}
        hook.emit(left_out=list(left_out), imported=hook.loaded(hook.files()), fixtures=list(used))
        return left_out

    def starting(self, test: str, shared: Any = ()) -> None:
        """Call before a test's set-up. `shared` lists the objects that fixtures hold for tests."""
        if self.mode != "watch":
            return
        if test in self._listed:
            self._stop(is_last=False)
            return
        try:
            self._effects = self._effects or __import__("_arena_effects").Effects(shared)
        except Exception as error:
            self._give_up(repr(error))
        hook.emit(watched=[test])

    def finished(self) -> None:
        self._stop(is_last=True)

    def _stop(self, is_last: bool) -> None:
        effects, self._effects = self._effects, None
        if effects is None:
            return
        try:
            # What stays in the memory of a process with no test left to run affects nothing.
            found = effects.outside() or (not is_last and effects.in_memory())
        except Exception as error:
            found = repr(error)
        if found:
            self._give_up(found)

    def _give_up(self, effect: str) -> None:
        """Report the effect and stop watching, since one is enough."""
        hook.emit(side_effects=[effect])
        self.mode = ""
