"""Starts a run that builds on an earlier one, applied or not."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.task import Material, Task
from arena.engine.intake import Intake
from arena.journal.masking import as_given
from arena.journal.views.run_state import RunState
from arena.landing.work import Work, lineage
from arena.settings import Settings, restore

# Given for the earlier task alone. The first two go on applying while its work is in the patch.
_EXCUSES, _PROCESS = ("waive", "unprotect"), ("tier", "phases", "attempts")
_MOST_EARLIER = 10


@dataclass(frozen=True)
class FollowUp:
    intake: Intake
    task: Task
    parent: str
    # Both None where the earlier run made no change that the user's files lack.
    base: str | None = None
    start: str | None = None

    def record(self) -> str:
        return self.intake.run(self.task, base=self.base, start=self.start, parent=self.parent)


def follow_up(intake: Intake, name: str, task: Task) -> FollowUp:
    run_store = intake.run_store
    state = RunState(as_given(run_store.log(name).events))
    if state.result is None or state.result.status == "error":
        raise UsageError(f"Run {state.run} has not finished", f"Run `arena resume {state.run}`")
    earlier = list(lineage(run_store, state))[:_MOST_EARLIER]
    told = (material for one in reversed(earlier) for material in _told(one, task))
    materials = dict.fromkeys((*task.materials, *state.task.materials, *told))
    base, start = _starting_trees(intake, state)
    flags = _flags(state, intake.flags, run_store.local, carries_work=start is not None)
    task = replace(task, materials=tuple(materials))
    intake = replace(intake, flags=flags, inherited=state.settings["protect"])
    return FollowUp(intake, task, state.run, base, start)


def waivers_of(state: RunState) -> tuple[str, ...]:
    """List what the user let through, so that the same change is not asked about again."""
    waived = (finding.id for finding in (state.concluded.waived if state.concluded else ()))
    return tuple(dict.fromkeys((*state.settings.get("waive", ()), *waived)))


def _told(state: RunState, task: Task) -> list[Material]:
    """Describe an earlier run, without its solver's words: reviewers read materials too."""
    texts = {
        "task": state.task.text,
        "answer": state.result.answer if state.result else None,
        "refusal": state.refusal.reason if state.refusal else None,
    }
    return [
        Material(task.say(f"landing.earlier_{key}", run=state.run), text)
        for key, text in texts.items()
        if text
    ]


def _starting_trees(intake: Intake, state: RunState) -> tuple[str | None, str | None]:
    if state.tree in ("", state.base):
        return None, None
    work, now = Work(state, state.base, state.tree), intake.snapshot()
    merged = work.onto(intake.run_store.store(state), now)
    if merged.conflicts and not (work.is_in_working_tree or state.started.verifies):
        raise UsageError(
            f"The work of run {state.run} conflicts with your {', '.join(merged.conflicts[:10])}",
            f"Merge it with `arena land {state.run}` first, or start a new run",
        )
    return now, None if merged.conflicts or merged.tree == now else merged.tree


def _flags(
    state: RunState, flags: Mapping[str, Any], local: Settings, *, carries_work: bool
) -> dict[str, Any]:
    """Keep the earlier run's flags, except those that are given anew."""
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    settings = dump(restore(state.settings, given, local))
    kept = (name for name in state.started.given if name not in (*_EXCUSES, *_PROCESS))
    merged = {name: settings[name] for name in kept if name in settings} | given
    if carries_work:
        merged["waive"] = (*waivers_of(state), *given.get("waive", ()))
        merged["unprotect"] = (*state.settings.get("unprotect", ()), *given.get("unprotect", ()))
    return {name: tuple(v) if isinstance(v, list) else v for name, v in merged.items()}
