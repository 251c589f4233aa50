"""Finds the environment that fits a tree, and builds one if there is none."""

import contextlib
import hashlib
import os
import secrets
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from arena.core.errors import SetupError
from arena.core.text import one_line
from arena.languages.manifests import is_manifest
from arena.system.files import remove, write_whole
from arena.system.locks import locked, try_lock
from arena.workspace.environment import user_home
from arena.workspace.environment.built import Environment
from arena.workspace.history import History
from arena.workspace.layout import CheckoutContext
from arena.workspace.pool import Pool
from arena.workspace.setup import registries
from arena.workspace.setup.build import Build
from arena.workspace.setup.inputs import Inputs, declared, files_named

_KEPT = 6
_RECORD = "record.json"


@dataclass(frozen=True)
class _Record:
    origin: str
    products: tuple[str, ...]
    unignored: tuple[str, ...]
    inputs: Inputs


class Environments:
    """Keeps them beside the project's checkouts, where no command and no agent can reach them."""

    def __init__(
        self, context: CheckoutContext, history: History, pool: Pool, notify: Callable[[str], None]
    ) -> None:
        self._context, self._history, self._pool, self._notify = context, history, pool, notify
        self._store, self._base = context.store, history.base
        self._command = context.settings.setup or ""
        # A failure is not kept on disk, since the next run may find the machine mended.
        self._failed: dict[str, Environment] = {}
        self._machine = ascii(list(_machine(context)))

    @contextlib.contextmanager
    def using(self, tree: str, cancel: threading.Event) -> Iterator[Environment]:
        """Yield the tree's environment, which nothing removes meanwhile."""
        with contextlib.ExitStack() as held:
            found = self._find(tree, held)
            if found is None:
                seed = None if tree == self._base else self._find(self._base, held)
                building = self._pool.folder / f"{self._key(tree)}.lock"
                with locked(building, on_wait=lambda: None, cancelled=cancel.is_set):
                    found = self._find(tree, held) or self._build(tree, seed, held, cancel)
            yield found

    def _key(self, tree: str) -> str:
        inputs = declared(self._store.files(tree), self._command)
        return "env-" + hashlib.sha256(ascii((self._machine, inputs)).encode()).hexdigest()[:16]

    def _find(self, tree: str, held: contextlib.ExitStack) -> Environment | None:
        for file in sorted(self._pool.folder.glob(f"{self._key(tree)}-*/{_RECORD}")):
            with contextlib.suppress(OSError, msgspec.DecodeError):
                record = msgspec.json.decode(file.read_bytes(), type=_Record)
                if self._fits(record, tree):
                    held.enter_context(locked(file.parent.with_suffix(".lock"), shared=True))
                    # This fails if it was removed before the lock was taken.
                    os.utime(file)
                    origin = self._pool.folder / record.origin
                    return Environment(file.parent, origin, record.products, record.unignored)
        return self._failed.get(tree)

    def _fits(self, record: _Record, tree: str) -> bool:
        """Tell whether a build's inputs match the tree, and no product covers a file of it."""
        files = self._store.files(tree)
        is_covered = any(path in files or path in files.folders for path in record.products)
        return not is_covered and record.inputs.hold_for(files)

    def _build(
        self,
        tree: str,
        seed: Environment | None,
        held: contextlib.ExitStack,
        cancel: threading.Event,
    ) -> Environment:
        self._prune()
        self._notify(f"setup: {one_line(self._command)}")
        folder = self._pool.folder / f"{self._key(tree)}-{secrets.token_hex(4)}"
        held.enter_context(locked(folder.with_suffix(".lock"), shared=True))
        downloads = self._pool.folder / "downloads"
        with self._pool.slot("setup") as slot, locked(downloads.with_suffix(".lock"), shared=True):
            downloads.mkdir(exist_ok=True)
            build = Build(self._context, self._history, cancel, slot, downloads, tree == self._base)
            try:
                built, inputs = build.run(tree, folder, seed.folder / "home" if seed else None)
            finally:
                remove(slot)
        if built.failure:
            self._require_registries(tree, built.failure.output)
            return self._failed.setdefault(tree, built)
        record = _Record(slot.name, built.products, built.unignored, inputs)
        # A name that is not UTF-8 cannot be written down. It is then built again when needed.
        with contextlib.suppress(UnicodeError):
            write_whole(folder / _RECORD, msgspec.json.encode(record))
        return built

    def _require_registries(self, tree: str, output: str) -> None:
        """Raise if a registry is down, for which no candidate is to blame."""
        changed = [c.path for c in self._store.changes(self._base, tree) if is_manifest(c.path)]
        old, new = (
            os.fsdecode(b"\n".join(self._store.read_many(one, changed).values()))
            for one in (self._base, tree)
        )
        if tree != self._base and registries.is_unreachable(output, old, new):
            raise SetupError(
                f"`setup` could not reach the network: {one_line(output[-400:], 400)}",
                "Resume the run when it can",
            )

    def _prune(self) -> None:
        """Free those used longest ago, and any that a kill left unfinished."""

        def last_use(folder: Path) -> float:
            with contextlib.suppress(OSError):
                return (folder / _RECORD).stat().st_mtime
            return 0

        folders = sorted(self._pool.folder.glob("env-*-*/"), key=last_use, reverse=True)
        for folder in [one for n, one in enumerate(folders) if n >= _KEPT - 1 or not last_use(one)]:
            with try_lock(lock := folder.with_suffix(".lock")) as is_free:
                if is_free:
                    (folder / _RECORD).unlink(missing_ok=True)
                    remove(folder)
                    lock.unlink(missing_ok=True)


def _machine(context: CheckoutContext) -> Iterator[object]:
    """List what else a result depends on: the command, its tools and their settings."""
    settings = context.settings
    yield settings.setup, context.can_mount, context.sandbox is None, str(Path.home())
    yield context.opened, settings.allow_env, sorted(registries.variables().items())
    yield list(user_home.settings_files(()))
    for name in sorted({"python3", "node", *files_named(settings.setup or "")}):
        if "/" not in name and (program := shutil.which(name)):
            real = Path(program).resolve()
            yield str(real), real.stat().st_mtime_ns
