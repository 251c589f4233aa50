"""Decides whether an answer may be sent, and sends it."""
