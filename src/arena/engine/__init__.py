"""Routing, the round, the pipelines, the monitor and training."""
