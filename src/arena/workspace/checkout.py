"""Runs commands in a private copy of one tree."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.evidence import Execution
from arena.core.text import one_line
from arena.system.files import write_whole
from arena.system.locks import locked
from arena.workspace import mounts
from arena.workspace.confinement.plan import Confinement
from arena.workspace.confinement.remedy import settings_for
from arena.workspace.environment import own_python, services, user_home, variables
from arena.workspace.layout import Layout
from arena.workspace.limits import LimitWatch, with_hard_limits
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch, execute
from arena.workspace.sandbox import FAILURES, network_of
from arena.workspace.sandbox.access import Rules
from arena.workspace.toolchain import outside, programs_named


class Checkout(Layout):
    @property
    def is_cancelled(self) -> bool:
        return self._cancel.is_set()

    @property
    def is_confined(self) -> bool:
        return self._context.sandbox is not None

    def go_offline(self) -> None:
        """Deny the network to later commands, even if the user allows it to the checks."""
        settings = replace(self._context.settings, allow_network=False)
        self._context = replace(self._context, settings=settings)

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
        if self._built and self._built.failure and not as_agent:
            if log:
                write_whole(log, self._built.failure.output.encode())
            return self._built.failure
        start = partial(
            execute,
            launch,
            timeout=timeout,
            cancel=self._cancel,
            stdin=stdin,
            log=log,
            on_stdout=on_stdout,
        )
        done = start() if as_agent else self._within_limits(start, launch)
        if self._context.sandbox and done.exit_code == 1 and done.output.startswith(FAILURES):
            raise SetupError(
                f"The sandbox did not start: {one_line(done.output)}", "Run `arena doctor`"
            )
        return done

    def _within_limits(self, start: Callable[..., Execution], launch: Launch) -> Execution:
        with self._services_turn():
            folders = [self._slot, *filter(None, [launch.temporary])]
            watch = LimitWatch(self._context.settings, folders)
            try:
                return watch.judged(start(must_end=watch.is_over))
            finally:
                self.holds_junk |= watch.left_junk

    def _services_turn(self) -> contextlib.AbstractContextManager[None]:
        """Make commands with services take turns, where they share the machine's ports."""
        settings, sandbox = self._context.settings, self._context.sandbox
        network = network_of(sandbox.name if sandbox else "none", settings.allow_network)
        if not settings.services or network == "closed":
            return contextlib.nullcontext()
        lock = self._context.home.checkouts / "services.lock"
        return locked(lock, on_wait=lambda: None, cancelled=self._cancel.is_set)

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
        plain = {**self.environment(agent), "PWD": str(self.inside / folder)}
        given = {**plain, **(env or {})}
        if has_services := bool(context.settings.services) and not as_agent:
            undone = {name: plain.get(name) for name in env or ()}
            python = own_python.interpreter(self.show)
            argv = services.around(argv, context.settings.services, self.scratch, undone, python)
            given |= services.variables(self.is_confined)
        if context.sandbox is None:
            # A server may leave its process group, and must still end with the command.
            supervised = partial(Rules.of([]).launch, landlock=False)
            return supervised(argv, here, given) if has_services else Launch(argv, given, here)
        machine = agent.mounts if agent else self._check_mounts(command, reads)
        own = self._own_mounts()
        if agent and context.can_mount:
            copies = [self.inside / name for name in self._copy_submodules()]
            own = [mount for mount in own if mount.target not in copies]
        if not context.can_mount:
            own.insert(0, Mount("hide", self._root))
        plan = mounts.in_order(machine, self._root, own)
        network = as_agent or context.settings.allow_network
        return context.sandbox.launch(argv, plan, self.inside / folder, given, network)

    def remedies(self, command: str, output: str) -> list[str]:
        """List the settings that would allow what an agent's output says it was denied."""
        return settings_for(output, self._confinement(command), self.is_confined)

    def _confinement(self, command: str) -> Confinement:
        context, project = self._context, self._store.project
        machine = (context.settings, context.home, context.toolchain, context.can_mount)
        return Confinement(command, project, *machine, context.hidden, context.withheld)

    def environment(self, agent: Confinement | None = None) -> dict[str, str]:
        context, installed = self._context, self._install()
        given = agent.environment() if agent else variables.QUIET | context.toolchain.env
        if agent and context.sandbox:
            given |= agent.moved_caches(self.scratch, context.sandbox.layers)
        given |= variables.for_bytecode(self._store.files(self.tree), self.scratch)
        if not context.can_mount or context.toolchain.is_installed_elsewhere:
            editable = context.toolchain.editable
            given |= variables.for_imports(given, editable, self._root, self.path, self.inside)
        if context.settings.setup:
            venv = installed.virtual_env(self._store.project.folder) if installed else None
            given = variables.activated(given, self._root, self.inside, venv)
        return user_home.variables(given, installed.home) if installed and not agent else given

    def which(self, name: str, search: str) -> str | None:
        """Find a program as a command would. What `setup` built may be there for commands alone."""
        for folder in map(Path, search.split(":")):
            if self._context.settings.setup and folder.is_relative_to(self.inside):
                path = str(folder.relative_to(self.inside) / name)
                built = self._installed and self._installed.source_of(path)
                if os.path.lexists(built or self.path / path):
                    return str(folder / name)
            elif found := shutil.which(name, path=folder):
                return found
        return None

    def _check_mounts(self, command: str, reads: Iterable[Path]) -> list[Mount]:
        context = self._context
        programs = [p for one in (command, *context.settings.services) for p in programs_named(one)]
        extra = outside(self._root, [*reads, *programs])
        writable = outside(self._root, (Path(p).expanduser() for p in context.settings.allow_write))
        plan = mounts.closed(context.home, (*context.toolchain.paths, *extra), writable)
        if context.settings.setup:
            return plan
        return user_home.with_own_files(plan, context.opened, self._slot / "settings")
