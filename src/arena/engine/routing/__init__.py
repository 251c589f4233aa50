"""Chooses the tier that a task starts at."""
