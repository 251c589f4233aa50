"""Parses the command line, calls the engine and shows results. It decides nothing."""
