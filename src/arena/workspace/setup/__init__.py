"""Runs `setup`, and keeps each result for every tree that would give the same."""
