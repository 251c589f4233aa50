"""Locates a reviewer's findings and runs their probes."""
