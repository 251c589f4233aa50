"""Reads and writes the lessons in the user's project."""

from collections.abc import Callable
from dataclasses import replace

from arena.core.errors import UsageError
from arena.engine.guidance import Guidance, Taught, lessons_log, taught_files
from arena.engine.storage.run_store import RunStore
from arena.roles import lessons
from arena.roles.lessons import Lesson
from arena.roles.library import working_files
from arena.system.files import write_whole


def listed(run_store: RunStore) -> tuple[Lesson, ...]:
    """List the project's lessons, retired ones too."""
    return lessons.load(working_files(run_store.project.root))


def retire(run_store: RunStore, id: str) -> Lesson:
    known = listed(run_store)
    found = [x for x in known if x.id == id] or [x for x in known if id and x.id.startswith(id)]
    if len(found) != 1:
        cause = (
            f"More than one lesson starts with {id!r}" if found else f"There is no lesson {id!r}"
        )
        raise UsageError(cause, "See `arena lessons`")
    write(run_store, retired := replace(found[0], retired=True))
    return retired


def guidance(run_store: RunStore, notify: Callable[[str], None] = lambda _: None) -> Guidance:
    """Load the roles and lessons. A mistyped lesson is reported, and stops no rejection."""
    sound, faults = lessons.readable(working_files(run_store.project.root))
    for fault in faults.values():
        notify(fault)
    return Guidance(run_store.home, sound)


def is_as_written(run_store: RunStore, lesson: Lesson) -> bool:
    """Tell whether nobody has edited the lesson since Arena wrote it."""
    data = taught_files(run_store.journal).get(lesson.path)
    return data is not None and lessons.parse(data, lesson.path) == lesson


def write(run_store: RunStore, lesson: Lesson) -> str:
    root = run_store.project.root
    run_store.project.prepare_state()
    sound, faults = lessons.readable(working_files(root))
    if (path := lessons.paths(sound).get(lesson.id, lesson.path)) in faults:
        raise UsageError(faults[path])
    text = lessons.render(lesson, sound.get(path, b""))
    write_whole(root / path, text.encode())
    lessons_log(run_store.journal).append_after(lambda _: Taught(path=path, text=text))
    return path
