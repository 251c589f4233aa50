"""Reads the settings from flags, files and the environment."""

from arena.settings.home import Home
from arena.settings.loading import load, refuse_connections, restore
from arena.settings.schema import Price, Settings

__all__ = ["Home", "Price", "Settings", "load", "refuse_connections", "restore"]
