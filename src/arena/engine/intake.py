"""Records a new run. Bad input is refused here, before anything is stored or spent."""

import contextlib
import threading
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from arena.checks.compare import is_mentioned, leaf
from arena.checks.discover import touches_code
from arena.checks.faults import some
from arena.checks.tampering.protect.paths import require_matches
from arena.core.codec import dump
from arena.core.errors import CannotJudge, UsageError
from arena.core.events import Member, Routed, Started
from arena.core.task import Task, Tier
from arena.core.text import printable
from arena.engine import project_settings
from arena.engine import team as teams
from arena.engine.agents import Agents, Objects
from arena.engine.guidance import Guidance, shared_files, taught_files
from arena.engine.job import Job
from arena.engine.reviewer_evidence import evidence_from
from arena.engine.root_job import found_checks, root_job
from arena.engine.storage.run_store import RunStore
from arena.journal.journal import new_run_id
from arena.models.registry import for_another_machine
from arena.roles.relevance import Work
from arena.settings import Settings
from arena.system import secrets
from arena.workspace.left_out import require_committed_submodules
from arena.workspace.snapshot import snapshot, tree_at
from arena.workspace.store import Store

_PRECEDENTS = 500


@dataclass(frozen=True)
class Preview:
    """What a run would start with."""

    routed: Routed
    staffed: tuple[Member, ...]
    checks: tuple[str, ...]
    settings: Settings


