"""Follows lines back past blame: through reformatting, edits, moves and renames."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from arena.formats.diff import FileDiff
from arena.trace.matching import Match, Matcher
from arena.trace.repository import Commit, Repository
from arena.trace.sites import Seed
from arena.trace.source import path_weight

_MOST_FILES = 4
_MOST_RENAMES = 4
_MOST_MOVES = 3
_MOST_BIRTHS = 8
_MOST_SOURCES = 25


@dataclass(frozen=True, slots=True)
class Step:
    """Records that a commit wrote the line `after` in place of `before`, or as a new one."""

    commit: str
    path: str
    after: str
    before: str | None
    # It came from another file.
    moved: bool = False


@dataclass
class Lineage:
    # For each seed that was followed, newest first.
    steps: dict[Seed, list[Step]] = field(default_factory=dict)
    # For each file, under its earlier names too, the commits that changed it, newest first.
    # Every commit that `steps` or `alive` names is in one of them.
    logs: dict[str, list[Commit]] = field(default_factory=dict)
    # For a file that lines were moved out of, the fixed file where they ended up.
    feeds: dict[str, str] = field(default_factory=dict)
    # The faulty lines that a commit's tree holds, in whatever form they had then, each with
    # its distance in lines from the commit's nearest change.
    alive: dict[str, dict[Seed, int]] = field(default_factory=lambda: defaultdict(dict))
    # For a commit that moved faulty lines, all that it took out of their earlier file.
    moved_out: dict[str, list[str]] = field(default_factory=dict)
    # Files whose history could not be read to its start.
    unreadable: list[str] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class _Cursor:
    seeds: tuple[Seed, ...]
    line: int
    text: str


def follow(repo: Repository, parent: str, seeds: Sequence[Seed]) -> Lineage:
    weights: dict[str, float] = defaultdict(float)
    for seed in seeds:
        weights[seed.path] += seed.weight * seed.faulty
    paths = sorted(weights, key=lambda path: -weights[path])[:_MOST_FILES]
    paths = [path for path in paths if weights[path] >= weights[paths[0]] / 6]
    lineage = Lineage(steps={seed: [] for seed in seeds if seed.path in paths})
    with ThreadPoolExecutor(_MOST_FILES) as pool:
        logs = pool.map(lambda path: _history(repo, parent, path), paths)
        for path, (log, whole) in zip(paths, logs, strict=True):
            lineage.logs[path] = log
            lineage.unreadable += [] if whole else [path]
            lines: dict[int, list[Seed]] = defaultdict(list)
            for seed in seeds:
                if seed.path == path:
                    lines[seed.line].append(seed)
            cursors = [_Cursor(tuple(same), n, same[0].text) for n, same in lines.items()]
            _walk(lineage, log, repo.blob_id(parent, path) or "", cursors)
    searched: dict[str, list[Matcher]] = {}
    for _ in range(_MOST_MOVES):
        if not _follow_a_move(repo, lineage, searched):
            break
    return lineage


def _history(repo: Repository, tip: str, path: str) -> tuple[list[Commit], bool]:
    """Read a file's log, continued under its earlier names."""
    log, whole = repo.file_log(tip, path)
    for _ in range(_MOST_RENAMES):
        at = next((n for n, c in enumerate(log) if _creates(c) and len(c.parents) == 1), None)
        if at is None:
            break
        born = log[at]
        path = born.files[0].path
        former = repo.former_name(born.parents[0], born.id, path)
        if former is None:
            break
        renames = repo.diff(born.parents[0], born.id, [former, path])
        rename = next((diff for diff in renames if diff.old_path and diff.new_path), None)
        older, whole = repo.file_log(born.parents[0], former)
        # A rename that changes nothing names no blobs, and needs no step.
        step = [replace(born, files=(rename,))] if rename and rename.hunks else []
        if rename is None:  # Too unlike for a patch: every line is replaced.
            step = [replace(born, files=(_rewrite(renames),))] if len(renames) == 2 else [born]
        log = [*log[:at], *step, *older]
    return log, whole


def _creates(commit: Commit) -> bool:
    return commit.files[0].old_path is None


def _rewrite(pair: Sequence[FileDiff]) -> FileDiff:
    gone, new = sorted(pair, key=lambda diff: diff.old_path is None)
    hunks = tuple(replace(hunk, removed=tuple(gone.removed)) for hunk in new.hunks)
    return replace(new, old_path=gone.old_path, old_blob=gone.old_blob, hunks=hunks)


def _walk(lineage: Lineage, log: Sequence[Commit], blob: str, cursors: list[_Cursor]) -> None:
    """Follow lines back through the log, keyed by blob, so that numbers survive merges."""
    sides: dict[str, list[Commit]] = defaultdict(list)
    for commit in log:
        sides[commit.id].append(commit)
    waiting: dict[str, list[_Cursor]] = defaultdict(list, {blob: cursors})
    for commit_id, versions in sides.items():
        here = waiting.pop(versions[0].files[0].new_blob, [])
        matchers = [Matcher(version.files[0]) for version in versions] if here else []
        for cursor in here:
            for seed in cursor.seeds:
                if seed.faulty:
                    lineage.alive[commit_id][seed] = matchers[0].distance(cursor.line)
            if older := _step_back(lineage, commit_id, matchers, cursor):
                waiting[older[0]].append(older[1])


