"""Folds events into what people read: the state of a run, summaries and statistics."""
