"""Talks to models and to external agents."""
