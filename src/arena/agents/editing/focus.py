"""Chooses the one thing that a small model is asked to write."""

import builtins
import re
from dataclasses import dataclass
from typing import Literal

from arena.agents.editing import deliverable
from arena.agents.editing.clues import CODE, PROSE, Clues, module_of, spelt, terms
from arena.agents.editing.source import NAMED, SourceText, is_test_name, words
from arena.agents.editing.textfile import EditError
from arena.core.text import estimate_tokens
from arena.languages.outlines import Part

MOST_FILES_SEARCHED = 3000
# As many are read where a file that the brief points at defines what is called.
ENOUGH_FILES = 100
MOST_FILES_PARSED = 6
# The most that a small model is asked to type again.
WHOLE_TOKENS = 700
_NEW_FUNCTION = re.compile(
    r"(?i:\b(?:add|create|write|implement)\b|添加|新增|实现|增加|写)[^.(（。\n]{0,40}?\b(\w+)[(（]",
    re.ASCII,
)


@dataclass(frozen=True)
class Target:
    """Says what to write, by its scope.

    part: a definition. add: a new one, `name`. lines: the `span`. file and create: all of it.
    """

    path: str
    scope: Literal["part", "add", "lines", "file", "create"]
    weight: float = 1.0
    part: Part | None = None
    name: str = ""
    span: tuple[int, int] = (0, 0)

    @property
    def prose(self) -> bool:
        return self.path.endswith(PROSE)


def choose(targets: list[Target], turn: int) -> Target:
    """Share out the turns by weight."""
    had = [0] * len(targets)
    best = 0
    for _ in range(turn + 1):
        best = max(range(len(targets)), key=lambda i: targets[i].weight / (1 + had[i]))
        had[best] += 1
    return targets[best]


def new_files(clues: Clues) -> list[Target]:
    return [Target(name, "create") for name in deliverable.new_files(clues)]


def targets(clues: Clues) -> list[Target]:
    """List where the fault may be, likeliest first. Never empty."""
    files = ranked_files(clues)[:MOST_FILES_PARSED]
    pointed = {*clues.brief.files, *deliverable.named_files(clues)}.intersection(dict(files))
    writing = deliverable.is_writing(clues.brief.task.text) and not clues.failed and not pointed
    if not files or (writing and not _mends(clues, files[0][0])):
        name = deliverable.invented_name(clues)
        return [Target(name, "file" if name in clues.names else "create")]
    known = words("\n".join(clues.source(name).text for name, _ in files))
    home = clues.source(files[0][0])
    is_bare = home.language == "python" and not home.of_kind(*NAMED, "other")
    if (new := _absent(clues, known)) and (home.of_kind("function") or is_bare):
        return [Target(files[0][0], "add", name=new)]
    found = [t for name, score in files for t in _within(clues, name, score / files[0][1])]
    return sorted(found, key=lambda target: -target.weight)[:6]


def _mends(clues: Clues, name: str) -> bool:
    """Tell whether the task is to fix code in this file.

    In "The report is wrong: total() skips a row", the report is not the deliverable.
    """
    task = clues.brief.task.text
    defined = {part.name for part in clues.source(name).parts}
    return bool(defined & spelt(task)) and not re.match(
        r"(?i)(please )?(write|draft)|请?撰?写", task
    )


def ranked_files(clues: Clues) -> list[tuple[str, float]]:
    called, spoken = _called(clues), terms(clues.brief.task.text)
    scores = _pointers(clues, called)
    ranked: list[tuple[str, float]] = []
    is_found = False
    for name in sorted(scores, key=lambda name: -scores[name])[:MOST_FILES_SEARCHED]:
        if is_found and not scores[name] and len(ranked) >= ENOUGH_FILES:
            break
        if not clues.may_write(name):
            continue
        if not (text := clues.files.text(name)) and not _is_left_empty(clues, name, scores[name]):
            continue
        defined = called & set(re.findall(r"\b(?:def|class|function|func|fn|const)\s+(\w+)", text))
        is_found = is_found or bool(scores[name] and defined)
        score = scores[name] + min(8, 4 * len(defined))
        ranked.append((name, score + 0.1 + len(spoken & terms(text[:20_000])) / (len(spoken) or 1)))
    return sorted(ranked, key=lambda pair: -pair[1])


def _pointers(clues: Clues, called: set[str]) -> dict[str, float]:
    """Score how strongly the brief points at each file, by its name alone."""
    named = deliverable.named_files(clues)
    placed = {name for name, _ in clues.places}
    commands = " ".join(run.command for run in clues.failed)
    tested = words("\n".join(clues.files.text(name) for name in clues.test_files))
    scores: dict[str, float] = {}
    for name in clues.names:
        score = 30.0 * (name in clues.brief.files) + 12 * (name in named) + 6 * (name in placed)
        score += 3 * (name in commands)
        if name.endswith(CODE):
            module = module_of(name)
            score += 3 * (module in tested) + 2 * (module in called)
        if score or name.endswith(CODE):
            scores[name] = score
    return scores


