"""The roles and lessons in force for a run. They are never read from the candidate."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from arena.core.record import records
from arena.journal.journal import Journal
from arena.roles import lessons
from arena.roles.library import Library, working_files
from arena.roles.role import Role
from arena.settings import Home
from arena.workspace.project import SHARED, Project
from arena.workspace.store import Store

LESSONS = "lessons"


@dataclass(frozen=True, kw_only=True)
class Taught:
    """A lesson file as Arena wrote it. These form a chain of their own, named LESSONS."""

    EVENT: ClassVar[str] = "taught"

    path: str
    text: str


class Guidance:
    def __init__(self, home: Home, files: Mapping[str, bytes]) -> None:
        self.library = Library.load(home, files)
        self.lessons = tuple(lesson for lesson in lessons.load(files) if not lesson.retired)

    @property
    def reviewers(self) -> list[Role]:
        return [role for role in self.library.own() if role.seat == "reviewer"]

    def version_of(self, reviewer: str) -> int:
        """0 for a role that is gone; its lessons still reach every review."""
        return next((role.version for role in self.reviewers if role.id == reviewer), 0)

    @classmethod
    def on_disk(cls, project: Project, home: Home) -> Self:
        return cls(home, working_files(project.root))

    @classmethod
    def in_tree(cls, store: Store, tree: str, home: Home, taught: Mapping[str, bytes]) -> Self:
        """A taught lesson that was never committed counts even if the change has removed it."""
        files = store.read_many(tree, [p for p in store.files(tree) if p.startswith(SHARED)])
        lost = [p for p in taught if p not in files and not _was_committed(store.project, p)]
        return cls(home, files | {path: taught[path] for path in lost})


def taught_files(journal: Journal) -> dict[str, bytes]:
    """Each lesson file as Arena last wrote it."""
    return {t.path: t.text.encode() for t in records(journal.log(LESSONS).events, Taught)}


def shared_files(store: Store, tree: str, verifying: bool, taught: Mapping[str, bytes]) -> str:
    """`tree` with the roles and lessons that count although git does not carry them.

    A run starts from the user's own files, ignored or not. Under `verify` those files are the
    candidate's, so only a lesson that is just as the journal recorded it joins the base.
    """
    files = working_files(store.project.root)
    if verifying:
        files = {path: data for path, data in files.items() if taught.get(path) == data}
    there = store.read_many(tree, files) if files else {}
    return store.compose(tree, {p: data for p, data in files.items() if there.get(p) != data})


def _was_committed(project: Project, path: str) -> bool:
    if project.revision("HEAD") is None:
        return False
    return bool(project.git("rev-list", "-1", "HEAD", "--", path).strip())
