"""Runs what a new README tells its reader to run."""
