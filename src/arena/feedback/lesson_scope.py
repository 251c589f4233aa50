"""Decides where a new lesson applies, and whether it merges with an earlier one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from arena.agents.trainer import Draft
from arena.checks.discover import touches_code
from arena.core.events import Concluded
from arena.engine.context import Run
from arena.engine.guidance import added_text
from arena.formats.terms import stem, term_set, words
from arena.roles import globs
from arena.roles.lessons import Lesson, is_rewording, keywords, lesson_id, near_duplicate
from arena.roles.relevance import Work
from arena.system.secrets import masked_output

_MOST_GLOBS = 20
_MOST_SUBJECT_WORDS = 12


def work_of(past: Run, verdict: Concluded) -> Work:
    """Describe a run's work without its secrets, since a lesson is made from this."""
    task = masked_output(past.task.text)
    kind = past.state.routes[0].kind if past.state.routes else "code"
    if not verdict.base:
        return Work(task, kind)
    changed = tuple(change.path for change in past.store.changes(verdict.base, verdict.tree))
    if past.state.started.verifies and kind == "code" and changed and not touches_code(changed):
        # `verify` calls all work code unless it has a reason to classify the task.
        kind = "writing"
    added = masked_output(added_text(past.store, verdict.base, verdict.tree))
    return Work(task, kind, changed, added)


def as_drafted(lesson: Lesson, draft: Draft, work: Work) -> Lesson:
    """Give a lesson the trainer's rule and scope, which must take in the work that it came from."""
    lesson = replace(lesson, rule=draft.rule, about=draft.about, words=())
    if draft.about:
        return replace(lesson, files=_limited(map(globs.exactly, work.changed)), kinds=())
    covers = globs.match(draft.files, work.changed)
    files = (*draft.files, *(() if covers else map(globs.of_same_type, work.changed)))
    return replace(lesson, files=_limited(files), kinds=_union(draft.kinds, [work.kind]))


def as_worded(lesson: Lesson, work: Work, is_general: bool) -> Lesson:
    """Scope a lesson that has no rule. One that `is_general` is never bound to a subject."""
    if not is_general and (about := _subjects(lesson.text, work)):
        return replace(lesson, about=about, files=_limited(map(globs.exactly, work.changed)))
    files = [*map(globs.of_same_type, work.changed)]
    if (lesson.check or "").startswith("@page"):
        files += ["*.html", "*.css"]
    return replace(lesson, files=_limited(files), kinds=(work.kind,), words=keywords(work.task))


def tied(lesson: Lesson, work: Work) -> Lesson:
    """Keep a check that failed before the work too from any files but those of that work."""
    return replace(lesson, files=_limited(map(globs.exactly, work.changed)), words=())


def _subjects(reason: str, work: Work) -> tuple[str, ...]:
    """Find the subject of a document whose content the reason corrects.

    Such a reason repeats a figure of the document, a word of its subject, or much of its wording.
    What it repeats is a subject too, so a general reason that is misread still finds its work.
    """
    if not work.changed or touches_code(work.changed):
        return ()
    written = term_set(work.added)
    subject, repeated = (
        _union(word for word in words(text) if stem(word) in written)
        for text in (work.task, reason)
    )
    has_figure = any(word.isdecimal() for word in repeated)
    is_quoting = len(repeated) >= max(3, len(set(words(reason))) // 2)
    if not (has_figure or is_quoting or set(subject) & set(repeated)):
        return ()
    # A number alone stands in any text.
    found = (one for one in (subject, repeated) if not all(word.isdecimal() for word in one))
    return _union(" ".join(one[:_MOST_SUBJECT_WORDS]) for one in found)


def fit_in(known: Sequence[Lesson], new: Lesson, same_as: str = "") -> tuple[Lesson, bool]:
    """Return the lesson to write, and whether it is an earlier one that has been widened."""
    open_to_it = [lesson for lesson in known if not lesson.retired and _can_merge(lesson, new)]
    # The same few words can mean another fault, so those of two rules prove nothing.
    by_words = [x for x in open_to_it if x.run == new.run or not (x.rule and new.rule)]
    old = next((x for x in open_to_it if x.id == same_as), near_duplicate(by_words, new.text))
    if old is None:
        if any(lesson.id == new.id for lesson in known):
            new = replace(new, id=lesson_id(f"{new.text} {new.check} {new.run}"))
        return new, False
    is_said = any(is_rewording(said, new.text) for said in (old.text, *old.text.split("\n\n")))
    text = old.text if is_said else f"{old.text}\n\n{new.text}"
    merged = replace(old, text=text, rule=old.rule or new.rule, check=old.check or new.check)
    return _widened(merged, new), True


def _widened(old: Lesson, new: Lesson) -> Lesson:
    if old.is_for_all:
        return old
    return replace(
        old,
        files=_union(old.files, new.files) if old.files else (),
        kinds=_union(old.kinds, new.kinds),
        about=_union(old.about, new.about) if old.about and new.about else (),
    )


def _can_merge(old: Lesson, new: Lesson) -> bool:
    """Allow a merge only if it drops no check, and carries none beyond its own files."""
    if old.check == new.check:
        return True
    checked, other = (old, new) if old.check else (new, old)
    is_spread = globs.are_exact(checked.files) and other.files != checked.files
    return not other.check and not is_spread


def _limited(files: Iterable[str]) -> tuple[str, ...]:
    return _union(files)[:_MOST_GLOBS]


def _union(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))
