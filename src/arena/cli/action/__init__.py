"""`arena action`, which the GitHub Action calls."""
