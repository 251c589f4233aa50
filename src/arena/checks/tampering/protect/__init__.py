"""Separates the checks' files from the work, and finds what a candidate did to them."""
