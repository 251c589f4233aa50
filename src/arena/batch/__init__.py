"""Runs many tasks from one file, under one budget."""
