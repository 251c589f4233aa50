"""Connects Arena to agents' hooks and to pull requests."""
