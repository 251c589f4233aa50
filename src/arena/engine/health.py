"""Whether this machine, the settings and the project are fit for a run."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from arena.core.errors import ArenaError, SetupError
from arena.engine.crew import Crew, Objects
from arena.engine.teachings import Teachings
from arena.journal.opening import open_journal
from arena.models.registry import describe
from arena.settings import Home, Settings, load
from arena.workspace import sandbox
from arena.workspace.git import git
from arena.workspace.project import Project

_LEAST_FREE = 200_000_000


@dataclass(frozen=True)
class Item:
    name: str
    # "absent" is an optional part that is not there.
    state: Literal["ok", "absent", "failed"]
    detail: str


class Absent(ArenaError):
    pass


@dataclass
class Patient:
    path: Path
    flags: Mapping[str, Any]
    warnings: list[str] = field(default_factory=list)

    @cached_property
    def home(self) -> Home:
        return Home.find()

    @cached_property
    def project(self) -> Project:
        return Project.find(self.path)

    @cached_property
    def settings(self) -> Settings:
        root, read = self.project.root, self.project.read
        return load(self.flags, home=self.home, root=root, read=read, warn=self.warnings.append)


Test = Callable[[Patient], str]


def examine(patient: Patient, more: Mapping[str, Test] | None = None) -> list[Item]:
    """A test says what it found, or raises. A fault that several meet is listed once."""
    tests: dict[str, Test] = {
        "git": lambda _: git("--version", cwd=Path("/")).decode().strip(),
        "settings": _settings,
        "sandbox": _sandbox,
        "disk": _disk,
        "journal": _journal,
        "roles": _roles,
        "agents": _agents,
        "browser": _browser,
        **(more or {}),
    }
    items: dict[str, Item] = {}
    for name, test in tests.items():
        try:
            item = Item(name, "ok", test(patient))
        except (ArenaError, OSError) as error:
            item = Item(name, "absent" if isinstance(error, Absent) else "failed", str(error))
        items.setdefault(item.detail, item)
    return list(items.values())


def _settings(patient: Patient) -> str:
    checks = ", ".join(patient.settings.checks) or "the project's own"
    return " ".join([f"yours in {patient.home.settings}; checks: {checks}.", *patient.warnings])


def _sandbox(patient: Patient) -> str:
    if not patient.settings.sandbox:
        raise Absent("Turned off in the settings")
    with tempfile.TemporaryDirectory() as sample:
        chosen = sandbox.choose(Path(sample))
    return chosen.name + ("" if chosen.layers else "; dependency folders are read-only")


def _disk(patient: Patient) -> str:
    places = (patient.project.root, patient.home.cache, patient.home.models)
    there = [next(p for p in (place, *place.parents) if p.exists()) for place in places]
    free, place = min((shutil.disk_usage(place).free, place) for place in there)
    if free < _LEAST_FREE:
        raise SetupError(f"Only {free // 10**6} MB are free at {place}", "Free some space")
    return f"{free / 10**9:.1f} GB free"


def _journal(patient: Patient) -> str:
    journal = open_journal(patient.project, patient.settings, patient.home, create=False)
    with contextlib.closing(journal):
        return f"{journal.database.query('SELECT COUNT(*) FROM runs')[0][0]} run(s)"


def _roles(patient: Patient) -> str:
    teachings = Teachings.on_disk(patient.project, patient.home)
    return f"{len(teachings.library.all())} roles, {len(teachings.lessons)} lesson(s)"


def _agents(patient: Patient) -> str:
    crew = Crew(patient.settings, patient.home, Objects(), lambda _: None)
    crew.require_programs(patient.path)
    models = filter(None, (crew.solver_model, crew.reviewer_model, crew.strong_model))
    said = [describe(model.spec, patient.settings, patient.home) for model in models]
    said += [outsider.command for outsider in (crew.solver, crew.reviewer) if outsider]
    return "; ".join(dict.fromkeys(said))


def _browser(patient: Patient) -> str:
    from arena.checks.builtin.page.check import find_browser

    try:
        return str(find_browser(patient.settings))
    except SetupError as error:
        raise Absent(error.cause, error.remedy) from None
