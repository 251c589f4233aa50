"""Reads and writes lessons, one Markdown file each, and selects those that apply to a task."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from arena.core.errors import UsageError
from arena.core.task import KINDS, Task
from arena.core.text import one_line, printable
from arena.formats.encoding import decode, decode_saved
from arena.formats.terms import rarity, terms, words
from arena.roles.header import read_header
from arena.roles.template import normal_id

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

FOLDER = ".arena/lessons/"
FORMAT = 1
_FIELDS = ("format", "id", "reviewer", "check", "kinds", "files", "words", "run", "retired")
# Up to this many lessons are all shown: a missed one costs more than a needless one.
_FEW = 12
# More lessons than a review has room for: what so many share is no reason to pick any of them.
_CROWD = 40
_BROAD = ("<kind>", "<everywhere>")
_MAX_LINE = 600
_NEGATION = re.compile(r"\b(?:no|not|never|without|avoid|cannot)\b|n['’]t\b|[不别勿]|禁止|避免")


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str
    text: str
    reviewer: str = "reality-checker"
    check: str | None = None
    # Where it applies; see `applies`. With none of the three, everywhere.
    kinds: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    # The run whose rejection taught it.
    run: str = ""
    retired: bool = False

    @property
    def path(self) -> str:
        """Give the path for a new lesson. `paths` finds one whose file was renamed."""
        return f"{FOLDER}{self.id}.md"

    @property
    def line(self) -> str:
        """Format the lesson as a checklist item. A finding cites the id in its `basis`."""
        return f"[{self.id}] {one_line(self.text, _MAX_LINE)}"


def lesson_id(text: str) -> str:
    """Derive an id from the text, so that lessons added on two branches do not collide."""
    return "L" + hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:8]


def keywords(task: Task | str, limit: int = 24) -> tuple[str, ...]:
    """Choose the words to record of the task that a lesson came from."""
    counts = Counter(word for word in words(_text(task)) if 1 < len(word) < 25)
    return tuple(word for word, _ in counts.most_common(limit))


def is_entry(path: str) -> bool:
    """Tell a role or lesson file from a README or an editor's hidden copy."""
    name = PurePosixPath(path).name.lower()
    return name.endswith(".md") and name != "readme.md" and not name.startswith((".", "~$"))


@lru_cache(maxsize=4096)
def parse(data: bytes, path: str) -> Lesson:
    header = read_header(decode_saved(data, path), path, verbatim=("check",))
    if header.number("format", FORMAT) != FORMAT:
        raise header.error("format", f"only format {FORMAT} can be read", "Upgrade Arena")
    header.refuse_misspelt(_FIELDS)
    id = header.text("id") or "-".join(PurePosixPath(path).stem.split())
    if not re.fullmatch(r"\w[\w.-]*", id):
        raise header.error("id", f"{id!r} cannot be a lesson's id", "Use letters and digits")
    body = printable(header.body).replace("\xa0", " ")
    text = "\n".join(line.rstrip() for line in body.strip().split("\n"))
    if not text:
        raise UsageError(
            f"{path}:{header.body_line}: the lesson has no text", "Write it below the second `---`"
        )
    try:
        _matcher(header.names("files"))
    except (ValueError, re.error):
        raise header.error("files", "a glob is malformed", "Write it as in .gitignore") from None
    return Lesson(
        id=id,
        text=text,
        reviewer=normal_id(header.text("reviewer", Lesson.reviewer)),
        check=header.text("check") or None,
        kinds=header.choices("kinds", KINDS),
        files=header.names("files"),
        words=header.names("words"),
        run=header.text("run"),
        retired=header.flag("retired"),
    )


def render(lesson: Lesson) -> str:
    values = {"format": FORMAT, **{name: getattr(lesson, name) for name in _FIELDS[1:]}}
    lines = [f"{name}: {_yaml(value)}" for name, value in values.items() if value]
    return "\n".join(["---", *lines, "---", lesson.text.strip(), ""])


def _yaml(value: object) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(map(_yaml, value))}]"
    if isinstance(value, str) and re.fullmatch(r"(?!null$)\w[\w.-]*", value, re.IGNORECASE):
        return value
    text = json.dumps(value, ensure_ascii=False)
    # What cannot be seen is spelt out, or reading would tidy it away.
    return "".join(c if c.isprintable() or c > "\uffff" else f"\\u{ord(c):04x}" for c in text)


def load(project: Mapping[str, bytes]) -> tuple[Lesson, ...]:
    """Read every lesson, the retired ones too."""
    return tuple(parse(project[path], path) for path in paths(project).values())


def paths(project: Mapping[str, bytes]) -> dict[str, str]:
    """Find the file of each lesson, by id."""
    found: dict[str, str] = {}
    for path in sorted(path for path in project if path.startswith(FOLDER) and is_entry(path)):
        id = parse(project[path], path).id
        if found.setdefault(id, path) != path:
            header = read_header(decode(project[path]), path, verbatim=("check",))
            raise header.error("id", f"{found[id]} has the id `{id}` too", "Change one of them")
    return found


