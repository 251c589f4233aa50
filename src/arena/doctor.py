"""Checks whether this machine, the settings and the project are fit for a run."""

import contextlib
import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from arena.agents.external.presets import PRESETS
from arena.core.errors import ArenaError, SetupError
from arena.engine import project_settings
from arena.engine.agents import Agents, Objects
from arena.engine.guidance import Guidance
from arena.journal.opening import open_journal
from arena.models.registry import describe
from arena.settings import Home, Settings
from arena.workspace import sandbox
from arena.workspace.git import git
from arena.workspace.project import Project
from arena.workspace.store import Store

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
class DoctorContext:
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
        return project_settings.for_run(self.project, self.home, self.flags, self.warnings.append)


Test = Callable[[DoctorContext], str]


def examine(context: DoctorContext, more: Mapping[str, Test] | None = None) -> list[Item]:
    """Run each test, which describes what it found or raises. A shared fault is listed once."""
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
            item = Item(name, "ok", test(context))
        except (ArenaError, OSError) as error:
            item = Item(name, "absent" if isinstance(error, Absent) else "failed", str(error))
        items.setdefault(item.detail, item)
    return list(items.values())


def _settings(context: DoctorContext) -> str:
    checks = ", ".join(context.settings.checks) or "the project's own"
    file = context.home.settings
    own = f"yours in {file}" if file.exists() else f"none of your own (they go in {file})"
    return " ".join([f"{own}; checks: {checks}.", *context.warnings])


def _sandbox(context: DoctorContext) -> str:
    if not context.settings.sandbox:
        raise Absent("Turned off in the settings")
    with tempfile.TemporaryDirectory() as sample:
        chosen = sandbox.choose(Path(sample))
    network = sandbox.network_of(chosen.name, context.settings.allow_network)
    said = f"{chosen.name}; the checks' network: {network}"
    said += "" if chosen.layers else "; dependency folders are read-only"
    return f"{said}. {sandbox.way_to_namespaces()} for more" if chosen.offline == "open" else said


def _disk(context: DoctorContext) -> str:
    places = (context.project.root, context.home.cache, context.home.models)
    there = [next(p for p in (place, *place.parents) if p.exists()) for place in places]
    free, place = min((shutil.disk_usage(place).free, place) for place in there)
    if free < _LEAST_FREE:
        raise SetupError(f"Only {free // 10**6} MB are free at {place}", "Free some space")
    return f"{free / 10**9:.1f} GB free"


def _journal(context: DoctorContext) -> str:
    if (context.project.state / "store.git").exists():
        Store(context.project).examine()
    journal = open_journal(context.project, context.settings, context.home, create=False)
    with contextlib.closing(journal):
        return f"{journal.database.query('SELECT COUNT(*) FROM runs')[0][0]} run(s)"


def _roles(context: DoctorContext) -> str:
    guidance = Guidance.on_disk(context.project, context.home)
    return f"{len(guidance.library.all())} roles, {len(guidance.lessons)} lesson(s)"


def _agents(context: DoctorContext) -> str:
    agents = Agents(context.settings, context.home, Objects(), lambda _: None)
    agents.require_programs(context.path)
    models = filter(None, (agents.solver_model, agents.reviewer_model, agents.strong_model))
    said = [describe(model) for model in models]
    said += [outsider.command for outsider in (agents.solver, agents.reviewer) if outsider]
    if agents.solver is None and (found := [name for name in PRESETS if shutil.which(name)]):
        said.append(f"installed, for use instead with --agent: {', '.join(found)}")
    return "; ".join(dict.fromkeys(said))


def _browser(context: DoctorContext) -> str:
    from arena.checks.builtin.page.visit import find_browser

    try:
        return str(find_browser(context.settings))
    except SetupError as error:
        raise Absent(error.cause, error.remedy) from None
