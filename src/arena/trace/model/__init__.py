"""Lets a model search the history, and keeps only the claims that git confirms."""
