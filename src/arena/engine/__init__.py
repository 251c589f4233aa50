"""Carries out one run: takes the task in, routes it, plays its rounds and records its verdict."""
