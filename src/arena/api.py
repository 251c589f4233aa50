"""`arena.run` and `arena.verify`."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from arena.core.protocols import Check, Reviewer, Solver
from arena.core.result import Result
from arena.core.task import Task
from arena.engine.agents import Objects
from arena.engine.answers import record_answer
from arena.engine.execution import execute
from arena.engine.intake import Intake
from arena.engine.materials import attach
from arena.engine.storage.run_store import RunStore
from arena.landing import apply as landing
from arena.settings import refuse_connections

StrPath = str | os.PathLike[str]


def run(
    task: str,
    *,
    path: StrPath = ".",
    checks: Sequence[str | Check] = (),
    solver: Solver | str | None = None,
    reviewer: Reviewer | str | None = None,
    files: Iterable[StrPath] = (),
    apply: bool = False,
    **settings: Any,
) -> Result:
    """Turn a task into a judged patch for the project at `path`, or into an answer.

    `solver` and `reviewer` are your own objects, or the names of roles. Any other keyword is a
    setting. Bad input raises `ArenaError`; a run that cannot be judged has the status "error".
    """
    flags, objects = _split_arguments(settings, checks, solver, reviewer)
    asked = _task(task, files)
    with RunStore.open(Path(path), create=True) as run_store:
        result = execute(run_store, Intake(run_store, flags, objects).run(asked), objects=objects)
        if apply and result.status == "approved":
            landing.apply(run_store, result.run)
        return result


def verify(
    *,
    path: StrPath = ".",
    base: str | None = None,
    task: str = "",
    checks: Sequence[str | Check] = (),
    reviewer: Reviewer | str | None = None,
    files: Iterable[StrPath] = (),
    **settings: Any,
) -> Result:
    """Judge the working tree at `path` against the revision `base`, by default HEAD."""
    flags, objects = _split_arguments(settings, checks, None, reviewer)
    asked = _task(task, files)
    with RunStore.open(Path(path), create=True) as run_store:
        recorded = Intake(run_store, flags, objects).verify(asked, base)
        return execute(run_store, recorded, objects=objects)


def answer(
    run: str,
    answer: str,
    *,
    question: str | None = None,
    path: StrPath = ".",
    checks: Sequence[Check] = (),
    solver: Solver | None = None,
    reviewer: Reviewer | None = None,
) -> Result:
    """Answer what a run asks, and go on with it. Give again the objects that it was run with."""
    objects = Objects(solver, reviewer, tuple(checks))
    with RunStore.open(Path(path)) as run_store:
        found = record_answer(run_store, run, answer, question, objects)
        return execute(run_store, found, objects=objects)


def _task(text: str, files: Iterable[StrPath]) -> Task:
    # A lone path would be taken letter by letter.
    paths = [files] if isinstance(files, str | os.PathLike) else files
    return Task.of(text, attach(map(Path, paths)))


def _split_arguments(
    settings: Mapping[str, Any],
    checks: Sequence[str | Check],
    solver: Solver | str | None,
    reviewer: Reviewer | str | None,
) -> tuple[dict[str, Any], Objects]:
    """Split arguments into settings, which the journal can store, and Python objects."""
    refuse_connections(settings)
    given = [checks] if isinstance(checks, str) else checks
    flags = {"checks": tuple(check for check in given if isinstance(check, str)), **settings}
    if isinstance(solver, str):
        flags["solver"], solver = solver, None
    if isinstance(reviewer, str):
        flags["reviewers"], reviewer = (reviewer,), None
    return flags, Objects(solver, reviewer, tuple(c for c in given if not isinstance(c, str)))
