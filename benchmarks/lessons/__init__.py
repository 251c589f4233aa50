"""Measures whether a rejection teaches a rule that stops the fault, and nothing else."""
