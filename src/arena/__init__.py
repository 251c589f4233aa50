"""Models propose. Evidence approves.

The names in `__all__` are the whole public API. Each is loaded when it is first used.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from arena.api import run, verify
    from arena.contest.platform import Platform
    from arena.core.budget import Usage
    from arena.core.errors import ArenaError
    from arena.core.evidence import Execution, Tests
    from arena.core.finding import Finding
    from arena.core.protocols import (
        Attempt,
        Brief,
        Check,
        Desk,
        Dossier,
        Observation,
        Reviewer,
        Solver,
    )
    from arena.core.result import Result

__all__ = [
    "ArenaError",
    "Attempt",
    "Brief",
    "Check",
    "Desk",
    "Dossier",
    "Execution",
    "Finding",
    "Observation",
    "Platform",
    "Result",
    "Reviewer",
    "Solver",
    "Tests",
    "Usage",
    "run",
    "verify",
]

_HOMES = {
    "ArenaError": "core.errors",
    "Execution": "core.evidence",
    "Finding": "core.finding",
    "Platform": "contest.platform",
    "Result": "core.result",
    "Tests": "core.evidence",
    "Usage": "core.budget",
    "run": "api",
    "verify": "api",
}


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'arena' has no attribute {name!r}")
    return getattr(importlib.import_module(f"arena.{_HOMES.get(name, 'core.protocols')}"), name)


def __dir__() -> list[str]:
    return __all__
