"""Imports libraries of roles that were written for other tools."""
