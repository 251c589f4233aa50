"""Produces the evidence: runs the checks, and looks for tampering."""
