"""Whether a passing check shows that the change mended something."""

from arena.checks import compare
from arena.checks.gate.trial import Trial


def shows_fix(trial: Trial) -> bool:
    """Fills in `trial.delta.fixed`. Runs the candidate's tests on the base's source if need be."""
    candidate, before, delta, now = trial.candidate, trial.before, trial.delta, trial.own.run
    protection = candidate.protection
    # The baseline's failure says nothing about a test that the user let the candidate rewrite.
    is_retold = any(map(protection.is_freed, protection.changed(candidate.tree)))
    if delta.fixed and not is_retold:
        return True
    could_tell = trial.is_command and candidate.altered.touches_tests
    run = trial.on_base_source() if could_tell else before
    if run.tree == candidate.tree:
        return bool(delta.fixed)
    fixed = compare.compare(run.tests, now.tests).fixed
    if not run.passed and not run.tests and not run.timed_out and run.exit_code:
        # It did not even compile, so no test can have passed there but those that had before.
        fixed = [test for test, outcome in now.tests.items() if outcome == "passed"]
    known = before.tests
    # A file that does not load takes its old tests down with it, and those were never broken.
    delta.fixed = [
        t for t in fixed if t not in trial.flaky and (t in run.tests or known.get(t) != "passed")
    ]
    if delta.fixed or trial.flaky:
        return bool(delta.fixed)
    return not run.passed and now.passed and (not run.failing or run.runner == "tap")
