"""Shares claims, tried answers and outcomes within a team. Evidence stays with its finder."""
