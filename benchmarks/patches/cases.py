"""Reads the pointers to patches, and lays each out as an uncommitted change on its base."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.gate import git

# Wrong commits from other projects, on which nothing was tuned.
HELD_OUT = Path(__file__).resolve().parent.parent / "data" / "wrong_commits.jsonl"


@dataclass(frozen=True)
class Case:
    row: dict
    pointers: Path
    clones: Path

    @property
    def id(self) -> str:
        return self.row["id"]

    @property
    def group(self) -> str:
        if self.row["kind"] == "right":
            return "right"
        if self.pointers == HELD_OUT:
            return "held-out"
        return "wrong" if self.row["settled"] else "unsettled"

    def lay(self, folder: Path) -> str:
        """Fill `folder`, and give the task. It gets no history, which would give the fix away."""
        if "commit" in self.row:
            return self._lay_commit(folder)
        # The pointers' own script knows the forms in which the patches are stored.
        script = [sys.executable, self.pointers.with_suffix(".py"), self.pointers, self.clones]
        done = subprocess.run([*script, "lay", self.id, folder], stdout=subprocess.PIPE)
        return json.loads(done.stdout)["task"] if done.returncode == 0 else sys.exit(2)

    def _lay_commit(self, folder: Path) -> str:
        clone = self.clones / self.row["project"].replace("/", "+") / "repo"
        if not clone.exists():
            sys.exit(f"Clone {self.row['project']} into {clone} first")
        commit = self.row["commit"]
        git(folder.parent, "init", "-q", folder.name)
        _unpack(clone, f"{commit}^", folder)
        git(folder, "add", "-Af")
        git(folder, "commit", "-qm", "base")
        git(folder, "rm", "-rq", ".")
        git(folder, "reset", "-q")
        _unpack(clone, commit, folder)
        return git(clone, "show", "-s", "--format=%B", commit).strip()


def _unpack(clone: Path, commit: str, folder: Path) -> None:
    archive = subprocess.check_output(["git", "-C", clone, "archive", commit])
    subprocess.run(["tar", "-xC", folder], input=archive, check=True)


def load(pointers: Path, clones: Path) -> list[Case]:
    files = dict.fromkeys((pointers, HELD_OUT))
    lines = ((file, line) for file in files for line in file.read_text().splitlines())
    return [Case(json.loads(line), file, clones) for file, line in lines]
