"""Fixes whose origin their maintainers named, from a file or from a repository's trailers."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from arena.history.repository import Repository

OTHERS = "other-projects"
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
