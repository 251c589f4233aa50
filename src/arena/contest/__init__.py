"""Candidates, the ledger, the submission gate and platforms."""
