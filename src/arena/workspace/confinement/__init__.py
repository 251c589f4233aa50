"""Decides what an outside agent can read, write and learn from its environment."""