@dataclass(frozen=True)
class Intake:
    run_store: RunStore
    # Settings by their field names. None and () stand for "not given".
    flags: Mapping[str, Any]
    objects: Objects = field(default_factory=Objects)
    warn: Callable[[str], None] = lambda _: None
    # For the fleet, whose workers hold the endpoints and keys, and have none of these files.
    remote: bool = False
    # Read beforehand, for a caller that can edit the files which settings come from.
    settled: Settings | None = None
    # The `protect` patterns among the flags that an earlier run had. These may match nothing.
    inherited: Collection[str] = ()

    def run(
        self,
        task: Task,
        *,
        base: str | None = None,
        start: str | None = None,
        parent: str = "",
        refusal: str = "",
    ) -> str:
        """Record a new run and give its id. `start` is earlier work, on `base`, to go on from."""
        settings, started = self._prepare(task)
        started = replace(started, tree=start, parent=parent or None, refusal=refusal)
        agents = self._agents(settings)
        may_need_no_files = base is None and not self.remote
        if may_need_no_files and agents and self._route(started, settings, agents).tier == "simple":
            Guidance.on_disk(self.run_store.project, self.run_store.home)
            return self._record(started, settings)
        started = replace(started, base=base or self.snapshot())
        self._check_team(settings, started)
        return self._record(started, settings)

    def verify(
        self, task: Task, revision: str | None = None, refusal: str = "", tree: str | None = None
    ) -> str:
        """Record the judging of `tree`, or else the working tree, against a revision or a tree."""
        run_store, store = self.run_store, Store(self.run_store.project)
        tree, taught = tree or snapshot(store), taught_files(run_store.journal)
        require_committed_submodules(store, tree)
        base = tree_at(store, revision, tree)
        base = shared_files(store, base, True, taught, self.warn)
        tree = shared_files(store, tree, True, taught)
        settings = self.settled or project_settings.for_verify(
            run_store.project, run_store.home, self.flags, self.warn, base, store=store
        )
        settings = self._for_task(settings, task)
        if self.flags.get("model") and not settings.reviewer_model:
            settings = replace(settings, reviewer_model=settings.model)
        agents = self._agents(settings, verifying=True)
        if agents and agents.tester and agents.is_tester_named and not task.text:
            raise UsageError("A tester needs the task", "Say what the change is for with --task")
        started = replace(self._started(task, settings), command="verify", base=base, tree=tree)
        started = replace(started, refusal=refusal)
        self._check_team(settings, started)
        is_unjudged = agents and not any(
            (agents.reviewer, agents.reviewer_model, agents.checks, agents.tester)
        )
        if is_unjudged and not (settings.checks or settings.extra_checks or settings.holdouts):
            is_code = touches_code(change.path for change in store.changes(base, tree))
            if is_code and not found_checks(store, settings, started):
                raise UsageError(
                    "The change touches code, and this project has no check that Arena can find",
                    "Give one with --check, or name a reviewer",
                )
        return self._record(started, settings)

    def preview(self, task: Task) -> Preview:
        settings, started = self._prepare(task)
        run_store = self.run_store
        agents = Agents(settings, run_store.home, self.objects, self.warn)
        routed = self._route(started, settings, agents)
        guidance = Guidance.on_disk(run_store.project, run_store.home)
        if routed.tier == "simple":
            return Preview(routed, (teams.answerer(guidance, agents, task),), (), settings)
        job = self._job(guidance, settings, replace(started, base=self.snapshot()), routed.kind)
        work = Work(task.text, routed.kind)
        team = teams.hire(guidance, settings, job, work)
        has_tester = agents.tests(routed.kind == "code")
        staffed = teams.staffed(team, agents, guidance, job, work, has_tester)
        members = staffed.members
        if routed.tier == "complex" and agents.thinker:
            members = (teams.planner(guidance, agents, task), *members)
        return Preview(routed, members, staffed.checks, settings)

    def check(self, task: Task, base: str) -> None:
        """Refuse what `run` would refuse, and record nothing."""
        settings, started = self._prepare(task)
        self._agents(settings)
        self._check_team(settings, replace(started, base=base))

    def settings(self) -> Settings:
        project, home = self.run_store.project, self.run_store.home
        return self.settled or project_settings.for_run(project, home, self.flags, self.warn)

    def snapshot(self) -> str:
        """Give the user's files as a run would start from them."""
        store = Store(self.run_store.project)
        return shared_files(store, snapshot(store), False, {})

    def _prepare(self, task: Task) -> tuple[Settings, Started]:
        if not printable(task.text).strip():
            raise UsageError("The task is empty", "Say what is to be done")
        settings = self._for_task(self.settings(), task)
        return settings, self._started(task, settings)

    def _for_task(self, settings: Settings, task: Task) -> Settings:
        """A file's standing excuse does not cover the test that this very task names."""
        typed = self.flags.get("allow_failing") or ()
        standing = (one for one in settings.allow_failing if one not in typed)
        named = [one for one in standing if is_mentioned(task.words, leaf(one), one)]
        if named:
            self.warn(
                f"The task names these, so `allow_failing` does not excuse them: {some(named)}."
            )
        kept = tuple(one for one in settings.allow_failing if one not in named)
        return replace(settings, allow_failing=kept)

    def _started(self, task: Task, settings: Settings) -> Started:
        return Started(
            command="run",
            task=task,
            base="",
            folder=self.run_store.project.folder,
            settings=settings.for_journal(),
            given=tuple(name for name, value in self.flags.items() if value not in (None, ())),
            objects=self.objects.seats,
        )

    def _agents(self, settings: Settings, verifying: bool = False) -> Agents | None:
        """Fill the seats. If this machine lacks something, give None and let the run say so."""
        if self.remote:
            settings = for_another_machine(settings)
        with contextlib.suppress(CannotJudge):
            return Agents(
                settings, self.run_store.home, self.objects, self.warn, verifying=verifying
            )
        return None

    def _route(self, started: Started, settings: Settings, agents: Agents) -> Routed:
        # Imported late, since `verify` routes nothing.
        from arena.engine.routing import router

        return router.route(started, settings, agents, precedents(self.run_store))

    def _job(self, guidance: Guidance, settings: Settings, started: Started, kind: str) -> Job:
        store = Store(self.run_store.project)
        return root_job(store, guidance.library, settings, started, kind, threading.Event())

    def _check_team(self, settings: Settings, started: Started) -> None:
        evidence_from(settings.checks + settings.extra_checks + settings.holdouts)
        store = Store(self.run_store.project)
        typed = [one for one in self.flags.get("protect") or () if one not in self.inherited]
        require_matches(typed, store.project, store.files(started.base))
        guidance = Guidance.in_tree(store, started.base, self.run_store.home, {})
        if settings.solver or settings.reviewers:
            job = self._job(guidance, settings, started, "code")
            teams.hire(guidance, settings, job, guidance.work(store, job))

    def _record(self, started: Started, settings: Settings) -> str:
        run = new_run_id()
        allow_ordinary_words(self.run_store, started)
        self.run_store.journal.log(run).append(started)
        self.run_store.unmasked[run] = dump(settings)
        return run


def allow_ordinary_words(run_store: RunStore, started: Started) -> None:
    """A password may be a word that the work needs, such as the project's own name."""

    def is_ordinary(word: str) -> bool:
        return word in started.task.text or bool(
            started.base and Store(run_store.project).mentioning(started.base, word)
        )

    secrets.allow_words(is_ordinary)


def precedents(run_store: RunStore) -> list[tuple[str, Tier]]:
    from arena.engine.routing import router

    return router.precedents(run_store.journal.summaries(_PRECEDENTS))
