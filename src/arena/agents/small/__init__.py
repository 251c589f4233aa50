"""The built-in solver for a small model: one short question, one piece of code."""
