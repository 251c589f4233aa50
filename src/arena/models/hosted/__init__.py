"""Talks to models behind an HTTP API."""
