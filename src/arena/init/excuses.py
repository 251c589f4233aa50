"""Decides which tests `init` offers to list in `allow_failing`."""

import re

from arena.checks.compare import is_named
from arena.checks.obstacles import Obstacle
from arena.init.consent import Consent, Question
from arena.init.plan import Attempt
from arena.init.search import Search
from arena.init.trying import Trier
from arena.languages.paths import name_of
from arena.workspace.snapshot import tree_at

# More failures than this share look like the task, or like a broken machine.
_FEW = 0.1
_HAS_STEPS = re.compile(r"&&|\b(make|p?npm|yarn|tox|sh|bash)\b| -x\b")
_MEANING = "These tests do not pass here. A change would be approved although they do not."


def agreed(trier: Trier, search: Search, best: Attempt, consent: Consent) -> list[str]:
    tests = _failing_when_committed(trier, best) + _held_back(best)
    tests = [test for test in tests if not is_named(test, trier.settings.allow_failing)]
    is_many = len(tests) > _FEW * sum(len(run.tests) for run in best.runs)
    # A test that only the sandbox stops is one that the user relies on.
    is_stopped = bool(_held_back(best)) or not all(_was_tried(o, search) for o in best.obstacles)
    hides = _hides_the_rest(trier, best)
    meaning = _MEANING + " What the check runs after them would never run." * hides
    question = Question.about("allow_failing", tests, meaning, is_many or is_stopped or hides)
    return tests if tests and consent.agrees(question) else []


def _hides_the_rest(trier: Trier, best: Attempt) -> bool:
    if not best.plan.commands:
        return any(run.failing and _HAS_STEPS.search(run.command) for run in best.runs)
    return any(
        run.failing and suite.ecosystem.stops_at_failure(suite.folder, command)
        for suite, command, run in zip(trier.suites, best.plan.commands, best.runs, strict=True)
    )


def _was_tried(obstacle: Obstacle, search: Search) -> bool:
    """Tell whether the tests were given the very thing, and failed all the same."""
    is_grant = obstacle.setting.startswith(("allow_", "carry"))
    return is_grant and any(plan.has(obstacle.setting, obstacle.value) for plan in search.attempts)


def _failing_when_committed(trier: Trier, best: Attempt) -> list[str]:
    """List the tests that fail on the last commit too. The others are for the new work to mend."""
    failing = [test for test in best.failing if not is_named(test, trier.settings.allow_failing)]
    if not failing or trier.store.project.revision("HEAD") is None:
        return []
    head = tree_at(trier.store, None, trier.tree)
    if all(name_of(c.path) == "arena.toml" for c in trier.store.changes(head, trier.tree)):
        return failing
    trier.notify("Some tests fail. Trying the last commit too.")
    before = set(trier.attempt(best.plan, head).failing)
    return [test for test in failing if test in before]


def _held_back(best: Attempt) -> list[str]:
    """List the skipped tests, if some of them skip only in the sandbox."""
    tests = (item for run in best.runs for item in run.tests.items()) if best.obstacles else ()
    is_cause = not best.failing
    return [test for test, outcome in tests if is_cause and outcome == "skipped"]
