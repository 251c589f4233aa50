"""`@lint` runs a linter, and counts only new diagnostics."""
