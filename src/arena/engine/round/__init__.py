"""Plays the rounds of one job: solve, gather evidence, decide."""
