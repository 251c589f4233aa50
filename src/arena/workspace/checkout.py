"""Lays out a private copy of one tree, and runs commands in it."""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.evidence import Execution
from arena.core.text import one_line
from arena.settings import Home, Settings
from arena.system.files import remove
from arena.workspace import mounts
from arena.workspace.git import GitError, split
from arena.workspace.leaks import mask_new_secrets
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch, execute
from arena.workspace.sandbox import FAILURES, Sandbox
from arena.workspace.snapshot import capture
from arena.workspace.store import Store, lay_git_dir
from arena.workspace.toolchain import Toolchain, outside, programs_named

_QUIET_AND_OFFLINE = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "CI": "1",
    "UV_NO_SYNC": "1",
    "npm_config_update_notifier": "false",
}
# These would lead an agent to the real repository, the journal or the fleet.
_WITHHELD = ("GIT_", "ARENA_JOURNAL_", "ARENA_TEMPORAL_")


@dataclass(frozen=True)
class CheckoutContext:
    """Holds what all of a run's checkouts have in common."""

    store: Store
    settings: Settings
    home: Home
    toolchain: Toolchain
    sandbox: Sandbox | None
    head: str | None


class Checkout:
    """Holds a tree's files, which Arena finds at `path` and commands find at `inside`.

    In a sandbox that is the project's own path, so that an editable install imports the
    candidate. `scratch` is an empty folder, under one name for both, for reports and helpers.
    """

    def __init__(self, context: CheckoutContext, slot: Path, cancel: threading.Event) -> None:
        self._context = context
        self._store = context.store
        self._root = context.store.project.root
        self._slot = slot
        self._index = slot / "index"
        self._cancel = cancel
        self._carried: list[str] = []
        # The tree that it was laid out from.
        self.tree = ""
        self.path = slot / "tree"
        self.scratch = slot / "scratch"
        self.inside = self._root if context.sandbox else self.path

    @property
    def is_cancelled(self) -> bool:
        return self._cancel.is_set()

    def reset(self, tree: str, base: str) -> None:
        try:
            self._fill(tree)
        except (GitError, OSError):
            remove(self._slot)
            self._fill(tree)
        self.tree = tree
        self._lay_own_git(base)
        self._carried = [path for path in self._context.toolchain.carried if self._make_room(path)]

    def capture(self) -> str:
        """Store the files as they are now, less what is ignored, and return the tree's id."""
        mask_new_secrets(self._store, self.tree, self.path, self._index)
        return capture(self._store, self.path, self._index, self._context.toolchain.carried)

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
        done = execute(
            launch, timeout=timeout, cancel=self._cancel, stdin=stdin, log=log, on_stdout=on_stdout
        )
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
        """Prepare a command. `reads` adds read-only paths; an agent keeps network and variables."""
        context = self._context
        bash = shutil.which("bash", path=os.defpath) or shutil.which("bash")
        shell = [bash or "/bin/sh"]
        argv = [*shell, "-c", command]
        folder = self._store.project.folder
        here = self.path / folder
        if here.resolve() == here and not here.is_file():
            here.mkdir(parents=True, exist_ok=True)
        variables = {**self.environment(as_agent), "PWD": str(self.inside / folder), **(env or {})}
        if context.sandbox is None:
            return Launch(argv, variables, here)
        machine = self._agent_mounts() if as_agent else self._check_mounts(command, reads)
        plan = mounts.in_order(machine, self._root, self._own_mounts())
        network = as_agent or context.settings.allow_network
        return context.sandbox.launch(argv, plan, self.inside / folder, variables, network)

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

    def _lay_own_git(self, base: str) -> None:
        """Create a .git whose HEAD is the snapshot, on top of the user's read-only history."""
        own, project = self.path / ".git", self._store.project
        lay_git_dir(own, project.object_format)
        (own / "refs/heads/main").write_text(self._store.commit(base, self._context.head) + "\n")
        shutil.copy2(self._index, own / "index")
        if (exclude := self._store.path / "info/exclude").exists():
            shutil.copy(exclude, own / "info/exclude")
        if project.common_dir and (project.common_dir / "shallow").exists():
            shutil.copy(project.common_dir / "shallow", own / "shallow")
        borrowed = {f"borrowed{n}": path for n, path in enumerate(self._store.object_dirs)}
        (own / "objects/info/alternates").write_text("".join(f"../{name}\n" for name in borrowed))
        if self._context.sandbox is None:
            for name, path in borrowed.items():
                (own / name).symlink_to(path)

    def _make_room(self, carried: str) -> bool:
        """Prepare the place of a dependency folder, unless the candidate has put a link there."""
        target, source = self.path / carried, self._root / carried
        if target.resolve() != target or target.is_file() or not source.exists():
            return False
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        if self._context.sandbox is None:
            remove(target)
            target.symlink_to(source)
        return True

    def environment(self, as_agent: bool = False) -> dict[str, str]:
        context = self._context
        ambient = {k: v for k, v in os.environ.items() if not k.startswith(_WITHHELD)}
        variables = ambient if as_agent else {**_QUIET_AND_OFFLINE, **context.toolchain.env}
        # A stale .pyc can pass a broken candidate. A checkout starts with none and gains none;
        # a prefix, which makes Python compile every library again, is for a tree that holds some.
        variables["PYTHONDONTWRITEBYTECODE"] = "1"
        if self._store.files(self.tree).has_bytecode:
            variables["PYTHONPYCACHEPREFIX"] = str(self.scratch / "bytecode")
        if context.sandbox is None:
            inherited = variables.get("PYTHONPATH", "").replace(str(self._root), str(self.path))
            sources = [_import_root(self.path / folder) for folder in context.toolchain.editable]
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

    def _agent_mounts(self) -> list[Mount]:
        context, project = self._context, self._store.project
        named = [path for command in context.settings.checks for path in programs_named(command)]
        held_out = [
            path for command in context.settings.holdouts for path in programs_named(command)
        ]
        hidden = [path for path in held_out if path.suffix and path.is_file() and path not in named]
        hidden = [path for path in hidden if path.parent.name != "bin"]
        hidden += [self._root, *([project.common_dir] if project.common_dir else [])]
        guarded = (*context.toolchain.paths, *self._writable(), *named, *held_out)
        return mounts.opened(context.home, guarded, hidden)

    def _own_mounts(self) -> list[Mount]:
        root = self._root
        return [
            Mount("write", root, self.path),
            Mount("write", self.scratch, self.scratch),
            *(
                Mount("read", root / f".git/borrowed{number}", path)
                for number, path in enumerate(self._store.object_dirs)
            ),
            *(Mount("layer", root / path, (root / path).resolve()) for path in self._carried),
        ]


def _import_root(folder: Path) -> Path:
    """Find the folder to import from. An editable install names a package or its parent."""
    is_package = (folder / "__init__.py").exists() or not folder.is_dir()
    return folder.parent if is_package else folder
