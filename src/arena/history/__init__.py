"""Tracing a fault through git history."""
