"""Selects the lessons that concern a piece of work."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from arena.formats.terms import rarity, term_set
from arena.languages.paths import is_prose
from arena.roles import globs
from arena.roles.lessons import Lesson

MAX_CHARACTERS = 6000
# More lessons than a review has room for: what so many share is no reason to pick any of them.
_CROWD = 40
_BROAD = ("<kind>", "<everywhere>")
_PROSE_KINDS = ("writing", "research", "lookup")


@dataclass(frozen=True)
class Work:
    """A task, and what is known of its change. Before the solver's first turn that is nothing."""

    task: str
    kind: str
    changed: tuple[str, ...] = ()
    # The lines that the change adds.
    added: str = ""

    @cached_property
    def terms(self) -> frozenset[str]:
        return term_set(self.task) | term_set(" ".join(self.changed))

    @cached_property
    def named_files(self) -> list[str]:
        return re.findall(r"[\w./-]*\w\.[A-Za-z]\w*", self.task, re.ASCII)

    def mentions(self, subject: str) -> bool:
        """Tell whether most of the subject's terms stand in the task or the change."""
        own = term_set(subject)
        return 2 * len(own & (self.terms | term_set(self.added))) > len(own)


def applies(lesson: Lesson, work: Work) -> bool:
    """Tell whether the lesson's check belongs in this work's gate.

    Changed files are facts and a kind is a guess, so files decide where they can.
    """
    if lesson.retired:
        return False
    own = term_set(" ".join(lesson.words))
    shared = len(own & term_set(work.task)) / max(len(own), 1)
    if shared >= 0.6 or globs.match(lesson.files, work.changed):
        return True
    if (lesson.files and work.changed) or lesson.about or globs.are_exact(lesson.files):
        return False
    if lesson.kinds:
        return work.kind in lesson.kinds
    return shared >= 0.3 if lesson.words else not lesson.files


def concerns(lesson: Lesson, work: Work) -> bool:
    """Tell whether the solver and the reviewers are to know of the lesson."""
    if lesson.retired:
        return False
    if applies(lesson, work) or (not work.changed and globs.match(lesson.files, work.named_files)):
        return True
    if lesson.about:
        return any(map(work.mentions, lesson.about))
    if globs.are_exact(lesson.files):
        # Its check is tied to these files, and its words hold for the whole kind.
        return work.kind in lesson.kinds
    if work.changed or lesson.kinds:
        return False
    # Only the types of its files say which tasks will touch them.
    return any(is_prose(glob) == (work.kind in _PROSE_KINDS) for glob in lesson.files)


def relevant(lessons: Iterable[Lesson], work: Work) -> tuple[Lesson, ...]:
    """Of the lessons that concern the work, select the closest whose `line`s fit the room."""
    found = [lesson for lesson in lessons if concerns(lesson, work)]
    scores = _closeness(found, work)
    floor = 0.0 if len(found) <= _CROWD else max(max(scores) / 5, 1e-9)
    chosen, room = [], MAX_CHARACTERS
    for score, lesson in sorted(zip(scores, found, strict=True), key=lambda pair: -pair[0]):
        if score >= floor and len(lesson.line) < room:
            chosen.append(lesson)
            room -= len(lesson.line) + 1
    return tuple(chosen)


def _closeness(lessons: list[Lesson], work: Work) -> list[float]:
    clues = [_clues(lesson, work) for lesson in lessons]
    holders = Counter(clue for own in clues for clue in own)
    crowded = {clue for clue in _BROAD if holders[clue] > _CROWD}
    return [
        sum(weight * rarity(holders[clue], len(lessons)) for clue, weight in own.items())
        if own.keys() - crowded
        else 0.0
        for own in clues
    ]


def _clues(lesson: Lesson, work: Work) -> dict[str, float]:
    """Weigh what the lesson shares with the work."""
    said = " ".join((lesson.text, lesson.rule, *lesson.words, *lesson.about))
    clues = dict.fromkeys(sorted(term_set(said) & work.terms), 1.0)
    if globs.match(lesson.files, work.changed):
        clues[f"<files {lesson.files}>"] = 2.0
    if work.kind in lesson.kinds:
        clues["<kind>"] = 1.0
    if lesson.is_for_all:
        clues["<everywhere>"] = 1.0
    return clues