def readable(project: Mapping[str, bytes]) -> tuple[dict[str, bytes], dict[str, str]]:
    """Set aside the lesson files that `load` would refuse. Give the rest, and each one's fault."""
    first: dict[str, str] = {}
    faults: dict[str, str] = {}
    for path in sorted(path for path in project if path.startswith(FOLDER) and is_entry(path)):
        try:
            twin = first.setdefault(parse(project[path], path).id, path)
            paths({one: project[one] for one in (twin, path)})
        except UsageError as error:
            faults[path] = str(error)
    return {path: data for path, data in project.items() if path not in faults}, faults


def near_duplicate(lessons: Iterable[Lesson], text: str) -> Lesson | None:
    """Find an active lesson that says the same, with the same numbers and negation."""
    scored = ((_likeness(x.text, text), x) for x in lessons if not x.retired)
    likeness, closest = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    return closest if likeness >= 0.75 else None


def _likeness(first: str, second: str) -> float:
    if first.casefold().split() == second.casefold().split():
        return 2.0
    if _sense(first) != _sense(second):
        return 0.0
    ours, theirs = _terms(first), _terms(second)
    # Each having a term that the other lacks is "mobile" against "desktop", not a rewording.
    swapped = min(len(ours - theirs), len(theirs - ours))
    if any(term.isascii() for term in ours ^ theirs) and swapped:
        return 0.0
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _sense(text: str) -> tuple[bool, list[str]]:
    return bool(_NEGATION.search(text.lower())), re.findall(r"\d+", text)


def applies(lesson: Lesson, task: Task | str, kind: str, changed: Sequence[str]) -> bool:
    """Tell whether the lesson's check belongs in this task's gate.

    Changed files are facts and a kind is a guess, so files decide where they can.
    """
    if lesson.retired:
        return False
    own = _terms(" ".join(lesson.words))
    shared = len(own & _terms(_text(task))) / max(len(own), 1)
    if shared >= 0.6 or _touches(lesson, changed):
        return True
    if lesson.files and changed:
        return False
    if lesson.kinds:
        return kind in lesson.kinds
    return shared >= 0.3 if lesson.words else not lesson.files


def relevant(
    lessons: Iterable[Lesson],
    task: Task | str,
    kind: str,
    changed: Sequence[str],
    *,
    max_characters: int = 2000,
) -> tuple[Lesson, ...]:
    """Select the closest lessons whose `line`s together fit in `max_characters`."""
    active = [lesson for lesson in lessons if not lesson.retired]
    wanted = _terms(_text(task)) | _terms(" ".join(changed))
    clues = [_clues(lesson, wanted, kind, changed) for lesson in active]
    holders = Counter(clue for own in clues for clue in own)
    crowded = {clue for clue in _BROAD if holders[clue] > _CROWD}
    scores = [
        sum(weight * rarity(holders[clue], len(active)) for clue, weight in own.items())
        if own.keys() - crowded
        else 0.0
        for own in clues
    ]
    floor = 0.0 if len(active) <= _FEW else max(max(scores) / 5, 1e-9)
    chosen, room = [], max_characters
    for score, lesson in sorted(zip(scores, active, strict=True), key=lambda pair: -pair[0]):
        if score >= floor and len(lesson.line) < room:
            chosen.append(lesson)
            room -= len(lesson.line) + 1
    return tuple(chosen)


def _clues(
    lesson: Lesson, wanted: frozenset[str], kind: str, changed: Sequence[str]
) -> dict[str, float]:
    """Weigh what the lesson shares with the task."""
    shared = _terms(" ".join((lesson.text, *lesson.words))) & wanted
    clues = dict.fromkeys(sorted(shared), 1.0)
    if _touches(lesson, changed):
        clues[f"<files {lesson.files}>"] = 2.0
    if kind in lesson.kinds:
        clues["<kind>"] = 1.0
    if not (lesson.kinds or lesson.files or lesson.words):
        clues["<everywhere>"] = 1.0
    return clues


def _touches(lesson: Lesson, changed: Sequence[str]) -> bool:
    matcher = _matcher(lesson.files)
    return matcher is not None and any(map(matcher.match_file, changed))


@lru_cache(maxsize=4096)
def _matcher(globs: tuple[str, ...]) -> "GitIgnoreSpec | None":
    if not globs:
        return None
    from pathspec import GitIgnoreSpec

    # A header's list is parted at commas, also at those inside braces.
    typed = re.findall(r"(?:\{[^{}]*\}|[^,])+", ",".join(globs))
    return GitIgnoreSpec.from_lines(one for glob in typed for one in _readings(glob))


def _readings(glob: str) -> Iterator[str]:
    """Give each thing that a glob may mean, since a lesson that matches nothing is passed over."""
    # `*.py *.pyi` is two globs, and `My Notes/` is one.
    for part in dict.fromkeys([glob, *re.split(r"(?<!\\)[\s;；]+", glob)]):
        pieces = re.split(r"\{([^{}]*,[^{}]*)\}", part, maxsplit=2)
        choices = (piece.split(",") if at % 2 else [piece] for at, piece in enumerate(pieces))
        for one in map("".join, product(*choices)):
            for spelt in (one, one.replace("\\", "/"), re.sub(r"(?<!\\)\[", r"\\[", one)):
                yield spelt.removeprefix("./")


@lru_cache(maxsize=4096)
def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text))


def _text(task: Task | str) -> str:
    return task if isinstance(task, str) else task.text
