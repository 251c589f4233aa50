"""Decides where a new lesson applies, and whether it merges with an earlier one."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from arena.core.events import Concluded
from arena.engine.context import Run
from arena.roles.lessons import Lesson, keywords, lesson_id, near_duplicate

_MOST_GLOBS = 20


def drawn_from(
    past: Run, verdict: Concluded, reason: str, reviewer: str, check: str | None, is_general: bool
) -> Lesson:
    """Draft a lesson. A check that also failed before the work is tied to the changed files."""
    changes = past.store.changes(verdict.base, verdict.tree) if verdict.base else ()
    globs = [_kin(c.path) if is_general else _exactly(c.path) for c in changes]
    if check and check.startswith("@page"):
        globs += ["*.html", "*.css"]
    routes = past.state.routes
    return Lesson(
        id=lesson_id(reason),
        text=reason,
        reviewer=reviewer,
        check=check,
        kinds=(routes[0].kind,) if routes and not globs else (),
        files=tuple(dict.fromkeys(globs))[:_MOST_GLOBS],
        words=keywords(past.task),
        run=past.log.run,
    )


def fit_in(known: Sequence[Lesson], new: Lesson) -> tuple[Lesson, bool]:
    """Return the lesson to write, and whether it is an earlier one that has been widened."""
    old = near_duplicate([lesson for lesson in known if _can_merge(lesson, new)], new.text)
    if old is None:
        if any(lesson.id == new.id for lesson in known):
            new = replace(new, id=lesson_id(f"{new.text} {new.check}"))
        return new, False
    is_everywhere = not (old.kinds or old.files or old.words)
    wider = () if is_everywhere else tuple(dict.fromkeys(old.files + new.files))
    return replace(old, check=old.check or new.check, files=wider), True


def _can_merge(old: Lesson, new: Lesson) -> bool:
    """Allow a merge only if it drops no check, and carries none beyond its own files."""
    if old.check == new.check:
        return True
    checked = old if old.check else new
    is_tied = bool(checked.files) and all(glob.startswith("/") for glob in checked.files)
    return not (old.check and new.check) and not is_tied


def _kin(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return f"*{suffix}" if suffix[1:].isalnum() else _exactly(path)


def _exactly(path: str) -> str:
    return "/" + "".join(f"\\{c}" if c in "\\*?[] " else c for c in path)
