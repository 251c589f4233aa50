"""Combines the model's probabilities and the project's past tasks into one decision."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena.core.task import KINDS, Tier
from arena.engine.routing.classifier.features import features
from arena.engine.routing.classifier.model import TIERS, Chances, shipped
from arena.engine.routing.classifier.precedent import pull


@dataclass(frozen=True)
class Classification:
    tier: Tier
    kind: str
    confidence: float
    """The chance that the tier is right."""
    edits: bool
    """The task must change or create files in the project, so it is not simple."""
    kind_confidence: float


def classify(text: str, examples: Sequence[tuple[str, Tier]] = ()) -> Classification:
    """Classify a task. `examples` are past tasks, each with the tier that it needed."""
    chances = shipped().chances(features(text))
    return decide(Chances(pull(chances.tiers, text, examples), chances.kinds, chances.edits))


def decide(chances: Chances) -> Classification:
    simple, medium, complex_ = chances.tiers
    # Both models must allow it: "rename getUser to snake case" only sounds like an edit.
    edits = chances.edits > max(0.5, simple)
    if edits and simple > medium:
        simple, medium = 0.0, max(medium, chances.edits - complex_)
    tiers = [simple, medium, complex_]
    best = max(tiers[1:] if edits else tiers)
    return Classification(
        tier=TIERS[tiers.index(best, int(edits))],
        kind=KINDS[chances.kinds.index(max(chances.kinds))],
        confidence=round(best, 3),
        edits=edits,
        kind_confidence=max(chances.kinds),
    )
