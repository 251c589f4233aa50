"""Lays out a private copy of one tree with its dependencies, and reads back what was written."""

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from arena.settings import Home, Settings
from arena.system.files import remove
from arena.workspace import left_out
from arena.workspace.confinement.programs import is_agent_state
from arena.workspace.environment.built import Environment
from arena.workspace.environment.carried import Carrier
from arena.workspace.environment.installed import Installed
from arena.workspace.git import GitError
from arena.workspace.history import History
from arena.workspace.leaks import mask_new_secrets
from arena.workspace.mounts import Mount
from arena.workspace.sandbox import Sandbox
from arena.workspace.snapshot import capture
from arena.workspace.store import SUBMODULE, Store
from arena.workspace.toolchain import Toolchain
from arena.workspace.work_tree import WorkTree


@dataclass(frozen=True)
class CheckoutContext:
    """Holds what all of a run's checkouts have in common."""

    store: Store
    settings: Settings
    home: Home
    toolchain: Toolchain
    sandbox: Sandbox | None
    # Further mounts for every command.
    mounts: tuple[Mount, ...] = ()
    # Paths and variables that are kept from agents, besides the usual ones.
    hidden: tuple[Path, ...] = ()
    withheld: tuple[str, ...] = ()

    @property
    def opened(self) -> list[Path]:
        """List the paths that the user has let commands read or write."""
        named = (*self.settings.allow_read, *self.settings.allow_write)
        return [Path(name).expanduser().absolute() for name in named]

    @property
    def can_mount(self) -> bool:
        return self.sandbox is not None and self.sandbox.can_mount


class Layout:
    """Holds a tree's files, which Arena finds at `path` and commands find at `inside`.

    Where the sandbox can mount, that is the project's own path. `scratch` is an empty folder,
    under one name for both, for reports and helpers.
    """

    def __init__(
        self,
        context: CheckoutContext,
        history: History,
        slot: Path,
        cancel: threading.Event,
        environment_of: Callable[[str], Environment] | None = None,
    ) -> None:
        """`environment_of` is asked only when a command is to run, since it may run `setup`."""
        self._environment_of = environment_of
        self._built: Environment | None = None
        self._installed: Installed | None = None
        self._history = history
        self._context = context
        self._store = context.store
        self._root = context.store.project.root
        self._slot = slot
        self._index = slot / "index"
        self._cancel = cancel
        self._carried: list[str] = []
        self._borrowed: dict[Path, Path] = {}
        self._shown: dict[Path, Path] = {}
        self._had_agent = False
        # Whether a command wrote so much that the folder should not wait for its next use.
        self.holds_junk = False
        # The tree that it was laid out from.
        self.tree = ""
        self.path = slot / "tree"
        self._files = WorkTree(self._store, self.path, self._index)
        self.scratch = slot / "scratch"
        self.inside = self._root if context.can_mount else self.path

    def reset(self, tree: str) -> None:
        self.put_away()
        try:
            self._fill(tree)
        except (GitError, OSError):
            remove(self._slot)
            self._fill(tree)
        self.tree = tree
        self._borrowed = self._history.lay(
            self.path / ".git", tree, self._index, self._slot / "base"
        )
        carried = self._context.toolchain.carried
        self._carried = [p for p in carried if (self._root / p).exists() and self._make_room(p)]
        if self._context.settings.carry:
            self._renew_changed_files()
        if not self._context.can_mount:
            Carrier(self._root, self.path, self._carried).lay_all()
            for place, objects in self._borrowed.items():
                place.symlink_to(objects)

    def _renew_changed_files(self) -> None:
        """Touch the changed files, which may otherwise be older than a carried build of them."""
        for change in self._store.changes(self._history.base, self.tree):
            if change.new and change.new.mode != SUBMODULE:
                os.utime(self.path / change.path, follow_symlinks=False)

    def _install(self) -> Installed | None:
        if self._environment_of and self._built is None:
            self._built = built = self._environment_of(self.tree)
            if built.failure is None:
                # What `setup` made takes the place of the user's own.
                replaced = [
                    p for p in self._carried if any(map(Path(p).is_relative_to, built.products))
                ]
                self._carried = [path for path in self._carried if path not in replaced]
                for path in replaced:
                    remove(self.path / path)
                products = filter(self._make_room, built.products)
                self._installed = Installed(built, products, self._slot, self._context.sandbox)
                self._installed.lay()
        return self._installed

    def put_away(self) -> None:
        """Set aside what `setup` built, for the next use of this folder."""
        if self._installed:
            self._installed.put_away()
        self._built = self._installed = None

    def capture(self, task: str = "") -> str:
        """Store the files as they are now, less what is ignored, and return the tree's id."""
        mask = partial(mask_new_secrets, self._store, self.tree, self.path)
        tree = capture(self._store, self.path, self._index, self._given, mask)
        if not self._had_agent:
            return tree
        new = (change.path for change in self._store.changes(self.tree, tree) if not change.old)
        state = (path for path in new if is_agent_state(path) and path not in task)
        return self._store.compose(tree, dict.fromkeys(state))

    @property
    def _given(self) -> tuple[str, ...]:
        """List what lies in the checkout without being anyone's work."""
        built = self._installed.products if self._installed else ()
        return (*self._context.toolchain.carried, *built)

    def discard_writes(self) -> None:
        """Remove what commands wrote, which may hold a secret that they were given."""
        with contextlib.suppress(GitError, OSError):
            if self._installed:
                self._installed.restore()
            self.put_away()
            # What was captured is in the store already, with its secrets masked.
            self._fill(self.tree, was_filled_from_it=True)

    def left_out(self, tree: str, task: str) -> list[str]:
        """List the work that `tree`, as just captured, could not take in."""
        paths = left_out.in_ignored_folders(self._store, tree, self.path, self._index, task)
        paths = [p for p in paths if not (self._installed and self._installed.source_of(p))]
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
        return self._files.altered()

    def _fill(self, tree: str, *, was_filled_from_it: bool = False) -> None:
        remove(self.scratch)
        self.scratch.mkdir(parents=True)
        self._files.fill(tree, was_filled_from_it=was_filled_from_it)

    def _make_room(self, carried: str) -> bool:
        """Prepare the place of a dependency folder, unless the candidate has put a link there."""
        target = self.path / carried
        if target.resolve() != target or target.is_file():
            return False
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        return True

    def show(self, path: Path) -> Path:
        """Give the name under which later commands find a folder of Arena's own installation.

        It may lie in the project, where the candidate and what `setup` built take its place.
        """
        real = path.resolve()
        if not (real.is_relative_to(self._root) and real.exists()):
            return real
        moved = self._slot / "own" / real.relative_to(self._root)
        place = moved if self._context.can_mount else real
        self._shown[place] = real
        return place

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
            *(self._installed.mounts(here) if self._installed else ()),
            *(Mount("read", place, real) for place, real in self._shown.items()),
            *self._context.mounts,
        ]
