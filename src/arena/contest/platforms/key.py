"""Reads a practice contest's answer key, and checks each track against the repository."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from arena.contest import answers
from arena.contest.platforms.rows import read_rows
from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.formats.diff import FileDiff, Hunk
from arena.formats.encoding import decode_saved
from arena.trace import source
from arena.trace.repository import Repository

_COLUMNS = "challenge location file line fix introduced cwe scope description cap".split()
_ALIASES = {"origin": "introduced", "l1": "location", "l2": "introduced", "l3": "cwe"}
# Lines this near to what a fix changes count as the fault's, as judges usually allow.
_SLACK = 2
# A line that a rewrite of more than this has replaced has no counterpart in the baseline.
_WIDEST = 40


@dataclass(frozen=True)
class Span:
    file: str
    first: int
    last: int


@dataclass(frozen=True, kw_only=True)
class Solution:
    challenge: str
    track: str
    spans: tuple[Span, ...]
    introduced: tuple[str, ...] = ()
    cwe: tuple[str, ...] = ()
    scope: tuple[str, ...] = ()
    description: str = ""
    cap: int | None = None

    @property
    def levels(self) -> int:
        return 3 if self.cwe else 2 if self.introduced else 1

    def accepts(self, level: int, value: str) -> bool:
        if level > 1:
            return value in (self.introduced if level == 2 else self.cwe)
        path, line = answers.location(value)
        return any(span.file == path and span.first <= line <= span.last for span in self.spans)


def read_key(file: Path, repo: Repository, baseline: str) -> tuple[Solution, ...]:
    try:
        text = decode_saved(file.read_bytes(), file.name)
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}", "Give the answer key's path") from None
    baseline = repo.resolve(baseline)
    key: list[Solution] = []
    spellings: dict[str, str] = {}
    for where, cells in read_rows(text, file.name, _column):
        challenge = one_line(cells.get("challenge", "practice"))
        challenge = spellings.setdefault(_folded(challenge).rstrip(".。"), challenge)
        if "challenge" not in cells and any(one.challenge != challenge for one in key):
            raise UsageError(f"{where} has no `challenge`", "Name it in every row, or in none")
        track = str(1 + sum(one.challenge == challenge for one in key))
        try:
            solution = _solution(challenge, track, cells, repo, baseline)
        except UsageError as error:
            raise UsageError(f"{where}: {error.cause}", error.remedy) from None
        if all(replace(one, track=track) != solution for one in key):
            key.append(solution)
    if not key:
        raise UsageError(f"{file.name} holds no track", "Give each a row, as in docs/contest.md")
    return _with_scopes(key)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _column(heading: str) -> str | None:
    name = re.sub(r"[\W_]", "", _folded(heading))
    name = _ALIASES.get(name, name.removesuffix("s"))
    return name if name in _COLUMNS else None


def _solution(
    challenge: str, track: str, cells: dict[str, str], repo: Repository, baseline: str
) -> Solution:
    if "file" in cells:
        cells = {"location": f"{cells['file']}:{cells.get('line', '').removesuffix('.0')}", **cells}
    if "location" in cells:
        spans = tuple(_span(text, repo, baseline) for text in _items(cells["location"]))
    elif "fix" in cells:
        spans = spans_of_fix(repo, cells["fix"], baseline)
    else:
        raise UsageError("it has neither `location` nor `fix`", "Give one of them")
    if not spans:
        raise UsageError("the baseline lacks that fault's code, or holds its fix", "Remove the row")
    if "cwe" in cells and "introduced" not in cells:
        raise UsageError("it has `cwe` and no `introduced`", "Levels come in order, so give both")
    cap = re.fullmatch(r"0*([1-9]\d{0,5})(?:[.,]0+)?", _folded(cells.get("cap", "1")))
    if cap is None:
        raise UsageError(f"`cap` cannot be {one_line(cells['cap'])!r}", "Give a number from 1")
    origins = tuple(map(repo.resolve, " ".join(_items(cells.get("introduced", ""))).split()))
    if origins and not any(repo.is_ancestor(origin, baseline) for origin in origins):
        raise UsageError(f"{origins[0][:12]} is not in the baseline", "Remove or mend the row")
    return Solution(
        challenge=challenge,
        track=track,
        spans=spans,
        introduced=origins,
        cwe=tuple(map(answers.weakness, _items(cells.get("cwe", "")))),
        scope=tuple(map(answers.plain_path, _items(cells.get("scope", "")))),
        description=one_line(cells.get("description", ""), 4000),
        cap=int(cap[1]) if "cap" in cells else None,
    )


def _items(cell: str) -> list[str]:
    return [item.strip() for item in re.split(r"[\n;,|，；、]", cell) if item.strip()]


def _span(text: str, repo: Repository, baseline: str) -> Span:
    ranged = re.fullmatch(r"(.*[:：#]\s*L?\d+)\s*[-–—~]\s*L?(\d{1,9})", text)
    path, first = answers.location(ranged[1] if ranged else text)
    last = int(ranged[2]) if ranged else first
    if not first <= min(last, len(repo.lines(baseline, path) or ())):
        raise UsageError(f"the baseline has no {one_line(text)}", "Give lines as they stand there")
    return Span(path, first, last)


def spans_of_fix(repo: Repository, revision: str, baseline: str) -> tuple[Span, ...]:
    """Find the baseline's lines that a fix touches, by plain diffs and not by the tracer."""
    fix = repo.commit(revision)
    if not fix.parents or repo.is_ancestor(fix.id, baseline):
        return ()
    code = [diff for diff in fix.files if diff.old_path and source.path_weight(diff.path) == 1]
    return tuple(span for diff in code for span in _mapped(repo, diff, fix.parents[0], baseline))


def _mapped(repo: Repository, diff: FileDiff, parent: str, baseline: str) -> Iterator[Span]:
    path = diff.old_path or ""
    name = path if repo.blob_id(baseline, path) else repo.former_name(baseline, parent, path)
    if name is None:
        return
    drift = [hunk for one in repo.diff(baseline, parent, {name, path}) for hunk in one.hunks]
    spans: set[int] = set()
    for hunk in diff.hunks:
        for line in range(hunk.old_start - _SLACK, hunk.old_start + len(hunk.removed) + _SLACK):
            spans.update(_formerly(line, drift))
    yield from (Span(name, line, line) for line in sorted(spans) if line > 0)


def _formerly(line: int, drift: list[Hunk]) -> range:
    shift = 0
    for hunk in drift:
        if line < hunk.new_start:
            break
        if line < hunk.new_start + len(hunk.added):
            width = len(hunk.removed) if len(hunk.removed) <= _WIDEST else 0
            return range(hunk.old_start, hunk.old_start + width)
        shift += len(hunk.removed) - len(hunk.added)
    return range(line + shift, line + shift + 1)


def _with_scopes(key: list[Solution]) -> tuple[Solution, ...]:
    """Give each of several challenges its files as scope, if it has no scope or description."""
    told = {one.challenge for one in key if one.scope or one.description}
    several = len({one.challenge for one in key}) > 1
    return tuple(
        replace(one, scope=tuple(dict.fromkeys(span.file for span in one.spans)))
        if several and one.challenge not in told
        else one
        for one in key
    )
