"""Reads and writes text formats: encodings, Markdown, tables and diffs."""