def _is_left_empty(clues: Clues, name: str, score: float) -> bool:
    """Tell whether the work points at this file, and it is empty rather than unreadable."""
    try:
        return score >= 3 and not clues.files.read(name).text
    except EditError:
        return False


def _called(clues: Clues) -> set[str]:
    """List names that the failing tests call, or that the task spells as code."""
    tests = "\n".join(code for _, code in clues.failing_tests)
    return set(re.findall(r"(\w+)\(", tests)) | spelt(clues.brief.task.text)


def _within(clues: Clues, name: str, share: float) -> list[Target]:
    source = clues.source(name)
    if not source.of_kind("function"):
        return [_whole_or_lines(clues, name, 8 * share)]
    weights = _weights(clues, name, source)
    found = [
        Target(name, "part", weight * share, part)
        if estimate_tokens(source.code(part)) <= WHOLE_TOKENS
        else _lines(clues, name, weight * share, part.start, part.end)
        for part, weight in weights.items()
        if weight
    ]
    lines = [line - 1 for file, line in clues.places if file == name and line]
    loose = [n for n in lines if not any(p.start <= n < p.end for p in source.of_kind(*NAMED))]
    # A fault outside every definition, or no sign of which one is meant.
    weight = 12 if lines[-1:] == loose[-1:] != [] else 1.5 * (max(weights.values(), default=0) < 3)
    return [*found, _whole_or_lines(clues, name, weight * share)] if weight else found


def _absent(clues: Clues, known: set[str]) -> str:
    """Name a function that the task or the failing tests call for, and that the code lacks."""
    task = clues.brief.task.text
    calls = task + "\n".join(code for _, code in clues.failing_tests)
    names = [name for name in clues.missing if name in words(task) or f"{name}(" in calls]
    if not clues.failed:
        names += [name for name in _NEW_FUNCTION.findall(task)[:1] if not hasattr(builtins, name)]
    return next((name for name in names if name not in known), "")


def _weights(clues: Clues, name: str, source: SourceText) -> dict[Part, float]:
    task = clues.brief.task.text
    called, said, spoken = spelt(task), words(task), terms(task)
    tests = [words(code) for _, code in clues.failing_tests]
    lines = [line - 1 for file, line in clues.places if file == name]
    quotes = [f.quote.strip() for f in clues.brief.findings if f.quote and f.file == name]
    parts = [p for p in source.of_kind("function", "value") if not is_test_name(p.name)]
    own: dict[Part, float] = {}
    for part in parts:
        code = source.code(part)
        weight = 6.0 * (part.name in called) + 2 * (part.name in said)
        weight += 4 * sum(part.name in test for test in tests) / (len(tests) or 1)
        weight += 2 * any(part.start <= line < part.end for line in lines)
        weight += 4 * any(part.start <= line < part.end for line in lines[-1:])
        weight += 4 * any(quote in code for quote in quotes)
        weight += len(spoken & terms(part.name)) + 4 * len(spoken & terms(code)) / (
            len(spoken) or 1
        )
        own[part] = weight + 0.1 if part.kind == "function" else weight * (part.name in said)
    own = {part: weight for part, weight in own.items() if part.name != "module.exports"}
    # The fault may lie in what the suspect calls.
    suspects = [(p, words(source.code(p))) for p in sorted(own, key=lambda p: -own[p])[:3]]
    return {
        part: weight
        + 0.4 * max((own[p] for p, used in suspects if p != part and part.name in used), default=0)
        for part, weight in own.items()
    }


def _whole_or_lines(clues: Clues, name: str, weight: float) -> Target:
    source = clues.source(name)
    if estimate_tokens(source.text) <= WHOLE_TOKENS:
        return Target(name, "file", weight)
    return _lines(clues, name, weight, 0, len(source.lines))


def _lines(clues: Clues, name: str, weight: float, start: int, end: int) -> Target:
    """Choose a few lines around the one that failed, or that has most in common with the task."""
    lines = clues.source(name).lines
    spoken = terms(
        " ".join((clues.brief.task.text, *(f.quote or "" for f in clues.brief.findings)))
    )
    placed = [line - 1 for file, line in clues.places if file == name and start < line <= end]
    at = (
        placed[-1]
        if placed
        else max(range(start, end), key=lambda n: len(spoken & terms(lines[n])))
    )
    first, last = at, at + 1
    while first > max(start, at - 6) and lines[first - 1].strip():
        first -= 1
    while last < min(end, at + 7) and lines[last].strip():
        last += 1
    return Target(name, "lines", weight, span=(first, last))
