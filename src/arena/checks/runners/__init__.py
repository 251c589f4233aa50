"""Per-test results from real runners, read without changing the user's command."""
