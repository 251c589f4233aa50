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
    """Ask a model that sees only the task whether the finding expects the right thing."""

    finding: Finding


Need = Examine | Review | Probe | Predict
