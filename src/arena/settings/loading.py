"""Merges the sources of settings.

Later sources win: the user's own file, the project's, the environment, then flags.
"""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from arena.core.errors import UsageError
from arena.settings.home import Home
from arena.settings.parsing import Values, added, checked
from arena.settings.project_rules import MODELS, Rules, is_costly, is_used_by_verify
from arena.settings.schema import ACCUMULATING, CONNECTIONS, FOR_AGENTS, Settings
from arena.settings.sources import ProjectFile, Read, project_files, user_values
from arena.settings.trust import Proposal, Trust, Untrusted

_SEATS = (
    ("solver_cmd", "agent"),
    ("reviewer_cmd", "reviewer_agent"),
    ("tester_model", "tester_cmd", "tester_agent"),
)
_VARIABLES = {
    "ARENA_MODEL": "model",
    "ARENA_JOURNAL_URL": "journal_url",
    "ARENA_TEMPORAL_ADDRESS": "temporal_address",
}


def load(
    flags: Mapping[str, Any],
    *,
    home: Home,
    root: Path | None = None,
    folder: str = "",
    read: Read = lambda _: None,
    unseen: Read = lambda _: None,
    verifying: bool = False,
    warn: Callable[[str], None] = lambda _: None,
) -> Settings:
    """Merge every source. Raises `Untrusted`.

    `read` gives a project file from the base, never from the candidate. `unseen` gives one that
    git ignores.
    """
    user = _merged(*user_values(home, root, folder))
    environment = {name: os.environ[v] for v, name in _VARIABLES.items() if os.environ.get(v)}
    later = _merged(environment, _given(flags))
    trust = Trust(home, root or Path.cwd())
    rules = Rules(_merged(user, later), str(home.settings), trust.covers, warn)
    files: list[ProjectFile] = []
    for file in project_files(read, unseen, folder):
        file = replace(file, values=rules.allowed(_overridable(file, later)))
        if file.is_unseen:
            so_far = _merged(user, _combined(files), later)
            file = replace(file, values=rules.stricter(file, so_far, verifying))
        files.append(file)
    merged = _merged(user, _combined(files), later)
    dropped = [check for check in user.get("checks", ()) if check not in merged["checks"]]
    if dropped and "checks" not in later:
        warn(f"The project's checks replace these in {home.settings}: {', '.join(dropped)}.")
    untrusted = _untrusted(files, merged, rules)
    if needed := [p for p in untrusted if not verifying or is_used_by_verify(p.name, merged)]:
        raise Untrusted(trust, needed)
    held = [p.name for p in untrusted] + [n for f in files for n in rules.overspending(f, merged)]
    project = {name: value for name, value in _combined(files).items() if name not in held}
    # A project that only raises the default has set no limit.
    project = _priced(project) if project.get("max_cost", 0) <= Settings.max_cost else project
    return _consistent(msgspec.convert(_merged(_priced(user), project, _priced(later)), Settings))


def restore(stored: Mapping[str, Any], flags: Mapping[str, Any], local: Settings) -> Settings:
    """Rebuild a run's settings from its journal, with this machine's connections and new flags."""
    connections = {name: getattr(local, name) for name in CONNECTIONS}
    # An agent's failure names one of these, and the user then resumes.
    for name in FOR_AGENTS:
        connections[name] = added(stored.get(name, ()), getattr(local, name))
    merged = _merged({**stored, **connections}, _priced(_given(flags)))
    return _consistent(msgspec.convert(merged, Settings))


def refuse_connections(keywords: Iterable[str]) -> None:
    """Refuse connection settings for one run: the journal is open before they are read."""
    if named := [name for name in keywords if name in CONNECTIONS]:
        raise UsageError(
            f"`{named[0]}` belongs to the machine, not to one run",
            f"Set it in {Home.find().settings}",
        )


def _given(flags: Mapping[str, Any]) -> Values:
    return checked({k: v for k, v in flags.items() if v is not None and v != ()}, "")


def _priced(values: Values) -> Values:
    """Require prices where a limit on cost is set, since it could not hold without them."""
    return values | {"require_price": True} if "max_cost" in values else values


def _merged(*sources: Values, adding: Sequence[str] = ()) -> Values:
    merged: Values = {}
    for number, source in enumerate(sources):
        for name, value in ((_vacated(source) if number else {}) | source).items():
            if name in ACCUMULATING or name in adding:
                value = added(merged.get(name, ()), value)
            merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return merged


def _combined(files: Sequence[ProjectFile]) -> Values:
    """Merge the project's files. A folder's checks and reviewers join those of the ones above."""
    return _merged(*(file.values for file in files), adding=("checks", "reviewers"))


def _overridable(file: ProjectFile, later: Values) -> ProjectFile:
    """Leave out what a flag replaces, which then needs neither trust nor a warning."""
    kept = {n: v for n, v in file.values.items() if n not in later or n in ACCUMULATING}
    return replace(file, values=kept)


def _untrusted(files: Sequence[ProjectFile], merged: Values, rules: Rules) -> list[Proposal]:
    """List the costly values in force that only the project names."""
    chosen = [rules.own.get(name) for name in MODELS]
    asked = (Proposal(f.path, name, value) for f in files for name, value in f.values.items())
    return [
        p
        for p in asked
        if is_costly(p.name, p.value) and merged[p.name] == p.value
        if p.value not in (chosen if p.name in MODELS else [rules.own.get(p.name)])
        if not rules.is_trusted(p)
    ]


def _vacated(source: Mapping[str, Any]) -> Values:
    """Clear the earlier choice of solver or reviewer when a later source makes its own."""
    vacated: Values = {n: None for seat in _SEATS if source.keys() & seat for n in seat}
    return vacated | ({"tester": True} if "tester_cmd" in vacated else {})


def _consistent(settings: Settings) -> Settings:
    for seat in _SEATS:
        if len(filled := [name for name in seat if getattr(settings, name)]) > 1:
            flags = " and ".join("--" + name.replace("_", "-") for name in filled)
            raise UsageError(f"{flags} fill the same seat", "Give only one of them")
    if (settings.clean_rounds or 1) > settings.max_rounds:
        raise UsageError("--clean-rounds is above --max-rounds", "Raise --max-rounds")
    return settings
