"""Plays contests that count attempts: models suggest, git gives the evidence, the gate submits.

Other parts use `service`, which cannot submit. Only `submission.gate` sends answers.
"""
