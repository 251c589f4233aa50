"""Collects per-test results from real runners, without changing the user's command."""
