"""The roles and lessons in force for a run. They are never read from the candidate."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, Self

from arena.core.errors import UsageError
from arena.core.record import records
from arena.engine.job import Job
from arena.engine.project_files import ApprovedEdits, read_in_tree, unseen
from arena.journal.journal import Journal
from arena.journal.log import Log, UnknownSigner
from arena.roles import lessons
from arena.roles.library import Library, working_files
from arena.roles.relevance import Work
from arena.roles.role import Role
from arena.settings import Home
from arena.settings.trust import Proposal, Trust
from arena.workspace import reading
from arena.workspace.project import SHARED, Project
from arena.workspace.store import LINK, Store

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
        self.all_lessons = lessons.load(files)
        self.lessons = tuple(lesson for lesson in self.all_lessons if not lesson.retired)

    @property
    def reviewers(self) -> list[Role]:
        return [role for role in self.library.own() if role.seat == "reviewer"]

    def version_of(self, reviewer: str) -> int:
        """0 for a role that is gone; its lessons still reach every review."""
        return next((role.version for role in self.reviewers if role.id == reviewer), 0)

    def work(self, store: Store, job: Job, tree: str | None = None) -> Work:
        """Describe a job to the lessons, by a candidate or else by the work that it starts from."""
        tree = tree or job.start
        if not self.lessons or tree == job.base:
            return Work(job.task.text, job.kind, job.hints.files)
        changed = tuple(change.path for change in store.changes(job.base, tree))
        has_subjects = any(lesson.about for lesson in self.lessons)
        added = added_text(store, job.base, tree) if has_subjects else ""
        return Work(job.task.text, job.kind, changed, added)

    @classmethod
    def on_disk(cls, project: Project, home: Home) -> Self:
        return cls(home, working_files(project.root))

    @classmethod
    def in_tree(cls, store: Store, tree: str, home: Home, taught: Mapping[str, bytes]) -> Self:
        """A taught lesson that was never committed counts even if the change has removed it."""
        listing = store.files(tree)
        files = store.read_many(tree, [path for path in listing if path.startswith(SHARED)])
        for link in [path for path in files if listing[path].mode == LINK]:
            if (data := read_in_tree(store.git, tree, link)) is not None:
                files[link] = data
            elif lessons.is_entry(link) or link.endswith(".toml"):
                raise UsageError(
                    f"{link} is a link to a file that the base does not hold",
                    "Mend the link, commit its file, or run `arena trust`",
                )
        lost = [p for p in taught if p not in files and not _was_committed(store.project, p)]
        return cls(home, files | {path: taught[path] for path in lost})


def added_text(store: Store, base: str, tree: str) -> str:
    lines = reading.diff(store, base, tree, context=0).split("\n")
    return "\n".join(x[1:] for x in lines if x.startswith("+") and not x.startswith("+++ "))


def lessons_log(journal: Journal) -> Log:
    """Open the chain of lessons. After the signing key was lost, each new key starts its own."""
    try:
        return journal.log(LESSONS)
    except UnknownSigner:
        return journal.log(f"{LESSONS}-{journal.keys.public[:12]}")


def taught_files(journal: Journal) -> dict[str, bytes]:
    """Each lesson file as Arena last wrote it."""
    log = lessons_log(journal)
    taught = list(records(log.events, Taught))
    if log.run != LESSONS:
        # Nothing vouches for the old chain, so it may add a lesson and never retire one.
        earlier = {t.path: t for t in records(journal.events(LESSONS), Taught)}.values()
        taught[:0] = (t for t in earlier if _is_active_lesson(t.path, t.text.encode()))
    return {t.path: t.text.encode() for t in taught}


def shared_files(
    store: Store,
    tree: str,
    verifying: bool,
    taught: Mapping[str, bytes],
    warn: Callable[[str], None] = lambda _: None,
) -> str:
    """`tree` with the roles and lessons that count although git does not carry them.

    A run starts from the user's own files, ignored or not. Under `verify` an agent may have
    written those, so one joins the base only if Arena wrote it, the user has trusted it, or it
    can only make the verdict stricter. The settings that `init` wrote join it too.
    """
    files = working_files(store.project.root)
    if verifying:
        files = _believed(store.project, files, taught, warn)
        files |= ApprovedEdits(store.project, Home.find()).for_tree(store, tree)
    there = store.read_many(tree, files) if files else {}
    return store.compose(tree, {p: data for p, data in files.items() if there.get(p) != data})


def unseen_proposals(project: Project) -> list[Proposal]:
    files = working_files(project.root)
    return [_proposal(path, files[path]) for path in sorted(unseen(project, files))]


def _believed(
    project: Project,
    files: Mapping[str, bytes],
    taught: Mapping[str, bytes],
    warn: Callable[[str], None],
) -> dict[str, bytes]:
    believed = {path: data for path, data in files.items() if taught.get(path) == data}
    trust = Trust(Home.find(), project.root)
    for path in unseen(project, files.keys() - believed.keys()):
        data = files[path]
        is_addition = path not in taught and _is_active_lesson(path, data)
        if is_addition or trust.covers(_proposal(path, data)):
            believed[path] = data
        elif lessons.is_entry(path) or path.endswith(".toml"):
            warn(
                f"Ignored: {path}, since git ignores it and it could make `verify` less strict. "
                "Run `arena trust` to agree to it."
            )
    return believed


def _is_active_lesson(path: str, data: bytes) -> bool:
    return any(not lesson.retired for lesson in lessons.load({path: data}))


def _proposal(path: str, data: bytes) -> Proposal:
    return Proposal(path, "sha256", hashlib.sha256(os.fsencode(path) + data).hexdigest())


def _was_committed(project: Project, path: str) -> bool:
    if project.revision("HEAD") is None:
        return False
    return bool(project.git("rev-list", "-1", "HEAD", "--", path).strip())
