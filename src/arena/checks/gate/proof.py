"""Decides whether a passing check shows that the change mended something."""

from arena.checks import compare
from arena.checks.gate.trial import Trial
from arena.core.evidence import ProofBy


def proven_by(trial: Trial) -> ProofBy | None:
    """Say whose test shows a fix, and fill in `trial.delta.fixed`."""
    candidate, delta = trial.candidate, trial.delta
    protection = candidate.protection
    # The baseline's failure says nothing about a test that the user let the candidate rewrite.
    is_retold = any(map(protection.is_freed, protection.changed(candidate.tree)))
    if delta.fixed and not is_retold:
        return "user"
    return _shown_on_base_source(trial)


def _shown_on_base_source(trial: Trial) -> ProofBy | None:
    """Run the candidate's tests on the code as it was, if it changed any."""
    candidate, before, delta, now = trial.candidate, trial.before, trial.delta, trial.own.run
    could_tell = trial.is_command and candidate.altered.touches_tests
    run = trial.on_base_source() if could_tell else before
    if run.tree == candidate.tree:
        return "solver" if delta.fixed else None
    fixed = compare.compare(run.tests, now.tests).fixed
    if not run.passed and not run.tests and not run.timed_out and run.exit_code:
        # It did not even compile, so no test can have passed there but those that had before.
        fixed = [test for test, outcome in now.tests.items() if outcome == "passed"]
    known = before.tests
    # A file that does not load takes its old tests down with it, and those were never broken.
    delta.fixed = [
        t for t in fixed if t not in trial.flaky and (t in run.tests or known.get(t) != "passed")
    ]
    is_fix = not run.passed and now.passed and (not run.failing or run.runner == "tap")
    if not (delta.fixed or (is_fix and not trial.flaky)):
        return None
    return "solver" if could_tell else "user"
