"""Reads, publishes and transfers past runs."""
