"""Tells a check that cannot work here from one that fails, and names the setting that mends it."""

from arena.checks.obstacles.finding import find
from arena.checks.obstacles.obstacle import Obstacle

__all__ = ["Obstacle", "find"]
