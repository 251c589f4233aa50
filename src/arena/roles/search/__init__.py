"""Ranks roles for a task by their words and by sentence vectors."""
