"""Fixes whose origin their maintainers named, from a file or from a repository's trailers."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from arena.trace import messages
from arena.trace.repository import Commit, Repository

OTHERS = "other-projects"
MORE = "same-projects"
_BLAMES = "^fixes:|regress|introduced|broke|caused"
_TRAILER = r"(?im)^fixes:\s*([0-9a-f]{8,40})\b"


@dataclass(frozen=True)
class Case:
    id: str
    repo: str
    fix: str
    introduced: list[str]
    source: str
    cwe: str | None = None


def read_cases(path: Path) -> list[Case]:
    lines = path.read_text(encoding="utf-8-sig").splitlines()
    return [Case(**json.loads(line)) for line in lines if line.strip()]


def find_clone(folder: Path, name: str) -> Path:
    """The clone of `owner/name`, under any of the usual spellings."""
    flat, short = name.replace("/", "+"), name.rpartition("/")[2]
    for spelling in (f"{flat}/repo", flat, name, f"{name}.git", short, f"{short}.git"):
        if (folder / spelling).is_dir():
            return folder / spelling
    raise SystemExit(f"{folder} holds no clone of {name}. Clone it there as {short}.")


def trailer_cases(repo: Repository, name: str, count: int) -> list[Case]:
    """Up to `count` fixes with a `Fixes:` trailer."""
    fixes = _fixes(repo, "--grep=^fixes: *[0-9a-f]\\{8\\}")
    found = _with_origins(repo, ((fix, re.findall(_TRAILER, fix.message)) for fix in fixes), set())
    return [Case(fix[:12], name, fix, [origin], OTHERS) for fix, origin in islice(found, count)]


def named_cases(repo: Repository, name: str, count: int, known: Sequence[Case]) -> list[Case]:
    """Up to `count` more fixes whose message plainly blames one commit, in a trailer or in prose.

    None shares its fix or its origin with a known case, or with another.
    """
    taken = {case.fix for case in known}
    named = (
        (fix, [one for one, plain in messages.named_origins(fix.message).items() if plain])
        for fix in _fixes(repo, "-E", f"--grep={_BLAMES}")
        if fix.id not in taken
    )
    found = _with_origins(repo, named, {origin for case in known for origin in case.introduced})
    return [Case(fix[:12], name, fix, [origin], MORE) for fix, origin in islice(found, count)]


def _fixes(repo: Repository, *search: str) -> list[Commit]:
    """The order of hashes is a fair, fixed sample."""
    listed = repo.git.objects("rev-list", "--no-merges", "-i", *search, repo.resolve("HEAD"))
    return repo.headers(sorted(listed.text.split()))


def _with_origins(
    repo: Repository, named: Iterable[tuple[Commit, list[str]]], blamed: set[str]
) -> Iterator[tuple[str, str]]:
    """Each origin once: a large commit that many fixes name would teach only its own looks."""
    for fix, names in named:
        origin = repo.find(names[0]) if len(names) == 1 else None
        if origin and origin not in blamed and repo.is_ancestor(origin, fix.id):
            blamed.add(origin)
            yield fix.id, origin
