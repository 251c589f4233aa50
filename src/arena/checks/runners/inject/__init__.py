"""Holds the files that run inside a check's processes. They import nothing of Arena."""
