"""Failures that reach the user as one line: the cause, then the remedy."""

import errno
import shlex
import sys
from typing import ClassVar, Literal

Obstacle = Literal["environment", "provider", "reviewer"]


class ArenaError(Exception):
    exit_status: ClassVar[int] = 3

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        parts = (" ".join(part.split()) for part in (self.cause, self.remedy) if part)
        return " ".join(p if p[-1:] in ".?!。" else f"{p}." for p in parts)


class UsageError(ArenaError):
    """Bad usage or input. Nothing was spent."""

    exit_status = 2


class CannotJudge(ArenaError):
    """The run cannot reach a verdict now, and can be resumed."""

    reason: ClassVar[Obstacle] = "environment"


class SetupError(CannotJudge):
    """The machine lacks something: a tool, a sandbox, disk space."""


class DiskFull(SetupError):
    def __init__(
        self, cause: str = "The disk is full", remedy: str = "Free some space and try again"
    ) -> None:
        super().__init__(cause, remedy)


class ProviderError(CannotJudge):
    reason = "provider"


class ReviewerError(CannotJudge):
    reason = "reviewer"


class OverBudget(ArenaError):
    exit_status = 1


class Cancelled(ArenaError):
    exit_status = 130

    def __init__(self, cause: str = "Interrupted", remedy: str = "") -> None:
        super().__init__(cause, remedy)


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def missing_extra(part: str, extra: str) -> SetupError:
    """Only this very Python knows the name: another pip would look for it in a registry."""
    command = f"{shlex.quote(sys.executable)} -m pip install 'arena-harness[{extra}]'"
    return SetupError(f"{part} needs the `{extra}` extra", f"Run `{command}`")
