"""Provides the embedded model and the hosted ones."""
