"""Contests that count attempts. Models suggest, git gives the evidence, and the gate submits.

`service` is the way in for other parts, and cannot submit. `gate` is the only way out.
"""
