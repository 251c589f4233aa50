"""Runs other programs as solver or reviewer."""
