"""Runs `setup` on one tree: like a check, but with the network, and with writes that are kept."""

import os
import re
import shutil
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from arena.core.evidence import Execution
from arena.system.files import remove, write_whole
from arena.workspace import toolchain as tools
from arena.workspace.checkout import Checkout
from arena.workspace.environment import user_home
from arena.workspace.environment.built import SETUP_FAILED, Environment
from arena.workspace.git import split
from arena.workspace.history import History
from arena.workspace.layout import CheckoutContext
from arena.workspace.mounts import Mount, private
from arena.workspace.project import STATE
from arena.workspace.setup import registries
from arena.workspace.setup.inputs import Inputs, ReadWatch
from arena.workspace.store import TreeListing

_PYTHON_RUNNERS = ("pytest", "coverage", "behave", "nose2")
_BARE_PIP = re.compile(r"(?<![\w/.-])pip[\d.]* install\b")
_NAMES_A_PLACE = re.compile(r"venv|virtualenv|conda|/python|\s(--target|--prefix|--user|-t)\b")


@dataclass(frozen=True)
class Build:
    context: CheckoutContext
    history: History
    cancel: threading.Event
    slot: Path
    # The downloads that builds share. Only the base's may add to them: a candidate's code runs
    # in its build, and could leave something there for a later tree.
    downloads: Path
    is_base: bool

    def run(self, tree: str, folder: Path, seed: Path | None) -> tuple[Environment, Inputs]:
        """Build into `folder`. `seed` is a home whose package stores need not be fetched again."""
        files = self.context.store.files(tree)
        checkout = Checkout(self._confined(tree), self.history, self.slot, self.cancel)
        checkout.reset(tree)
        self._lay_home(seed)
        watch = ReadWatch(checkout.path, files)
        timeout = self.context.settings.check_timeout
        done = checkout.run(self._command, timeout=timeout, env=self._variables())
        if not done.ok:
            return Environment(folder, self.slot, failure=_failed(done)), Inputs.of(files, ())
        products, unignored = self._products(checkout.path, files)
        inputs = Inputs.of(files, watch.read(products))
        self._keep(products, folder)
        for path in products:
            _keep_runners_inside(folder.resolve() / "tree" / path)
        return Environment(folder, self.slot, products, unignored), inputs

    @property
    def _command(self) -> str:
        """Give the command, with a new virtual environment for a bare `pip install`."""
        command = self.context.settings.setup or ""
        is_bare = _BARE_PIP.search(command) and not _NAMES_A_PLACE.search(command)
        return (
            f"python3 -m venv .venv && . .venv/bin/activate || exit\n{command}"
            if is_bare
            else command
        )

    @property
    def _home(self) -> Path:
        return user_home.inside(self.slot, self.context.can_mount)

    @property
    def _caches(self) -> Path:
        sandbox = self.context.sandbox
        is_shared = self.is_base or sandbox is None or sandbox.layers
        return self.downloads if is_shared else self.slot / "scratch"

    def _confined(self, tree: str) -> CheckoutContext:
        """Take the user's ignored files away, since `.env` must not meet the network."""
        context, root = self.context, self.context.store.project.root
        settings = replace(context.settings, allow_network=True, services=())
        configs = (os.fsdecode(data) for _, data in user_home.settings_files(()))
        named = registries.paths_in(self._command, *registries.variables().values(), *configs)
        closed = (*private(context.home), Path("/dev"), Path("/proc"))
        named = [path for path in named if not tools.is_too_wide(path)]
        named = [p for p in named if not any(p.resolve().is_relative_to(one) for one in closed)]
        paths = tools.outside(root, [Path("/etc/resolv.conf").resolve(), *named])
        submodules = context.store.files(tree).submodules
        toolchain = replace(
            context.toolchain,
            paths=(*context.toolchain.paths, *paths),
            carried=tuple(path for path in context.toolchain.carried if path in submodules),
            env=user_home.variables(registries.variables() | context.toolchain.env, self._home),
        )
        mounts = [Mount("write", self._home, self.slot / "home")]
        if self._caches == self.downloads:
            mounts.append(Mount("write" if self.is_base else "layer", *[self.downloads] * 2))
        return replace(context, settings=settings, toolchain=toolchain, mounts=tuple(mounts))

    def _variables(self) -> dict[str, str]:
        caches = {name: str(self._caches / part) for name, part in registries.CACHES.items()}
        return caches | {"UV_NO_SYNC": "0", "POETRY_VIRTUALENVS_IN_PROJECT": "true"}

    def _lay_home(self, seed: Path | None) -> None:
        home, context = self.slot / "home", self.context
        remove(home)
        user_home.lay(home, context.toolchain.paths, context.opened)
        for name in user_home.STORES if seed else ():
            source = (seed or home).resolve() / name
            if source.is_dir() and source.resolve() == source and not (home / name).exists():
                shutil.copytree(source, home / name, symlinks=True)

    def _products(self, top: Path, files: TreeListing) -> tuple[tuple[str, ...], ...]:
        """List all that `setup` added to the tree, and the part that could be taken for work."""
        store, index = self.context.store, self.slot / "index"
        words = ("ls-files", "-z", "--others", "--directory")
        found = (path.rstrip("/") for path in split(store.git(*words, work=top, index=index)))
        # Git obeys what it finds in its own folder, and bytecode would outlive its source.
        products = tuple(
            path
            for path in found
            if {STATE, ".git", "__pycache__"}.isdisjoint(path.split("/"))
            and not any(Path(path).is_relative_to(name) for name in files.submodules)
            and not (path in files or path in files.folders)
        )
        listed = store.git(
            *words, "--exclude-standard", "--no-empty-directory", work=top, index=index
        )
        visible = {path.rstrip("/") for path in split(listed)}
        return products, tuple(
            p for p in products if p in visible and not tools.is_installed(top, p)
        )

    def _keep(self, products: tuple[str, ...], folder: Path) -> None:
        for part in ("home", *(f"tree/{path}" for path in products)):
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            (self.slot / part).rename(folder / part)
        # Where `setup` fetched nothing of a kind, checks find the user's own.
        user_home.link(folder / "home", self.context.toolchain.paths)


def _keep_runners_inside(venv: Path) -> None:
    """Stand in for each runner that the environment lacks, or PATH would supply the user's."""
    programs = venv / "bin"
    if (venv / "pyvenv.cfg").is_file() and programs.is_dir() and programs.resolve() == programs:
        for name in _PYTHON_RUNNERS:
            if not os.path.lexists(programs / name):
                script = f'#!/bin/sh\nexec "${{0%/*}}/python" -m {name} "$@"\n'
                write_whole(programs / name, script.encode(), 0o755)


def _failed(done: Execution) -> Execution:
    how = "ran out of time" if done.timed_out else f"exited with {done.exit_code}"
    said = done.output.strip() or "It said nothing."
    return replace(done, exit_code=1, timed_out=False, output=f"{SETUP_FAILED}{how}:\n{said}\n")
