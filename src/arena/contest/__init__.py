"""Plays contests that count attempts: models suggest, git gives the evidence, the gate submits.

`service` is the way in for other parts, and cannot submit. `gate` is the only way out.
"""
