"""Fixes whose origin their maintainers named, from a file or from a repository's trailers."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.history import messages
from arena.history.repository import Repository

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
    """Up to `count` fixes with a `Fixes:` trailer. The order of hashes is a fair, fixed sample."""
    flags = ("--no-merges", "-i", "--grep=^fixes: *[0-9a-f]\\{8\\}")
    ids = repo.git.objects("rev-list", *flags, repo.resolve("HEAD")).text.split()
    cases: list[Case] = []
    blamed: set[str] = set()
    for fix in repo.headers(sorted(ids)):
        named = re.findall(_TRAILER, fix.message)
        origin = repo.find(named[0]) if len(named) == 1 else None
        # One large commit that many fixes name would otherwise teach only its own looks.
        if origin and origin not in blamed and repo.is_ancestor(origin, fix.id):
            blamed.add(origin)
            cases.append(Case(fix.id[:12], name, fix.id, [origin], OTHERS))
        if len(cases) == count:
            break
    return cases


def named_cases(repo: Repository, name: str, count: int, known: Sequence[Case]) -> list[Case]:
    """Up to `count` more fixes whose message plainly blames one commit, in a trailer or in prose.

    None shares its fix or its origin with a known case, or with another.
    """
    flags = ("--no-merges", "-i", "-E", f"--grep={_BLAMES}")
    ids = repo.git.objects("rev-list", *flags, repo.resolve("HEAD")).text.split()
    fixes = {case.fix for case in known}
    blamed = {origin for case in known for origin in case.introduced}
    cases: list[Case] = []
    for fix in repo.headers(sorted(set(ids) - fixes)):
        named = [one for one, plain in messages.named_origins(fix.message).items() if plain]
        origin = repo.find(named[0]) if len(named) == 1 else None
        # One large commit that many fixes name would otherwise teach only its own looks.
        if origin and origin not in blamed and repo.is_ancestor(origin, fix.id):
            blamed.add(origin)
            cases.append(Case(fix.id[:12], name, fix.id, [origin], MORE))
        if len(cases) == count:
            break
    return cases
