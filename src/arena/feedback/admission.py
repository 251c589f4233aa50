"""Tries a lesson's check on past work before it joins the gate."""

import contextlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from arena.checks.builtin.markdown import MARKDOWN
from arena.checks.gate.gate import Gate
from arena.core.errors import CannotJudge, SetupError, UsageError
from arena.core.events import Concluded
from arena.core.evidence import Artifact, CheckRun
from arena.core.excuses import judged
from arena.core.finding import finding_id
from arena.core.text import one_line
from arena.engine.context import Run
from arena.system.secrets import without_secrets
from arena.workspace.snapshot import snapshot

LINKS, RENDER = "@prose", "@page --changed"
BOTH_WIDTHS = f"{RENDER} --widths desktop,mobile"


@dataclass(frozen=True)
class CheckTrial:
    on_base: CheckRun
    on_work: CheckRun

    @property
    def catches(self) -> bool:
        return not (self.on_work.passed or self.on_work.timed_out)


@dataclass(frozen=True)
class Admitted:
    command: str
    # It fails without the rejected work too, so it would refuse unrelated work.
    failed_before: bool = False

    @property
    def is_built_in(self) -> bool:
        """Tell whether it runs nothing that a model wrote, and so needs no confirming."""
        return self.command in (LINKS, RENDER, BOTH_WIDTHS)


@dataclass(frozen=True)
class Admission:
    run: Run
    _tried: dict[str, CheckTrial | None] = field(default_factory=dict)

    def trial(self, command: str, verdict: Concluded) -> CheckTrial:
        run = self.run
        base, tree = (self._with_scripts(command, tree) for tree in (verdict.base, verdict.tree))
        gate = Gate(
            run.workspace.for_part(run.limits.cancel, holdouts=False),
            task=run.task,
            base=base,
            checks=[command],
            folder=run.folder,
        )
        try:
            baseline = gate.baseline()
        except SetupError as error:
            raise UsageError(error.cause, error.remedy) from None
        examination = gate.examine(
            tree, baseline, label=f"lesson-{verdict.result.run}-{finding_id(command)}"
        )
        return CheckTrial(baseline.checks[0], judged(examination).checks[0])

    def given(self, command: str, verdict: Concluded) -> Admitted:
        """Admit the user's own check, or raise unless it fails on the work."""
        if not command.strip() or not verdict.base:
            cause = "--check is empty" if verdict.base else "That run has no files to try it on"
            raise UsageError(cause, "Reject it without --check")
        if command != without_secrets(command):
            raise UsageError(
                "--check holds the value of a secret, and a lesson is for the team to commit",
                "Name the variable in single quotes, and add it to `allow_env`",
            )
        tried = self.trial(command, verdict)
        if not tried.catches:
            did = "passes" if tried.on_work.passed else "runs out of time"
            raise UsageError(
                f"`{one_line(command)}` {did} on the rejected work, so it would not have caught it",
                "Give a check that fails on that work, or none",
            )
        return Admitted(command, failed_before=not tried.on_base.passed)

    def drafted(self, command: str, verdict: Concluded) -> Admitted | None:
        """Admit a check that nobody has vouched for, if the work is what makes it fail.

        One that takes screenshots which the run lacked is of use even where it passes.
        """
        if (tried := self._try_once(command, verdict)) is None:
            return None
        had = {artifact.name for run in verdict.checks for artifact in run.artifacts}
        taken = {picture.name for picture in screenshots([tried.on_work], self.run.folder)}
        is_of_use = tried.on_base.passed and (tried.catches or taken - had)
        return Admitted(command) if is_of_use else None

    def built_in(self, verdict: Concluded) -> Admitted | None:
        """With no trainer, the work decides: dead links, or else pictures to look at."""
        changes = self.run.store.changes(verdict.base, verdict.tree) if verdict.base else ()
        has_documents = any(change.path.lower().endswith(MARKDOWN) for change in changes)
        links = self.drafted(LINKS, verdict) if has_documents else None
        return links or (self.drafted(BOTH_WIDTHS, verdict) if self.pictures(verdict) else None)

    def pictures(self, verdict: Concluded) -> list[Artifact]:
        """Give the work's screenshots, and take them if the run has none."""
        if taken := screenshots(verdict.checks, self.run.folder):
            return taken
        tried = self._try_once(RENDER, verdict)
        return screenshots([tried.on_work], self.run.folder) if tried else []

    def _try_once(self, command: str, verdict: Concluded) -> CheckTrial | None:
        """Try a check once. One that cannot run here stops no rejection."""
        if verdict.base and command not in self._tried:
            self._tried[command] = None
            with contextlib.suppress(UsageError, CannotJudge):
                self._tried[command] = self.trial(command, verdict)
        return self._tried.get(command)

    @cached_property
    def _now(self) -> str:
        return snapshot(self.run.store)

    def _with_scripts(self, command: str, tree: str) -> str:
        """Add the lesson's new scripts to an old tree, so that their absence is no failure."""
        store, folder = self.run.store, self.run.project.folder
        words = (word.removeprefix("./") for word in re.findall(r"[^\s'\";&|<>():]+", command))
        paths = [f"{folder}/{word}" if folder else word for word in words]
        now, then = store.files(self._now), self.run.state.concluded
        known = {*store.files(tree), *(store.files(then.tree) if then else ())}
        return store.compose(tree, {p: now[p] for p in paths if p in now and p not in known})


def screenshots(checks: Iterable[CheckRun], folder: Path) -> list[Artifact]:
    """List those that `arena clean` has left, with absolute paths."""
    taken = {a.name: a for run in checks if not run.holdout for a in run.artifacts}.values()
    found = (replace(a, path=str(folder / a.path)) for a in taken)
    return [a for a in found if a.media_type.startswith("image/") and Path(a.path).is_file()]
