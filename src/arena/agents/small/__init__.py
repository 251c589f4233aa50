"""Solves with a small model: one short question, one piece of code."""
