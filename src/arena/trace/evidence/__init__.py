"""Gathers the evidence on each commit that could be the origin of a fault."""
