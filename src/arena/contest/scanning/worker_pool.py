"""Scans on this machine, in worker processes that get none of the platform's credentials."""

import contextlib
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from arena.contest.scanning import leases
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import list_commits
from arena.contest.scanning.worker import ScanOptions
from arena.contest.store import Contest
from arena.contest.team import client
from arena.core.codec import dump
from arena.core.errors import SetupError
from arena.core.text import one_line
from arena.models.hosted.endpoint import PROVIDERS
from arena.models.seats import provider_of
from arena.settings import Home, Settings
from arena.trace.repository import Repository
from arena.workspace.confinement.programs import programs_in
from arena.workspace.process import Launch, started

# A platform's script may keep its credential under any name, so only these are passed on.
_PASSED = (
    r"PATH|HOME|USER|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+|PYTHON(PATH|HOME|DONTWRITEBYTECODE|PYCACHEPREFIX)"
    r"|LD_LIBRARY_PATH|GIT_CONFIG_\w+|SSL_CERT_\w+|(?i:(https?|all|no)_proxy)"
    r"|ARENA_(HOME|MODELS|DEBUG|SANDBOX|TEAM_TOKEN)|PG[A-Z]+"
)
_MOST_ROUNDS = 4


@dataclass(frozen=True, kw_only=True)
class WorkerPool:
    contest: Contest
    project: Path
    settings: Settings
    workers: int
    model: str | None = None
    agent: str | None = None
    without_team: bool = False
    size: int = LeaseTerms.size
    # Called now and then while the workers run.
    watch: Callable[[], None] = lambda: None

    @property
    def has_investigator(self) -> bool:
        return self.model is not None or self.agent is not None

    def prepare(self, notify: Callable[[str], None]) -> None:
        """Check the team server and the model once, so that no worker has to report them."""
        if not self.without_team and (team := client.open_team(self.contest)):
            client.token()
            if not team.sync():
                notify(f"Note: {team.problem}. The scan goes on with this member's share.")
        if self.model is not None:
            from arena.models import registry

            registry.prepare(registry.open_model(self.model, self.settings, Home.find(), notify))
        if self.agent is not None:
            from arena.trace.model.agent import Agent

            Agent(self.agent, self.settings, Home.find())

    def scan(self, traces: int, *, useful_only: bool = False) -> None:
        """Sift every commit that is free, then trace at most `traces` of the best."""
        state = self.contest.read()
        list_commits(self.contest, Repository(state.rules.repo))
        most = state.traces + traces
        self._work(LeaseTerms(size=self.size, most_traces=most, useful_only=useful_only))

    def trace(self, fixes: Sequence[str]) -> None:
        """Trace just these fixes, whether or not they have been traced before."""
        since = self.contest.read().traces
        self._work(LeaseTerms(jobs=("trace",), fixes=tuple(fixes), since=since))

    def environment(self) -> dict[str, str]:
        """Choose a worker's variables: the usual ones, and those of its model or its agent."""
        patterns = _models_variables(self.model, self.settings) if self.model else []
        if self.agent:
            patterns += _agents_variables(self.agent, self.settings, self.project)

        def is_passed(name: str) -> bool:
            # No pattern of the user's can bring in a token of Arena's, such as CTFd's.
            is_asked = not name.startswith("ARENA_") and any(fnmatchcase(name, p) for p in patterns)
            return is_asked or bool(re.fullmatch(_PASSED, name))

        return {name: value for name, value in os.environ.items() if is_passed(name)}

    def _needed(self, terms: LeaseTerms) -> int:
        """Count the workers that would find something to do."""
        state = self.contest.read()
        unsifted = (
            state.commits.keys() - state.sifted if self.without_team else leases.unsifted(state)
        )
        if "sift" in terms.jobs and unsifted:
            return self.workers
        count = len(leases.waiting(state, terms))
        if terms.most_traces is not None:
            count = min(count, terms.most_traces - state.traces)
        if "rate" in terms.jobs and self.has_investigator:
            count = max(count, len(leases.to_rate(state)))
        return min(count, self.workers)

    def _work(self, terms: LeaseTerms) -> None:
        # The batch of a worker that was killed is free again, for those of the next round.
        for _ in range(_MOST_ROUNDS):
            count = self._needed(terms)
            # Each worker would load its own copy of an embedded model, and it uses every core.
            embedded = provider_of(self.model or "") == "local"
            if not self._round(min(count, 1) if embedded else count, terms):
                return
        raise SetupError("Workers keep being killed", "Check the memory, or give fewer --workers")

    def _round(self, count: int, terms: LeaseTerms) -> bool:
        """Run `count` workers to their end, and tell whether one was killed."""
        options = ScanOptions(
            project=str(self.project),
            settings=self.settings,
            terms=terms,
            parent=os.getpid(),
            model=self.model,
            agent=self.agent,
            without_team=self.without_team,
        )
        argv = [sys.executable, "-P", "-m", "arena.contest.scanning.worker"]
        launch = Launch(argv, self.environment(), self.project)
        with contextlib.ExitStack() as stack:
            running = []
            for _ in range(count):
                output = stack.enter_context(tempfile.TemporaryFile())
                process = stack.enter_context(started(launch, subprocess.PIPE, output, output))
                with contextlib.suppress(BrokenPipeError), process.stdin or output as pipe:
                    pipe.write(json.dumps(dump(options)).encode())
                running.append((process, output))
            while None in [process.poll() for process, _ in running]:
                time.sleep(0.05)
                self.watch()
            for process, output in running:
                if process.returncode > 0:
                    raise _failure(output)
            return any(process.returncode for process, _ in running)


def _models_variables(spec: str, settings: Settings) -> list[str]:
    """List patterns for the model's key and address, or for what an embedded one reads."""
    if (name := provider_of(spec)) not in PROVIDERS:
        return ["HF_*", "OMP_*", "GOMP_*"]
    own = settings.seats["solver"].key_variable if "solver" in settings.seats else None
    return [f"{name.upper()}_*", PROVIDERS[name].url_variable, *filter(None, [own])]


def _agents_variables(spec: str, settings: Settings, folder: Path) -> list[str]:
    """List patterns for what the agent signs in with, and for what the user has granted it."""
    programs = programs_in(spec.removeprefix("acp:"), folder)
    own = [
        name for one in programs for name in (*one.signs_in_with(), *one.clouds, one.moved_by[0])
    ]
    return [*own, *settings.agent_env]


def _failure(output: IO[bytes]) -> SetupError:
    output.seek(0)
    said = output.read().decode(errors="replace").strip()
    last = said.rpartition("\n")[2]
    try:
        cause, remedy = json.loads(last)
    except (ValueError, TypeError):
        detail = said if os.environ.get("ARENA_DEBUG") else one_line(last)
        cause, remedy = f"A worker failed: {detail}", "Set ARENA_DEBUG=1 to see where"
    return SetupError(cause, f"{remedy.rstrip('.')}. What was scanned is kept".lstrip(". "))
