"""Gives one run its trees, private checkouts of them, and the sandbox."""

import contextlib
import copy
import dataclasses
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Self

from arena.settings import Home, Settings
from arena.system.files import remove, write_whole
from arena.workspace import sandbox
from arena.workspace.checkout import Checkout
from arena.workspace.environment.built import Environment
from arena.workspace.git import split
from arena.workspace.history import History
from arena.workspace.layout import CheckoutContext
from arena.workspace.mounts import Mount
from arena.workspace.pool import Pool
from arena.workspace.project import Project
from arena.workspace.setup.cache import Environments
from arena.workspace.store import Store
from arena.workspace.toolchain import Toolchain


class Workspace:
    def __init__(
        self,
        store: Store,
        base: str,
        settings: Settings,
        home: Home,
        cancel: threading.Event | None = None,
        notify: Callable[[str], None] = lambda _: None,
    ) -> None:
        """Setting `cancel` ends every running command with `Cancelled`."""
        self.store = store
        self.project = store.project
        self.settings = settings
        self.home = home
        self.cancel = cancel or threading.Event()
        _prepare_home(home, self.project)
        self._is_granted = False
        self._pool = Pool(home, self.project.root)
        # Surveyed once, before any solver runs, so that none can add to what checks see.
        self.loose = _loose(store, base)
        self.toolchain = Toolchain.survey(self.project, settings, self.loose)
        self._context = CheckoutContext(
            store,
            settings,
            home,
            self.toolchain,
            sandbox.choose(store.path / "info") if settings.sandbox else None,
        )
        self._history = History(store, base, self.project.revision("HEAD"))
        self._environments = (
            Environments(self._context, self._history, self._pool, notify)
            if settings.setup
            else None
        )

    @property
    def isolation(self) -> str:
        return self._context.sandbox.name if self._context.sandbox else "none"

    @property
    def can_mount(self) -> bool:
        """Say whether commands find the candidate, and not the user's tree, at its path."""
        return self._context.can_mount

    def blind_to(self, tree: str) -> Self:
        """Copy the workspace for a seat that must not find `tree` in the user's repository."""
        other = copy.copy(self)
        other._history = self._history.without(tree)
        return other

    def hiding(self, paths: tuple[Path, ...], variables: tuple[str, ...]) -> Self:
        """Copy the workspace for an agent that must not see these paths and variables either."""
        other = copy.copy(self)
        other._context = dataclasses.replace(self._context, hidden=paths, withheld=variables)
        return other

    def mounting(self, mounts: Sequence[Mount]) -> Self:
        """Copy the workspace, with further mounts for every command."""
        other = copy.copy(self)
        other._context = dataclasses.replace(self._context, mounts=(*self._context.mounts, *mounts))
        return other

    def remove_checkouts(self) -> None:
        remove(self._pool.folder)

    def for_part(self, cancel: threading.Event, *, holdouts: bool = True) -> Self:
        """Copy the workspace for work that is cancelled or judged apart from the rest."""
        other = copy.copy(self)
        other.cancel = cancel
        if not holdouts:
            other.settings = dataclasses.replace(self.settings, holdouts=())
        return other

    def granting(self, variables: Mapping[str, str] = {}, paths: Sequence[str] = ()) -> Self:
        """Copy the workspace, with more variables and more of the user's ignored files."""
        other, tools = copy.copy(self), self.toolchain
        env, carried = {**tools.env, **variables}, (*tools.carried, *paths)
        other.toolchain = dataclasses.replace(tools, env=env, carried=carried)
        other._context = dataclasses.replace(self._context, toolchain=other.toolchain)
        other._is_granted = True
        return other

    @contextlib.contextmanager
    def checkout(self, tree: str, *, for_agent: bool = False) -> Iterator[Checkout]:
        """Check out exactly the files of `tree`. An agent's folder is never reused for a check."""
        with contextlib.ExitStack() as held:
            slot = held.enter_context(self._pool.slot("agent" if for_agent else "check"))
            provide = partial(self._environment, held, for_agent) if self._environments else None
            checkout = Checkout(self._context, self._history, slot, self.cancel, provide)
            checkout.reset(tree)
            try:
                yield checkout
            finally:
                if checkout.holds_junk:
                    remove(slot)
                elif for_agent or self.settings.allow_env or self._is_granted:
                    checkout.discard_writes()
                checkout.put_away()

    def environment_name(self, tree: str) -> str:
        """Name what `setup` built for a tree. Building it again gives another name."""
        if self._environments is None:
            return ""
        with self._environments.using(tree, self.cancel) as built:
            return built.folder.name

    def _environment(self, held: contextlib.ExitStack, for_agent: bool, tree: str) -> Environment:
        assert self._environments
        built = held.enter_context(self._environments.using(tree, self.cancel))
        if not for_agent:
            return built
        if built.failure:
            # An agent needs tools with which to mend what broke `setup`.
            built = held.enter_context(self._environments.using(self._history.base, self.cancel))
        products = tuple(path for path in built.products if path not in built.unignored)
        return dataclasses.replace(built, products=products)


def _prepare_home(home: Home, project: Project) -> None:
    """Create Arena's own folders, which must exist before a sandbox can hide or protect them."""
    home.keys.mkdir(mode=0o700, parents=True, exist_ok=True)
    for folder in (home.config, home.models, home.checkouts):
        folder.mkdir(parents=True, exist_ok=True)
    for folder in (home.config, home.data, home.cache):
        if project.root in folder.parents and not (folder / ".gitignore").exists():
            write_whole(folder / ".gitignore", b"*\n")


def _loose(store: Store, base: str) -> list[str]:
    """List the ignored paths and nested repositories, which no snapshot holds."""
    root = store.project.root
    with store.scratch() as folder:
        index = folder / "index"
        store.git("read-tree", base, index=index)
        words = ("ls-files", "-z", "--others", "--exclude-standard")
        new = split(store.git(*words, work=root, index=index))
        ignored = split(store.git(*words, "--ignored", "--directory", work=root, index=index))
    return [*ignored, *(path for path in new if path.endswith("/")), *store.files(base).submodules]
