"""Runs on many machines, through Temporal and Postgres."""
