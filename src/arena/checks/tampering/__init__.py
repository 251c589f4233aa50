"""Detects changes that defeat the checks instead of passing them."""
