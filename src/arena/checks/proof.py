"""Whether a passing check shows that the change mended something."""

from arena.checks import compare
from arena.checks.trial import Trial


def shows_fix(trial: Trial) -> bool:
    """Fills in `trial.delta.fixed`. Runs the candidate's tests on the base's source if need be."""
    candidate, before, delta = trial.candidate, trial.before, trial.delta
    shield, tree = candidate.shield, candidate.tree
    changed = shield.changed(tree)
    # The baseline's failure says nothing about a test that has been rewritten or created since.
    retold = any(shield.is_test(p) and p not in candidate.guarded.files for p in changed)
    if delta.fixed and not retold:
        return True
    could_tell = retold or delta.new or candidate.guarded.files
    counter = shield.on_base_source(tree) if could_tell else before.tree
    if counter == tree:
        return bool(delta.fixed)
    run = before if counter == before.tree else trial.derive(counter, "base-source").run
    now = trial.own.run
    delta.fixed = compare.compare(run.tests, now.tests).fixed
    if not run.passed and not run.tests:
        # It did not even compile, so no test can have passed there but those that had before.
        known = before.tests
        delta.fixed = [t for t, o in now.tests.items() if o == "passed" and known.get(t) != o]
    return bool(delta.fixed) or (not run.passed and not run.failing and now.passed)
