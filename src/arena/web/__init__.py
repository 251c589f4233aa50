"""Serves the live board and its JSON API."""
