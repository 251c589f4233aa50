"""Reads and edits the files of a checkout for a model."""
