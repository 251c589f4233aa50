"""The evidence that `decide` can ask for. The engine gathers each, and records it as a fact."""

from dataclasses import dataclass

from arena.core.finding import Finding


@dataclass(frozen=True)
class Examine:
    """Run the checks on the tree."""

    round: int
    tree: str


@dataclass(frozen=True)
class Review:
    """Ask one reviewer for its findings."""

    round: int
    tree: str
    role: str


@dataclass(frozen=True)
class Probe:
    """Run a finding's probe on the tree and on the base."""

    tree: str
    probe: str
    file: str | None = None


@dataclass(frozen=True)
class Predict:
    """Ask a model that sees only the task whether a right solution must pass the probe."""

    probe: str


@dataclass(frozen=True)
class Refer:
    """Put one finding to the referee, with the solver's objection if there is one."""

    tree: str
    finding: Finding
    dispute: str = ""


@dataclass(frozen=True)
class WriteTests:
    """Wait for the tester."""


@dataclass(frozen=True)
class RunTests:
    """Run the tester's tests on the tree."""

    tree: str


# Each of these is one step by itself. Referrals may share a conversation.
Single = Examine | Review | Probe | Predict | WriteTests | RunTests
Need = Single | Refer
