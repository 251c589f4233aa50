"""Finds the lines that a fix points at in its parent, each with a role and a weight."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from arena.formats.diff import FileDiff, Hunk
from arena.trace import source
from arena.trace.repository import Commit, Repository

# A faulty line was `changed` or `guarded`. The others are witnesses to the history around it.
Role = Literal["changed", "guarded", "near", "uses", "scope", "header", "body"]

_MOST_FILES = 12
_MOST_HUNKS = 40
_MOST_LINES = 25
_GUARD_REACH = 15
_DECLARATION = (
    r"\s*(?!return|goto|delete|throw)[\w:<>,]+([ *&]+[\w:<>,]+)+( = (0|NULL|nullptr))?;\s*$"
)
_INCIDENTAL = r"\s*(#\s*include|import |from \S+ import|(DEBUG)?ASSERT|assert|DEBUGF|infof|LOG_)"


@dataclass(frozen=True, eq=False)
class Seed:
    path: str
    line: int
    text: str
    role: Role
    weight: float
    # The tokens of this line that the fix takes away, or that its new guard tests.
    risky: frozenset[str] = frozenset()

    @property
    def faulty(self) -> bool:
        return self.role in ("changed", "guarded")


@dataclass(frozen=True, eq=False)
class Site:
    """One hunk of the fix. `added` and `removed` hold its code, without comments."""

    path: str
    function: str
    added: tuple[str, ...]
    removed: tuple[str, ...]
    seeds: tuple[Seed, ...]

    @property
    def weight(self) -> float:
        return sum(seed.weight for seed in self.seeds if seed.faulty)


@dataclass(frozen=True)
class _File:
    path: str
    lines: Sequence[str]
    code: Sequence[bool]
    counts: Counter[str]
    # Every line that the fix adds, squeezed, to tell a line that only moves.
    kept: frozenset[str]
    # The fix changes only comments, so they stand for its code.
    prose: bool

    def code_between(self, first: int, last: int) -> list[int]:
        return [n for n in range(max(first, 1), min(last, len(self.lines)) + 1) if self.code[n - 1]]

    def aside(self, number: int) -> str:
        """Find the start of the assertion or log call that this line continues, if it does."""
        for _ in range(5):
            if number > 1 and self.lines[number - 2].rstrip().endswith((",", "(")):
                number -= 1
        first = self.lines[number - 1]
        return first if re.match(_INCIDENTAL, first) else ""

    def overlap(self, number: int, wanted: set[str]) -> float:
        shared = sorted(source.tokens(self.lines[number - 1]) & wanted)
        return sum(self.counts[name] ** -0.5 for name in shared if self.counts[name])


def find_sites(repo: Repository, fix: Commit) -> list[Site]:
    """List a fix's sites, heaviest first. Tests and prose count only if nothing else changes."""
    diffs = [diff for diff in fix.files if diff.old_path and diff.hunks]
    top = max((source.path_weight(diff.path) for diff in diffs), default=0)
    diffs = [diff for diff in diffs if source.path_weight(diff.path) >= top / 4]
    diffs.sort(key=lambda diff: -_file_weight(diff, fix.subject) * _size(diff) ** 0.5)
    kept = frozenset(source.squeezed(line) for diff in fix.files for line in diff.added)
    no_code = not any(source.is_code(line) for d in diffs for line in (*d.added, *d.removed))
    sites: list[Site] = []
    for diff in diffs[:_MOST_FILES]:
        path = diff.old_path or ""
        lines = repo.lines(fix.parents[0], path) or []
        counts = Counter(re.findall(source.NAME, "\n".join(lines)))
        file = _File(path, lines, _code_lines(lines, no_code), counts, kept, no_code)
        sites += _file_sites(file, diff, _file_weight(diff, fix.subject))
    return sorted(sites, key=lambda site: -site.weight)[:_MOST_HUNKS]


def group_sites(sites: Sequence[Site]) -> list[list[Site]]:
    """Group sites into independent faults, by a shared function or a rare name."""
    groups: list[tuple[set[str], list[Site]]] = []
    for site in sites:
        marks, members = _marks(site), [site]
        for other in [group for group in groups if group[0] & marks]:
            groups.remove(other)
            marks, members = marks | other[0], other[1] + members
        groups.append((marks, members))
    found = sorted((members for _, members in groups), key=lambda g: -sum(s.weight for s in g))
    # An include or an assertion that changes along with a fault is no fault of its own.
    slight = [group for group in found[1:] if max(site.weight for site in group) < 0.35]
    found = [group for group in found if group not in slight]
    return [found[0] + [site for group in slight for site in group], *found[1:]] if found else []


def _code_lines(lines: Sequence[str], prose: bool) -> list[bool]:
    return [bool(line.strip()) for line in lines] if prose else source.code_lines(lines)


def _marks(site: Site) -> set[str]:
    differing = source.names(site.added) ^ source.names(site.removed)
    telling = {name for name in differing if re.search(r"[a-z]_[a-z]|[a-z][A-Z]", name)}
    fresh = {name for name in differing if len(name) > 5 and not site.function}
    return telling | fresh | {site.function.rpartition(":")[2] or site.path}


def _size(diff: FileDiff) -> int:
    return min(60, sum(len(hunk.added) + len(hunk.removed) for hunk in diff.hunks))


