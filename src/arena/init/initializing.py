"""Carries `arena init` out: reads what the user has, searches, and writes what was found."""

import glob
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.checks.compare import is_named
from arena.checks.discover import suites
from arena.checks.faults import some
from arena.core.errors import ArenaError, SetupError, UsageError
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.engine import project_settings
from arena.init import excuses
from arena.init.consent import MEANINGS, Ask, Consent, Question
from arena.init.files import SettingsFiles
from arena.init.plan import LISTS, Attempt, count
from arena.init.search import Search
from arena.init.trying import Trier, ending, outcome
from arena.settings import Home, Settings
from arena.settings.schema import USER_ONLY
from arena.settings.trust import Trust
from arena.workspace import sandbox
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store

Notify = Callable[[str], None]
_TIME_MARGIN = 4


@dataclass(frozen=True)
class Initialized:
    file: Path
    settings: dict[str, Any]
    # What a project may not set for itself goes to the user's own file.
    own_file: Path
    own_settings: dict[str, Any]
    runs: tuple[CheckRun, ...]
    notes: list[str]


def initialize(project: Project, home: Home, ask: Ask, notify: Notify) -> Initialized:
    """Find settings under which every check works, and only then write them."""
    consent, files = Consent(ask), SettingsFiles(project, home)
    settings = _settings(project, home, consent, notify)
    trier = _trier(Store(project), home, settings, notify)
    is_open = _is_network_open(trier)
    search = Search(trier, lambda plan: consent.allows(plan, settings, is_open))
    best = search.best()
    if best.broken:
        raise _failure(best, consent)
    failing = excuses.agreed(trier, search, best, consent)
    if best.obstacles and not failing:
        raise _failure(best, consent)
    values = _values(trier, best, failing)
    shared = {name: value for name, value in values.items() if name not in USER_ONLY}
    own = {name: value for name, value in values.items() if name in USER_ONLY}
    notes = _notes(search, best, consent, [*settings.allow_failing, *failing])
    if not files.add(shared, own, consent):
        notes.append("Commit arena.toml before `verify`, since it holds edits of your own.")
    return Initialized(project.root / files.path, shared, home.settings, own, best.runs, notes)


def _settings(project: Project, home: Home, consent: Consent, warn: Notify) -> Settings:
    """Read the user's settings. A `setup` among them is about to be run."""
    waiting = project_settings.untrusted_setups(project, home)
    for one in waiting:
        meaning = f"It stands in {one.file}. {MEANINGS['setup']}"
        if not consent.agrees(Question("setup", one.shown, meaning)):
            cause = f"{one.file} holds what you have not agreed to: {one.shown}"
            raise UsageError(cause, "Take it out, or run `arena init --yes` to agree")
    Trust(home, project.root).grant(waiting)
    return project_settings.for_init(project, home, warn)


def _trier(store: Store, home: Home, settings: Settings, notify: Notify) -> Trier:
    tree = snapshot(store)
    found = suites(store, tree)
    if not found and not settings.checks:
        raise UsageError(
            "This project has no check that Arena can find",
            'Write `checks = ["COMMAND"]` in arena.toml, and run `arena init` again',
        )
    return Trier(store, home, settings, tree, found, notify)


def _is_network_open(trier: Trier) -> bool:
    return not trier.settings.sandbox or sandbox.choose(trier.store.path / "info").offline == "open"


def _failure(best: Attempt, consent: Consent) -> ArenaError:
    if best.obstacles:
        cause, remedy = best.obstacles[0].cause, best.obstacles[0].remedy
    else:
        run = best.broken[0]
        cause = f"The check `{run.command}` {_fault(best, run)}"
        remedy = "Raise `check_timeout`" if run.timed_out else "Mend that, or name another check"
        remedy += " in arena.toml, and run `arena init` again"
    waiting = [q for q in consent.unanswered if q.name != "allow_failing"]
    # The other ways to install are tried only after the first.
    later = [q for q in waiting if q.name == "setup"][1:]
    waiting = [q for q in waiting if q not in later]
    if not waiting:
        return SetupError(f"No setting was written. {cause}", remedy)
    return UsageError(f"No setting was written. {cause}", ". ".join(map(_way_to_agree, waiting)))


def _fault(attempt: Attempt, run: CheckRun) -> str:
    if run.command in attempt.blind:
        return "passes without testing the project's source"
    return f"does not work here ({outcome(run)}): {ending(run, 700)}"


def _way_to_agree(question: Question) -> str:
    how = "on a terminal" if question.needs_a_person else "with --yes"
    where = ", which runs only in Arena's own copies" if question.name == "setup" else ""
    return f"To agree to `{one_line(question.setting, 300)}`{where}, run `arena init` {how}"


def _values(trier: Trier, best: Attempt, failing: list[str]) -> dict[str, Any]:
    plan, settings = best.plan, trier.settings
    needed = math.ceil(_TIME_MARGIN * max(run.seconds for run in best.runs))
    is_short = settings.check_timeout == Settings.check_timeout < needed
    values: dict[str, Any] = {
        "checks": plan.commands and trier.checks(plan),
        "setup": plan.setup,
        **{name: getattr(plan, name) for name in (*LISTS, "allow_network")},
        # An id is read as a pattern too, and must name its own test alone.
        "allow_failing": tuple(glob.escape(t) if re.search(r"[*?]", t) else t for t in failing),
        "check_timeout": is_short and needed,
    }
    return {name: value for name, value in values.items() if value}


def _notes(search: Search, best: Attempt, consent: Consent, excused: list[str]) -> list[str]:
    notes = [
        f"`{one}` passes even when the source is ruined, so it guards little." for one in best.blind
    ]
    if left := [test for test in best.failing if not is_named(test, excused)]:
        notes.append(f"These tests fail, so only a change that mends them passes: {some(left)}.")
    with_setup = [attempt for attempt in search.attempts.values() if attempt.plan.setup]
    if with_setup and not best.plan.setup:
        run = (with_setup[0].broken or with_setup[0].runs)[0]
        said = outcome(run)
        notes.append(f"The checks use what you have installed, since a `setup` did worse: {said}")
    if skipped := sum(count(run, "skipped") for run in best.runs):
        notes.append(
            f"{skipped} test(s) are skipped, so they guard nothing. "
            "If they need more packages, install those in `setup`."
        )
    return notes + [f"{_way_to_agree(question)}." for question in consent.unanswered]
