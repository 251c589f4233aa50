"""Judges from a task's text alone which tier it needs: the first stage of routing."""

from arena.engine.routing.classifier.decide import Classification, classify

__all__ = ["Classification", "classify"]
