"""Stores a project's trees, checks them out, and runs commands on them in a sandbox."""
