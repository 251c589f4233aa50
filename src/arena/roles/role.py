"""Defines a role, with all that it inherits resolved."""

from dataclasses import dataclass
from typing import Literal

from arena.messages import Language

Seat = Literal["solver", "reviewer", "staff"]

SEATS: tuple[Seat, ...] = ("solver", "reviewer", "staff")
TOOLS = ("read", "search", "edit", "run")
# Each kind of evidence, and the check that gives it.
EVIDENCE = {
    "diff": "",
    "tests": "COMMAND",
    "screenshots": "@page",
    "accessibility": "@page",
    "service": "@service",
    "timings": "@speed",
    "diagnostics": "@lint",
    "sources": "@prose",
}


@dataclass(frozen=True, kw_only=True)
class Role:
    id: str
    name: str
    name_zh: str = ""
    version: int = 1
    seat: Seat = "solver"
    description: str = ""
    # What it answers for, in sentences. A rejection goes to the role with the closest one.
    duties: tuple[str, ...] = ()
    # Without lessons: a review takes those from `relevance.relevant`, whoever owns them.
    checklist: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    # None allows every tool.
    tools: tuple[str, ...] | None = None
    # "built-in", "user", "project" or the name of an added library.
    origin: str = "built-in"

    def name_in(self, language: Language) -> str:
        return self.name_zh if language == "zh" and self.name_zh else self.name


def narrowed(
    allowed: tuple[str, ...] | None, asked: tuple[str, ...] | None
) -> tuple[str, ...] | None:
    """Intersect two sets of tools: a role can give up tools, and never gain one."""
    if allowed is None or asked is None:
        return asked if allowed is None else allowed
    return tuple(tool for tool in allowed if tool in asked)
