"""Confines one command to a mount plan. Each back end is a module."""

from arena.workspace.sandbox.base import FAILURES, Sandbox
from arena.workspace.sandbox.choice import choose, network_of, way_to_namespaces

__all__ = ["FAILURES", "Sandbox", "choose", "network_of", "way_to_namespaces"]
