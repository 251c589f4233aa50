"""Traces a contest's commits in worker processes that hold no credential."""
