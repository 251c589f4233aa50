"""Holds what Arena knows of each programming language. `base.Language` says what that is."""
