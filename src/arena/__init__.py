"""Models propose. Evidence approves.

The names in `__all__` are the whole public API, and every submodule is private: see
docs/stability.md. Each name is loaded when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arena.api import answer, run, verify
    from arena.contest.platform import Challenge, Platform, Response, Snapshot, Submission, Track
    from arena.core.budget import Usage
    from arena.core.errors import ArenaError
    from arena.core.evidence import Execution, Tests
    from arena.core.finding import Finding
    from arena.core.protocols import (
        Attempt,
        Brief,
        Check,
        Desk,
        Dispute,
        Dossier,
        Observation,
        Reviewer,
        Solver,
    )
    from arena.core.result import Question, Requirement, Result

__all__ = [
    "ArenaError",
    "Attempt",
    "Brief",
    "Challenge",
    "Check",
    "Desk",
    "Dispute",
    "Dossier",
    "Execution",
    "Finding",
    "Observation",
    "Platform",
    "Question",
    "Requirement",
    "Response",
    "Result",
    "Reviewer",
    "Snapshot",
    "Solver",
    "Submission",
    "Tests",
    "Track",
    "Usage",
    "answer",
    "run",
    "verify",
]

_HOMES = {
    "api": "answer run verify",
    "contest.platform": "Challenge Platform Response Snapshot Submission Track",
    "core.budget": "Usage",
    "core.errors": "ArenaError",
    "core.evidence": "Execution Tests",
    "core.finding": "Finding",
    "core.protocols": "Attempt Brief Check Desk Dispute Dossier Observation Reviewer Solver",
    "core.result": "Question Requirement Result",
}


def __getattr__(name: str) -> object:
    for module, names in _HOMES.items():
        if name in names.split():
            return getattr(importlib.import_module(f"arena.{module}"), name)
    raise AttributeError(f"module 'arena' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
