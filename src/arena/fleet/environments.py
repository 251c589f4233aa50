"""Builds a worker's copy of the user's project: a folder in which `setup` has been run."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from arena.core.errors import SetupError
from arena.core.text import one_line
from arena.engine.storage.bundles import TreeTransfer
from arena.fleet.activity import Assignment, WorkerContext
from arena.journal.database import Database
from arena.settings import Home, Settings
from arena.system.files import remove
from arena.system.locks import locked, try_lock
from arena.workspace import mounts, sandbox
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch, execute
from arena.workspace.project import STATE, Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Entry, Store
from arena.workspace.toolchain import Toolchain, outside, programs_named

# Manifests count too, for a project that locks nothing.
_LOCK_FILES = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "pylock*.toml", "go.sum"),
    *("*requirements*.txt", "constraints*.txt", "pyproject.toml", "setup.py", "setup.cfg"),
    *("package.json", "npm-shrinkwrap.json", "go.mod", "Cargo.toml", "Gemfile", "composer.json"),
    *("environment.y*ml", "pom.xml", ".python-version", ".tool-versions", ".gitignore"),
)
_KEPT = 4


def store_of(folder: Path, some_id: str, borrowed: Path | None = None) -> Store:
    """Open a store outside any repository. The length of `some_id` gives the hash algorithm."""
    hashes = "sha256" if len(some_id) == 64 else "sha1"
    return Store(Project(folder, common_dir=borrowed, object_format=hashes))


@contextlib.contextmanager
def environment(
    context: WorkerContext,
    assignment: Assignment,
    database: Database,
    base: str,
    settings: Settings,
) -> Iterator[Project]:
    """Yield the project's folder, built once for each set of lock files."""
    folder = context.folder / assignment.order.journal
    with context.alone(str(folder), assignment):
        shared = store_of(folder / "objects", base)
        TreeTransfer(database, shared).fetch(base)
    root = folder / cache_key(shared.files(base), settings)
    project = Project(root, "", None, shared.path, shared.project.object_format)
    ready = root.with_suffix(".ready")
    with locked(root.with_suffix(".lock"), shared=True):
        with context.alone(str(root), assignment):
            if not ready.exists():
                _prune(folder)
                _build(context, assignment, shared, project, base, settings)
            ready.touch()
        yield project


def cache_key(files: Mapping[str, Entry], settings: Settings) -> str:
    """Hash the setup command, the lock files, and each file that a command names."""
    commands = " ".join(filter(None, (settings.setup, settings.solver_cmd, settings.reviewer_cmd)))
    named = {os.path.normpath(word) for word in re.findall(r"[\w./+@-]+", commands)}
    named |= {"Makefile"} if "make" in named else set()

    def counts(path: str) -> bool:
        file = PurePosixPath(path)
        is_lock = file.parent.name == "requirements"
        return is_lock or any(fnmatchcase(file.name, pattern) for pattern in _LOCK_FILES)

    inputs = [(p, e) for p, e in files.items() if p in named or (settings.setup and counts(p))]
    return hashlib.sha256(ascii((settings.setup, inputs)).encode()).hexdigest()[:16]


def _build(
    context: WorkerContext,
    assignment: Assignment,
    shared: Store,
    project: Project,
    base: str,
    settings: Settings,
) -> None:
    root = project.root
    remove(root)
    root.mkdir()
    with shared.scratch() as scratch:
        shared.git("read-tree", "--reset", "-u", base, work=root, index=scratch / "index")
    if settings.setup:
        context.notify(f"{assignment.order.chain} setup: {one_line(settings.setup)}")
        launch = _launch(settings.setup, project, settings, context.home, shared.path / "info")
        done = execute(launch, timeout=settings.check_timeout, cancel=assignment.cancel)
        if not done.ok:
            how = "ran out of time" if done.timed_out else f"exited with {done.exit_code}"
            raise SetupError(
                f"`setup` {how}: {one_line(done.output[-600:], 600) or 'it said nothing'}",
                "Mend it and run the task again, or mend the worker and resume",
            )
    # Git obeys what it finds in these, and neither the tree nor the command is trusted with that.
    for name in (STATE, ".git"):
        remove(root / name)
    # This also writes down what is litter, which keeps it out of candidates.
    snapshot(Store(project))


def _launch(command: str, project: Project, settings: Settings, home: Home, sample: Path) -> Launch:
    """Prepare `setup` like a check, without the worker's keys, but with network and real writes."""
    toolchain, root = Toolchain.survey(project, settings, ()), project.root
    argv, env = ["/bin/sh", "-c", command], {**toolchain.env, "CI": "1", "PWD": str(root)}
    if not settings.sandbox:
        return Launch(argv, env, root)
    extra = outside(root, [Path("/etc/resolv.conf").resolve(), *programs_named(command)])
    machine = mounts.closed(home, (*toolchain.paths, *extra), ())
    plan = mounts.in_order(machine, root, [Mount("write", root, root)])
    return sandbox.choose(sample).launch(argv, plan, root, env, network=True)


def _prune(folder: Path) -> None:
    """Free the environments that were used longest ago, unless a run is in one."""
    with contextlib.suppress(FileNotFoundError):
        for ready in sorted(folder.glob("*.ready"), key=os.path.getmtime)[:-_KEPT]:
            with try_lock(ready.with_suffix(".lock")) as is_free:
                if is_free:
                    ready.unlink()
                    remove(ready.with_suffix(""))
