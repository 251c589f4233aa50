"""Lays out a private copy of one tree, and runs commands in it."""

import contextlib
import os
import shutil
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.evidence import Execution
from arena.core.text import one_line
from arena.settings import Home, Settings
from arena.system.files import remove
from arena.workspace import left_out, mounts
from arena.workspace.carried import Carrier
from arena.workspace.confinement.plan import Confinement
from arena.workspace.confinement.programs import is_agent_state
from arena.workspace.confinement.remedy import settings_for
from arena.workspace.git import GitError, split
from arena.workspace.history import History
from arena.workspace.leaks import mask_new_secrets
from arena.workspace.limits import LimitWatch, with_hard_limits
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch, execute
from arena.workspace.sandbox import FAILURES, Sandbox
from arena.workspace.snapshot import capture
from arena.workspace.store import Store
from arena.workspace.toolchain import Toolchain, outside, programs_named

_QUIET_AND_OFFLINE = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "CI": "1",
    "UV_NO_SYNC": "1",
    "npm_config_update_notifier": "false",
}


@dataclass(frozen=True)
class CheckoutContext:
    """Holds what all of a run's checkouts have in common."""

    store: Store
    settings: Settings
    home: Home
    toolchain: Toolchain
    sandbox: Sandbox | None

    @property
    def can_mount(self) -> bool:
        return self.sandbox is not None and self.sandbox.can_mount


