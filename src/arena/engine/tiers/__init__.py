"""Carries out a task at its tier: one answer, parallel attempts, or a plan."""
