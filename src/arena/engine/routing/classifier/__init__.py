"""Stage one of routing: how much process a task needs, judged from its text alone."""

from arena.engine.routing.classifier.decide import Classification, classify

__all__ = ["Classification", "classify"]
