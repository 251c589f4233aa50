"""Plays the cases' changes in copies of one small project, through Arena's commands."""

import json
import shlex
import subprocess
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.roles import lessons
from arena.roles.library import working_files
from tests.support.cast import company
from tests.support.project import Repo
from tests.support.scripted import Scripted

Json = dict[str, Any]
CASES: Json = tomllib.loads(Path(__file__).with_name("cases.toml").read_text("utf-8"))
CHECK = ("--check", "python -m unittest -q")


@dataclass(frozen=True)
class Seats:
    base_url: str | None
    trainer: str
    reviewer: str
    writer: str

    def flags(self, *words: str) -> tuple[str, ...]:
        return (*words, *(("--base-url", self.base_url) if self.base_url else ()))


def arena(project: Path, *words: str) -> Json:
    command = [sys.executable, "-P", "-m", "arena", *words, "--json"]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
    if done.returncode > 1:
        raise SystemExit(f"{shlex.join(words)}: {done.stderr}")
    printed: Json = json.loads(done.stdout)
    return printed


def new_project(folder: Path) -> Path:
    Repo(folder).commit(CASES["project"])
    return folder


def rejected(project: Path, case: Json, seats: Seats) -> Json:
    """Have a scripted model do the case's work and approve it, and then reject it."""
    with Scripted(company(solver=case["files"])) as server:
        result = arena(project, "run", case["task"], *CHECK, "--tier", "medium", *server.flags)
    assert result["status"] == "approved", result
    trainer = seats.flags("--trainer-model", seats.trainer)
    return arena(project, "reject", result["run"], case["reason"], *trainer)


def verified(folder: Path, change: Json, seats: Seats, taught: Path | None = None) -> Json:
    """Verify a change in a new project, which has the lessons of `taught` and none of its runs."""
    files = working_files(taught) if taught else {}
    repo = Repo(folder)
    repo.commit(CASES["project"] | files)
    repo.write(change["files"])
    reviewer = seats.flags("--reviewer-model", seats.reviewer)
    result = arena(folder, "verify", "--task", change["task"], *CHECK, "--no-tester", *reviewer)
    standing = (f for f in result["findings"] if f["standing"] == "confirmed")
    bases = " ".join(finding["basis"] or "" for finding in standing)
    return result | {"cited": [one.id for one in lessons.load(files) if one.id in bases]}


def line(name: str, result: Json) -> str:
    cited = ", ".join(result["cited"]) or "no lesson"
    return (
        f"{name}: {result['status']}, {result['reason']}; {result['usage']['calls']} calls; {cited}"
    )
