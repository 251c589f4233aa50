"""Reads a project's settings for `run` and for `verify`, and lists what needs the user's trust."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.engine.guidance import unseen_proposals
from arena.engine.project_files import ApprovedEdits, read_in_tree, read_unseen
from arena.journal.views.run_state import RunState
from arena.settings import Home, Settings, load
from arena.settings.project_rules import MODELS, proposals
from arena.settings.sources import Read, project_files
from arena.settings.trust import Proposal, Trust
from arena.workspace.project import Project
from arena.workspace.store import Store

Warn = Callable[[str], None]
_REMEDIES = (
    "setup",
    "services",
    "carry",
    "allow_env",
    "allow_read",
    "allow_write",
    "allow_network",
)


def for_run(
    project: Project, home: Home, flags: Mapping[str, Any], warn: Warn, *, verifying: bool = False
) -> Settings:
    """Read the user's files as they are now."""
    root, folder = project.root, project.folder
    return load(
        flags,
        home=home,
        root=root,
        folder=folder,
        read=project.read,
        verifying=verifying,
        warn=warn,
    )


def for_verify(
    project: Project,
    home: Home,
    flags: Mapping[str, Any],
    warn: Warn,
    base: str | None,
    *,
    store: Store | None = None,
    verifying: bool = True,
) -> Settings:
    """Read the base, so that a change cannot choose its own judge, and what git ignores.

    Without a `store`, the base is a tree of the project's own repository.
    """
    read = partial(read_in_tree, (store or project).git, base)
    approved = ApprovedEdits(project, home).over(read)
    return load(
        flags,
        home=home,
        root=project.root,
        folder=project.folder,
        read=lambda path: approved.get(path) or read(path),
        unseen=partial(read_unseen, project),
        verifying=verifying,
        warn=warn,
    )


def remedies(project: Project, home: Home, state: RunState) -> dict[str, Any]:
    """Give what the user has set since a run stopped for want of it, as flags to resume with."""
    if state.result is None or state.result.reason != "environment":
        return {}
    project, stored = replace(project, folder=state.started.folder), state.settings
    # The run keeps its models, so the project's need no trust.
    kept = {name: stored.get(name) or "local" for name in MODELS}
    # Under `verify`, the project's files are part of the change.
    read: Read = (lambda _: None) if state.started.verifies else project.read
    now = dump(load(kept, home=home, root=project.root, folder=project.folder, read=read))
    names = (name for name in _REMEDIES if name not in state.started.given)
    return {name: now[name] for name in names if now[name] and now[name] != stored.get(name)}


def untrusted(project: Project, home: Home) -> list[Proposal]:
    """List what waits for trust, in the files that `run` reads and in those that `verify` does."""
    committed = partial(read_in_tree, project.git, project.revision("HEAD", "tree"))
    files = project_files(project.read, lambda _: None, project.folder)
    # The committed file may hold a mistake that the user has just mended.
    with contextlib.suppress(UsageError):
        files += project_files(committed, partial(read_unseen, project), project.folder)
    asked = [*(one for file in files for one in proposals(file)), *unseen_proposals(project)]
    trust = Trust(home, project.root)
    return [one for one in dict.fromkeys(asked) if not trust.covers(one)]


def untrusted_setups(project: Project, home: Home) -> list[Proposal]:
    files = project_files(project.read, lambda _: None, project.folder)
    trust = Trust(home, project.root)
    asked = (one for file in files for one in proposals(file) if one.name == "setup")
    return [one for one in asked if not trust.covers(one)]


def for_init(project: Project, home: Home, warn: Warn) -> Settings:
    """Read the user's files as `run` does. No model is called, so none needs trust."""
    return for_run(project, home, dict.fromkeys(MODELS, "local"), warn)
