"""Notices when the code under test ends a plain test script before its assertions have run."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

hook: Any = __import__("_arena_hook")


class _Watch:
    def __init__(self) -> None:
        self.main: Any = None
        self.script = ""
        self.is_doctest = False
        self.excepthook: Any = None
        # The last call of an exit function: who made it, and where each frame stood.
        self.caller: str | None = None
        self.stack: list[tuple[Any, int]] = []

    def catch_main(self, frame: Any, event: str, _: Any) -> None:
        if event != "call" or frame.f_globals.get("__name__") != "__main__":
            return
        sys.setprofile(None)
        name = frame.f_code.co_filename
        self.is_doctest = name.endswith("/doctest.py")
        is_given = self.is_doctest or name in ("<string>", "<stdin>")
        self.script = "-c" if is_given else hook.in_project(name) or ""
        if self.script:
            import atexit

            self.main, self.excepthook = frame, sys.excepthook
            atexit.register(self.judge)
            sys.exit = self.noting(sys.exit, final=False)
            os._exit = self.noting(os._exit, final=True)

    def noting(self, leave: Any, final: bool) -> Any:
        owner = os.getpid()

        def noted(*status: Any, **named: Any) -> Any:
            frame: Any = sys._getframe(1)
            self.caller, self.stack = frame.f_code.co_filename, []
            while frame is not None:
                self.stack.append((frame.f_code, frame.f_lasti))
                frame = frame.f_back
            if final and os.getpid() == owner:
                self.judge(forced=True)
            return leave(*status, **named)

        return noted

    def judge(self, forced: bool = False) -> None:
        own = self.main.f_code.co_filename
        stop = (self.main.f_code, self.main.f_lasti)
        culprit = hook.in_project(self.caller) if self.caller != own else None
        has_crashed = hasattr(sys, "last_value")
        if _file_of(sys.exit):
            hook.emit(disarmed="sys.exit")
        if self.is_doctest:
            if self.caller != own:
                hook.emit(cut_short=self.script, file=culprit)
        elif forced and culprit and stop not in self.stack:
            # An exit handler or a thread has replaced the script's own status.
            hook.emit(cut_short=self.script, file=culprit)
        elif has_crashed and sys.excepthook is not self.excepthook:
            # Only the new hook can have made a success of that.
            hook.emit(cut_short=self.script, file=_file_of(sys.excepthook))
        elif stop in self.stack:
            if culprit and any(_cut(*at) for at in self.stack if at[0].co_filename == own):
                hook.emit(cut_short=self.script, file=culprit)
        elif _cut(*stop, has_crashed):
            hook.emit(cut_short=self.script)


def _file_of(function: Any) -> Any:
    return hook.in_project(getattr(getattr(function, "__code__", None), "co_filename", None))


def _cut(code: Any, offset: int, has_crashed: bool = False) -> bool:
    """Tell whether code that stopped here had assertions left, or was made to exit by an import."""
    import dis

    steps = list(dis.get_instructions(code))
    here = [step.opname for step in steps if step.offset <= offset][-1]
    if here.startswith(("RETURN", "RAISE", "RERAISE")):
        return False
    rest = [step for step in steps if step.offset > offset]
    asserts = any("assert" in f"{step.opname} {step.argrepr}".lower() for step in rest)
    return asserts or (here == "IMPORT_NAME" and not has_crashed)


def watch() -> None:
    if sys.getprofile() is None:
        sys.setprofile(_Watch().catch_main)
