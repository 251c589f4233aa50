"""Lets a model or an agent search the history, and keeps only the claims that git confirms."""