def _step_back(
    lineage: Lineage, commit: str, matchers: list[Matcher], cursor: _Cursor
) -> tuple[str, _Cursor] | None:
    for matcher in matchers:
        if (line := matcher.unchanged(cursor.line)) is not None:
            same = cursor if line == cursor.line else _Cursor(cursor.seeds, line, cursor.text)
            return matcher.diff.old_blob, same
    matches = [(matcher.former(cursor.line), matcher.diff) for matcher in matchers]
    match, diff = max(matches, key=lambda pair: pair[0].alike if pair[0] else 0)
    step = Step(commit, diff.path, cursor.text, match.text if match else None)
    for seed in cursor.seeds:
        lineage.steps[seed].append(step)
    return (diff.old_blob, _Cursor(cursor.seeds, match.line, match.text)) if match else None


def _follow_a_move(repo: Repository, lineage: Lineage, searched: dict[str, list[Matcher]]) -> bool:
    """Find the heaviest lines that seemed new but left another file, and go on in that file."""
    born: dict[str, list[Seed]] = defaultdict(list)
    for seed, steps in lineage.steps.items():
        if steps and steps[-1].before is None:
            born[steps[-1].commit].append(seed)
    commits = {commit.id: commit for log in lineage.logs.values() for commit in log}
    heaviest = sorted(born, key=lambda commit: -_weight(born[commit]))[:_MOST_BIRTHS]
    heaviest = [c for c in heaviest if _weight(born[c]) and len(commits[c].parents) == 1]
    changed = repo.changed_paths([commit for commit in heaviest if commit not in searched])
    for commit, paths in changed.items():
        searched[commit] = _sources(repo, commits[commit], paths)
    moves = [
        (commit, matcher.diff, found)
        for commit in heaviest
        for matcher in searched.get(commit, ())
        if (found := _moved_from(lineage, born[commit], matcher))
    ]
    if not moves:
        return False
    commit, diff, found = max(moves, key=lambda move: _weight(list(move[2])))
    path = diff.old_path or ""
    log, whole = _history(repo, commits[commit].parents[0], path)
    lineage.unreadable += [] if whole else [path]
    lineage.logs[path] = _joined(lineage.logs.get(path, []), log)
    lineage.feeds.setdefault(path, next(iter(found)).path)
    lineage.moved_out.setdefault(commit, []).extend(diff.removed)
    for seed, match in found.items():
        lineage.steps[seed][-1] = replace(lineage.steps[seed][-1], before=match.text, moved=True)
    cursors = [_Cursor((seed,), match.line, match.text) for seed, match in found.items()]
    _walk(lineage, log, diff.old_blob, cursors)
    return True


def _joined(one: list[Commit], other: list[Commit]) -> list[Commit]:
    """Merge two logs of a path that were read from different commits."""
    shorter, longer = sorted((other, one), key=len)
    known = {commit.id for commit in longer}
    rest = [commit for commit in shorter if commit.id not in known]
    return list(heapq.merge(longer, rest, key=lambda commit: -commit.time))


def _weight(seeds: Sequence[Seed]) -> float:
    return sum(seed.weight for seed in seeds if seed.faulty)


def _sources(repo: Repository, commit: Commit, paths: list[tuple[str, str]]) -> list[Matcher]:
    home = commit.files[0].path
    others = [
        (status != "D", path.rpartition("/")[0] != home.rpartition("/")[0], path)
        for status, path in paths
        if status != "A" and path != home and path_weight(path) >= path_weight(home)
    ]
    chosen = [path for *_, path in sorted(others)[:_MOST_SOURCES]]
    return list(map(Matcher, repo.diff(commit.parents[0], commit.id, chosen))) if chosen else []


def _moved_from(lineage: Lineage, seeds: list[Seed], matcher: Matcher) -> dict[Seed, Match]:
    def matches(wanted: list[Seed]) -> dict[Seed, Match]:
        lines = {seed: lineage.steps[seed][-1] for seed in wanted}
        lines = {seed: step for seed, step in lines.items() if step.path != matcher.diff.path}
        found = {text: matcher.moved(text) for text in {step.after for step in lines.values()}}
        return {seed: match for seed, step in lines.items() if (match := found[step.after])}

    faulty = matches([seed for seed in seeds if seed.faulty])
    # One line in common is chance. A move takes a fair part of the lines with it.
    if _weight(list(faulty)) < _weight(seeds) / 3:
        return {}
    found = faulty | matches([seed for seed in seeds if not seed.faulty])
    distinct = {lineage.steps[seed][-1].after for seed in seeds}
    return found if len({m.line for m in found.values()}) >= len(distinct) / 4 else {}
