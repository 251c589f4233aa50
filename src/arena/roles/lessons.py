"""Reads and writes lessons, one Markdown file each."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import PurePosixPath

from arena.core.errors import UsageError
from arena.core.task import KINDS
from arena.core.text import one_line, printable
from arena.formats.encoding import decode, decode_saved
from arena.formats.terms import term_set, words
from arena.roles import globs
from arena.roles.header import read_header
from arena.roles.template import normal_id

FOLDER = ".arena/lessons/"
FORMAT = 1
_FIELDS = (
    *("format", "id", "reviewer", "rule", "check"),
    *("kinds", "files", "about", "words", "run", "retired"),
)
MAX_RULE = 800
_ALIKE = 0.75
_MOST_KEYWORDS = 24
_MAX_LINE, _MAX_QUOTED = 600, 240
_NEGATION = re.compile(r"\b(?:no|not|never|without|avoid|cannot)\b|n['’]t\b|[不别勿]|禁止|避免")


@dataclass(frozen=True, kw_only=True)
class Lesson:
    id: str
    # The user's own words.
    text: str
    # The checklist item that the trainer made of them, if there was a trainer.
    rule: str = ""
    reviewer: str = "reality-checker"
    check: str | None = None
    # Where it applies; see `relevance`. With none of the four, everywhere.
    kinds: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # The subjects of a lesson that holds only for them, such as one article's facts.
    about: tuple[str, ...] = ()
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
        if not self.rule:
            return f"[{self.id}] {one_line(self.text, _MAX_LINE)}"
        said = one_line(self.text, _MAX_QUOTED)
        return f'[{self.id}] {one_line(self.rule, MAX_RULE)} (The user said: "{said}")'

    @property
    def is_for_all(self) -> bool:
        return not (self.kinds or self.files or self.about or self.words)


def lesson_id(text: str) -> str:
    """Derive an id from the text, so that lessons added on two branches do not collide."""
    return "L" + hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:8]


def keywords(task: str) -> tuple[str, ...]:
    """Choose the words to record of the task that a lesson came from."""
    counts = Counter(word for word in words(task) if 1 < len(word) < 25)
    return tuple(word for word, _ in counts.most_common(_MOST_KEYWORDS))


def is_entry(path: str) -> bool:
    """Tell a role or lesson file from a README or an editor's hidden copy."""
    name = PurePosixPath(path).name.lower()
    return name.endswith(".md") and name != "readme.md" and not name.startswith((".", "~$"))


@lru_cache(maxsize=4096)
def parse(data: bytes, path: str) -> Lesson:
    header = read_header(decode_saved(data, path), path, verbatim=("check",))
    if header.number("format", FORMAT) != FORMAT:
        raise header.error("format", f"only format {FORMAT} can be read", "Upgrade Arena")
    # `role` is no slip for `rule`: it is a word that other tools keep there.
    header.refuse_misspelt((*_FIELDS, "role"))
    id = header.text("id") or "-".join(PurePosixPath(path).stem.split())
    if not re.fullmatch(r"\w[\w.-]*", id):
        raise header.error("id", f"{id!r} cannot be a lesson's id", "Use letters and digits")
    body = printable(header.body).replace("\xa0", " ")
    text = "\n".join(line.rstrip() for line in body.strip().split("\n"))
    if not text:
        raise UsageError(
            f"{path}:{header.body_line}: the lesson has no text", "Write it below the second `---`"
        )
    if not globs.are_valid(header.names("files")):
        raise header.error("files", "a glob is malformed", "Write it as in .gitignore")
    return Lesson(
        id=id,
        text=text,
        rule=header.text("rule"),
        reviewer=normal_id(header.text("reviewer", Lesson.reviewer)),
        check=header.text("check") or None,
        kinds=header.choices("kinds", KINDS),
        files=header.names("files"),
        about=header.names("about"),
        words=header.names("words"),
        run=header.text("run"),
        retired=header.flag("retired"),
    )


def render(lesson: Lesson, earlier: bytes = b"") -> str:
    """Write the lesson's file. Of its `earlier` version, keep what else the header held."""
    values = {"format": FORMAT, **{name: getattr(lesson, name) for name in _FIELDS[1:]}}
    lines = [f"{name}: {_yaml(value)}" for name, value in values.items() if value]
    return "\n".join(["---", *lines, *_users_own(earlier), "---", lesson.text.strip(), ""])


def _users_own(data: bytes) -> Iterator[str]:
    """Yield the header's comment lines, and the lines of fields that are not Arena's."""
    if not data:
        return
    text = decode(data)
    header = read_header(text, "", verbatim=("check",))
    starts, field = {line: key for key, line in header.lines.items()}, "id"
    for number, line in enumerate(text.split("\n")[: header.body_line - 1], 1):
        field = starts.get(number, field)
        if line.startswith("#") or (field not in _FIELDS and line.rstrip() != "---"):
            yield line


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
    return closest if likeness >= _ALIKE else None


def is_rewording(first: str, second: str) -> bool:
    return _likeness(first, second) >= _ALIKE


def _likeness(first: str, second: str) -> float:
    if first.casefold().split() == second.casefold().split():
        return 2.0
    if _sense(first) != _sense(second):
        return 0.0
    ours, theirs = term_set(first), term_set(second)
    # Each having a term that the other lacks is "mobile" against "desktop", not a rewording.
    swapped = min(len(ours - theirs), len(theirs - ours))
    if any(term.isascii() for term in ours ^ theirs) and swapped:
        return 0.0
    return len(ours & theirs) / max(len(ours | theirs), 1)


def _sense(text: str) -> tuple[bool, list[str]]:
    return bool(_NEGATION.search(text.lower())), re.findall(r"\d+", text)
