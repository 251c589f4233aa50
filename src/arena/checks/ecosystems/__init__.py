"""Knows how each family of build tools runs a project's tests, and installs what they need."""