class Checkout:
    """Holds a tree's files, which Arena finds at `path` and commands find at `inside`.

    Where the sandbox can mount, that is the project's own path. `scratch` is an empty folder,
    under one name for both, for reports and helpers.
    """

    def __init__(
        self, context: CheckoutContext, history: History, slot: Path, cancel: threading.Event
    ) -> None:
        self._history = history
        self._context = context
        self._store = context.store
        self._root = context.store.project.root
        self._slot = slot
        self._index = slot / "index"
        self._cancel = cancel
        self._carried: list[str] = []
        self._borrowed: dict[Path, Path] = {}
        self._had_agent = False
        # Whether a command wrote so much that the folder should not wait for its next use.
        self.holds_junk = False
        # The tree that it was laid out from.
        self.tree = ""
        self.path = slot / "tree"
        self.scratch = slot / "scratch"
        self.inside = self._root if context.can_mount else self.path

    @property
    def is_cancelled(self) -> bool:
        return self._cancel.is_set()

    @property
    def is_confined(self) -> bool:
        return self._context.sandbox is not None

    def reset(self, tree: str) -> None:
        try:
            self._fill(tree)
        except (GitError, OSError):
            remove(self._slot)
            self._fill(tree)
        self.tree = tree
        self._borrowed = self._history.lay(
            self.path / ".git", tree, self._index, self._slot / "base"
        )
        self._carried = [path for path in self._context.toolchain.carried if self._make_room(path)]
        if not self._context.can_mount:
            Carrier(self._root, self.path, self._carried).lay_all()
            for place, objects in self._borrowed.items():
                place.symlink_to(objects)

    def go_offline(self) -> None:
        """Deny the network to later commands, even if the user allows it to the checks."""
        settings = replace(self._context.settings, allow_network=False)
        self._context = replace(self._context, settings=settings)

    def capture(self) -> str:
        """Store the files as they are now, less what is ignored, and return the tree's id."""
        mask_new_secrets(self._store, self.tree, self.path, self._index)
        tree = capture(self._store, self.path, self._index, self._context.toolchain.carried)
        if not self._had_agent:
            return tree
        new = (change.path for change in self._store.changes(self.tree, tree) if not change.old)
        return self._store.compose(tree, dict.fromkeys(filter(is_agent_state, new)))

    def discard_writes(self) -> None:
        """Remove what commands wrote, which may hold a secret that they were given."""
        with contextlib.suppress(GitError, OSError):
            self._fill(self.tree)

    def left_out(self, tree: str, task: str) -> list[str]:
        """List the work that `tree`, as just captured, could not take in."""
        paths = left_out.in_ignored_folders(self._store, tree, self.path, self._index, task)
        is_whole = self._had_agent and self._context.can_mount
        for name in self._submodules():
            source, copy = self._root / name, self.path.resolve() / name
            paths += [f"{name}/{p}" for p in left_out.in_submodule(source, copy, is_whole=is_whole)]
        return paths

    def _submodules(self) -> list[str]:
        return [name for name in self._store.files(self.tree).submodules if name in self._carried]

    def _copy_submodules(self) -> list[str]:
        top = self.path.resolve()
        names = [
            n for n in self._submodules() if (top / n).is_dir() and (top / n).resolve() == top / n
        ]
        for name in names:
            left_out.copy_submodule(self._root / name, top / name)
        return names

    def altered(self) -> list[str]:
        """List the tree's files that may no longer be as they were laid out."""
        words = ("diff-files", "-z", "--name-only", "--ignore-submodules")
        return split(self._store.git(*words, work=self.path, index=self._index))

    def run(
        self,
        command: str,
        *,
        timeout: float,
        env: Mapping[str, str] | None = None,
        reads: Iterable[Path] = (),
        as_agent: bool = False,
        stdin: bytes = b"",
        log: Path | None = None,
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> Execution:
        """Run a shell command in the user's folder."""
        launch = self.launch(command, env=env, reads=reads, as_agent=as_agent)
        start = partial(
            execute,
            launch,
            timeout=timeout,
            cancel=self._cancel,
            stdin=stdin,
            log=log,
            on_stdout=on_stdout,
        )
        if as_agent:
            done = start()
        else:
            watch = LimitWatch(
                self._context.settings, [self._slot, *filter(None, [launch.temporary])]
            )
            try:
                done = watch.judged(start(must_end=watch.is_over))
            finally:
                self.holds_junk |= watch.left_junk
        if self._context.sandbox and done.exit_code == 1 and done.output.startswith(FAILURES):
            raise SetupError(
                f"The sandbox did not start: {one_line(done.output)}", "Run `arena doctor`"
            )
        return done

    def launch(
        self,
        command: str,
        *,
        env: Mapping[str, str] | None = None,
        reads: Iterable[Path] = (),
        as_agent: bool = False,
    ) -> Launch:
        """Prepare a command. `reads` adds read-only paths; an agent has its own confinement."""
        context = self._context
        bash = shutil.which("bash", path=os.defpath) or shutil.which("bash")
        shell = [bash or "/bin/sh"]
        argv = [*shell, "-c", command]
        folder = self._store.project.folder
        here = self.path / folder
        if here.resolve() == here and not here.is_file():
            here.mkdir(parents=True, exist_ok=True)
        agent = self._confinement(command) if as_agent else None
        self._had_agent |= as_agent
        argv = argv if as_agent else with_hard_limits(argv, context.settings)
        variables = {**self.environment(agent), "PWD": str(self.inside / folder), **(env or {})}
        if context.sandbox is None:
            return Launch(argv, variables, here)
        machine = agent.mounts if agent else self._check_mounts(command, reads)
        own = self._own_mounts()
        if agent and context.can_mount:
            copies = [self.inside / name for name in self._copy_submodules()]
            own = [mount for mount in own if mount.target not in copies]
        if not context.can_mount:
            own.insert(0, Mount("hide", self._root))
        plan = mounts.in_order(machine, self._root, own)
        network = as_agent or context.settings.allow_network
        return context.sandbox.launch(argv, plan, self.inside / folder, variables, network)

    def remedies(self, command: str, output: str) -> list[str]:
        """List the settings that would allow what an agent's output says it was denied."""
        return settings_for(output, self._confinement(command)) if self.is_confined else []

    def _confinement(self, command: str) -> Confinement:
        context, project = self._context, self._store.project
        return Confinement(
            command, project, context.settings, context.home, context.toolchain, context.can_mount
        )

    def _fill(self, tree: str) -> None:
        for folder in (self.scratch, self.path / ".git"):
            remove(folder)
        self.scratch.mkdir(parents=True)
        self.path.mkdir(exist_ok=True)
        # Cleaning goes first: through a link left in a folder's place, old files look untouched.
        for words in (("clean", "-ffdxq"), ("read-tree", "--reset", "-u", tree)):
            self._store.git(*words, work=self.path, index=self._index)
        self._clear_what_git_spares(tree)

    def _clear_what_git_spares(self, tree: str) -> None:
        """Remove what `git clean` leaves: anything named .git, and submodules' contents."""
        listing, top = self._store.files(tree), self.path.resolve()
        nested = [f"{name}/.git" for name in listing.folders]
        for name in (*listing.submodules, *(n for n in nested if os.path.lexists(f"{top}/{n}"))):
            # Never through a link: one may lead to the user's own files.
            if (path := top / name).parent.resolve() == path.parent:
                remove(path)
        for name in listing.submodules:
            (top / name).mkdir(exist_ok=True)

    def _make_room(self, carried: str) -> bool:
        """Prepare the place of a dependency folder, unless the candidate has put a link there."""
        target, source = self.path / carried, self._root / carried
        if target.resolve() != target or target.is_file() or not source.exists():
            return False
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        return True

    def environment(self, agent: Confinement | None = None) -> dict[str, str]:
        context = self._context
        variables = agent.environment() if agent else _QUIET_AND_OFFLINE | context.toolchain.env
        if agent and context.sandbox:
            variables |= agent.moved_caches(self.scratch, context.sandbox.layers)
        # A stale .pyc can pass a broken candidate. A checkout starts with none and gains none;
        # a prefix, which makes Python compile every library again, is for a tree that holds some.
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        if self._store.files(self.tree).has_bytecode:
            variables["PYTHONPYCACHEPREFIX"] = str(self.scratch / "bytecode")
        if not context.can_mount or context.toolchain.is_installed_elsewhere:
            inherited = variables.get("PYTHONPATH", "").replace(str(self._root), str(self.inside))
            roots = (_import_root(self.path / folder) for folder in context.toolchain.editable)
            sources = [self.inside / os.path.relpath(root, self.path) for root in roots]
            if search := ":".join(filter(None, [*map(str, sources), inherited])):
                variables["PYTHONPATH"] = search
        return variables

    def _writable(self) -> list[Path]:
        return list(
            outside(self._root, (Path(p).expanduser() for p in self._context.settings.allow_write))
        )

    def _check_mounts(self, command: str, reads: Iterable[Path]) -> list[Mount]:
        extra = outside(self._root, [*reads, *programs_named(command)])
        return mounts.closed(
            self._context.home, (*self._context.toolchain.paths, *extra), self._writable()
        )

    def _own_mounts(self) -> list[Mount]:
        here = self.inside
        return [
            Mount("write", here, self.path),
            Mount("write", self.scratch, self.scratch),
            *(
                Mount("read", here / place.relative_to(self.path), objects)
                for place, objects in self._borrowed.items()
            ),
            *(Mount("layer", here / path, (self._root / path).resolve()) for path in self._carried),
        ]


def _import_root(folder: Path) -> Path:
    """Find the folder to import from. An editable install names a package or its parent."""
    is_package = (folder / "__init__.py").exists() or not folder.is_dir()
    return folder.parent if is_package else folder