def _file_weight(diff: FileDiff, subject: str) -> float:
    stem = re.sub(r".*/|\..*", "", diff.path).lower()
    named = len(stem) > 2 and stem in subject.lower()
    header = diff.path.endswith((".h", ".hpp"))
    weight = 1 + named / 2 - header * 0.4 + (diff.new_path is None)
    return weight * (0.3 if source.path_weight(diff.path) == 0.3 else 1)


def _file_sites(file: _File, diff: FileDiff, weight: float) -> Iterator[Site]:
    for hunk in sorted(diff.hunks, key=lambda h: -len(h.removed))[: 4 * _MOST_HUNKS]:
        end = hunk.old_start + len(hunk.removed)
        changed = file.code_between(hunk.old_start, end - 1)
        flags = _code_lines(hunk.added, file.prose)
        added = [line for line, code in zip(hunk.added, flags, strict=True) if code]
        if not changed and not added:
            continue
        removed = [file.lines[number - 1] for number in changed]
        header = source.enclosing(file.lines, changed[0] if changed else hunk.old_start - 1)
        last = source.block_end(file.lines, header) if header else len(file.lines)
        faulty = _changed(file, changed, added, weight)
        if all(source.squeezed(line) in file.kept for line in removed):
            old = set(map(source.squeezed, removed))
            if new := [line for line in added if source.squeezed(line) not in old]:
                faulty += _guarded(file, hunk.old_start, last, new, weight * (1 if header else 0.5))
        if faulty:
            wanted = source.names(added) | source.names(removed)
            around = _witnesses(file, hunk, header, last, wanted, sum(s.weight for s in faulty))
            function = source.function_name(file.lines[header - 1]) if header else ""
            yield Site(file.path, function, tuple(added), tuple(removed), (*faulty, *around))


def _changed(file: _File, numbers: list[int], added: list[str], weight: float) -> list[Seed]:
    after = frozenset().union(*map(source.tokens, added))
    seeds = []
    for number in numbers[: 8 * _MOST_LINES]:
        text = file.lines[number - 1]
        worth = _worth(file.aside(number) or text) * (
            0.3 if source.squeezed(text) in file.kept else 1
        )
        risky = source.tokens(text) - after
        seeds.append(
            Seed(file.path, number, text, "changed", weight * worth / len(numbers) ** 0.4, risky)
        )
    return sorted(seeds, key=lambda seed: -seed.weight)[:_MOST_LINES]


def _worth(text: str) -> float:
    if re.match(_INCIDENTAL, text):
        return 0.2
    if re.match(_DECLARATION, text):
        return 0.4
    substance = min(len(source.names([text])), 4) / 4
    return 0.5 + 0.3 * substance + 0.2 * bool(re.search(r"\w[(\[]|[<>=]", text))


def _guarded(file: _File, start: int, last: int, added: list[str], weight: float) -> list[Seed]:
    """Find the operation that new code protects: the next use of its names, or its neighbour."""
    wanted = source.names(added)
    after = file.code_between(start, min(last, start + _GUARD_REACH))
    before = file.code_between(start - 5, start - 1)[::-1]
    scores = {n: (0.15 + file.overlap(n, wanted)) / (1 + at / 4) for at, n in enumerate(after)}
    scores |= {n: (0.1 + file.overlap(n, wanted)) / (3 + at) for at, n in enumerate(before)}
    if not scores:
        scores = dict.fromkeys(file.code_between(1, start)[-1:], 1.0)
    best = sorted(scores, key=lambda number: -scores[number])[:2]
    weight *= max(map(_worth, added), default=0.2)
    return [
        Seed(file.path, n, text, "guarded", weight * share, source.tokens(text) & wanted)
        for n, share in zip(best, (0.8, 0.3), strict=False)
        for text in [file.lines[n - 1]]
    ]


def _witnesses(
    file: _File, hunk: Hunk, header: int | None, last: int, wanted: set[str], weight: float
) -> Iterator[Seed]:
    start, end = hunk.old_start, hunk.old_start + len(hunk.removed)
    near = file.code_between(start - 8, start - 1)[-3:] + file.code_between(end, end + 7)[:3]
    inside = file.code_between(max(header or start - 30, start - 300), min(last, end + 300))
    inside = [number for number in inside if not start <= number < end]
    inside.sort(key=lambda number: abs(number - start))
    overlaps = {number: file.overlap(number, wanted) for number in inside}
    uses = sorted(filter(overlaps.__getitem__, inside), key=lambda n: -overlaps[n])[:6]
    roles: dict[Role, dict[int, float]] = {
        "near": {n: 1 / (1 + min(abs(n - start + 1), abs(n - end))) for n in near},
        "uses": {n: overlaps[n] for n in uses},
        "scope": dict.fromkeys(_conditions(file, header or start - 30, start), 1.0),
        "header": {header: 1.0} if header else {},
        "body": dict.fromkeys(inside[:24], 1.0),
    }
    for role, shares in roles.items():
        for number, share in shares.items():
            text = file.lines[number - 1]
            portion = weight * share / sum(shares.values())
            yield Seed(file.path, number, text, role, portion, source.tokens(text) & wanted)


def _conditions(file: _File, first: int, start: int) -> list[int]:
    """Find, by indentation, the nearest lines that decide whether line `start` is reached."""
    found, depth = [], None
    for number in reversed(file.code_between(max(first + 1, start - 300), start)):
        line = file.lines[number - 1].expandtabs()
        indent = len(line) - len(line.lstrip())
        if line.startswith("#"):
            continue
        if depth is not None and indent < depth:
            found.append(number)
        depth = indent if depth is None else min(depth, indent)
    return found[:3]
