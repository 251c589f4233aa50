"""Holds the code that runs inside the check, under whichever interpreter the project uses."""
