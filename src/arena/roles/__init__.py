"""Reads role files and lessons, and chooses roles for a task."""
