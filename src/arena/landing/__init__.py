"""Brings judged work into the user's files or onto a branch, one run or many."""
