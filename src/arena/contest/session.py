"""Starts a contest in a project's folder, changes its rules, and opens its gate."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from arena import settings
from arena.contest.answers import checked_format
from arena.contest.candidate import LEVELS
from arena.contest.http import checked_url
from arena.contest.platforms import open_platform
from arena.contest.platforms.key import read_key
from arena.contest.platforms.practice import Penalties, Practice
from arena.contest.records import Rules
from arena.contest.scanning.scan import list_commits
from arena.contest.state import State
from arena.contest.store import Contest
from arena.contest.submission.gate import SubmissionGate
from arena.core.errors import UsageError
from arena.journal.journal import Journal
from arena.journal.opening import open_journal
from arena.system.secrets import without_secrets
from arena.trace.repository import Repository
from arena.workspace.project import STATE, Project

_PRACTICE = f"{STATE}/practice.json"


@dataclass(frozen=True, kw_only=True)
class Changes:
    """Holds what the user gave. None leaves a rule as it is."""

    repo: str | None = None
    until: str | None = None
    ctfd: str | None = None
    command: str | None = None
    mapping: Sequence[str] = ()
    formats: Sequence[str] = ()
    team: str | None = None
    reserve: int | None = None
    threshold: float | None = None
    timeout: float | None = None


@dataclass(frozen=True)
class Session:
    project: Project
    settings: settings.Settings
    journal: Journal
    contest: Contest

    @classmethod
    def open(cls, flags: Mapping[str, Any] | None = None, *, create: bool = False) -> Self:
        project, home = Project.find(Path.cwd()), settings.Home.find()
        # The project's own settings are not read: it may be the code under study.
        chosen = settings.load(flags or {}, home=home, root=project.root)
        journal = open_journal(project, chosen, home, create=create)
        return cls(project, chosen, journal, Contest(journal))

    def gate(self, *, without_team: bool = False) -> SubmissionGate:
        platform = open_platform(self.contest.read().rules, self.project.root)
        self.project.prepare_state()
        lock = self.project.state / "contest.lock"
        return SubmissionGate(self.contest, platform, lock, without_team=without_team)

    def change(self, changes: Changes) -> Rules:
        rules = _changed(self.contest.read().rules, changes, self.project)
        repo = Repository(rules.repo)
        repo.resolve(rules.baseline)
        repo.resolve(rules.until)
        self.contest.record(lambda state: rules if rules != state.rules else None)
        list_commits(self.contest, repo)
        return rules


def begin(
    baseline: str, changes: Changes, key: Path | None, penalties: Penalties | None
) -> Session:
    """Start a contest. All is checked, and the platform read, before anything is written."""
    if [key, changes.ctfd, changes.command].count(None) != 2:
        raise UsageError("A contest has one platform", "Give --practice, --ctfd or --command")
    if penalties and key is None:
        raise UsageError("Caps, cooldowns and locks are a real platform's own", "Leave them out")
    session = Session.open()
    _require_none(session.contest.read())
    repo = Repository(changes.repo or ".")
    base = repo.resolve(baseline)
    blank = Rules(repo=str(repo.path), baseline=base, platform="practice", address=_PRACTICE)
    blank = replace(blank, key=str(key.resolve()) if key else "")
    rules = _changed(blank, changes, session.project)
    if not repo.commits(base, rules.until):
        raise UsageError(
            f"No commit comes after the baseline on the way to {rules.until}",
            "Give --until a branch that holds the later fixes",
        )
    if key is None:
        open_platform(rules, session.project.root).snapshot()
    solutions = read_key(key, repo, base) if key else ()
    session = Session.open(create=True)
    if solutions:
        Practice(session.project.root / _PRACTICE).create(solutions, penalties or Penalties())
    session.contest.record(lambda state: _first_rules(state, rules))
    list_commits(session.contest, repo)
    return session


def _first_rules(state: State, rules: Rules) -> Rules:
    _require_none(state)
    return rules


def _require_none(state: State) -> None:
    if state.begun:
        raise UsageError(
            "This folder has a contest already",
            "Change it with `arena contest set`, or start in another folder with --repo",
        )


def _changed(rules: Rules, changes: Changes, project: Project) -> Rules:
    plain = {name: getattr(changes, name) for name in ("until", "reserve", "threshold", "timeout")}
    rules = replace(rules, **{name: value for name, value in plain.items() if value is not None})
    if not (rules.timeout > 0 and rules.threshold >= 0):
        raise UsageError("--timeout and --threshold take a number", "Give one")
    if changes.repo is not None:
        rules = replace(rules, repo=str(Repository(changes.repo).path))
    if changes.ctfd is not None and changes.command is not None:
        raise UsageError("A contest has one platform", "Give --ctfd or --command")
    if changes.ctfd is not None:
        rules = replace(rules, platform="ctfd", address=checked_url(changes.ctfd, "--ctfd"))
    if changes.command is not None:
        if without_secrets(changes.command) != changes.command:
            raise UsageError(
                "--command holds the value of a secret, and the journal keeps none",
                "Put it in single quotes, so that the variable is read each time it runs",
            )
        folder = os.path.relpath(Path.cwd().resolve(), project.root)
        rules = replace(rules, platform="command", address=changes.command, folder=folder)
    if changes.team is not None:
        alone = changes.team.strip().lower() in ("", "none")
        rules = replace(rules, team=None if alone else checked_url(changes.team, "--team"))
    if changes.mapping and rules.platform != "ctfd":
        raise UsageError("--map is for CTFd only", "Leave it out")
    mapping = {**rules.mapping, **dict(map(_mapped, changes.mapping))}
    given = dict(map(_format, changes.formats))
    first, second, third = (given.get(level, rules.formats[level - 1]) for level in LEVELS)
    return replace(rules, mapping=mapping, formats=(first, second, third))


def _mapped(text: str) -> tuple[str, tuple[int, ...]]:
    found = re.fullmatch(r"\s*(\S.*?)\s*=((?:\s*#?\d{1,9}\s*(?:,|$)){1,3})", text)
    if not found:
        raise UsageError(f"--map cannot be {text!r}", "Write NAME=ID,ID,ID: CTFd's ids, L1 first")
    return found[1], tuple(map(int, re.findall(r"\d+", found[2])))


def _format(text: str) -> tuple[int, str]:
    found = re.fullmatch(r"(?is)L?([123])=(.*)", text)
    if not found:
        raise UsageError(f"--format cannot be {text!r}", "Write it as 'L3=flag{{cwe}}'")
    return int(found[1]), checked_format(found[2], int(found[1]))
