"""Runs the checks on a candidate, and records what they showed."""
