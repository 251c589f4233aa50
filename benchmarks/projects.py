"""Is `arena init --yes` enough for a real commit to be approved, and a planted bug refused?

    python -m benchmarks.projects PATH... [--cases FILE] [--keep FOLDER]

Each PATH is a clone that `projects.toml` names, at its commit's parent and installed as its
developer would have it. The commit is put in the working tree, with its message as the task, and
then the bug. Nothing is committed, arena.toml included, and the clone is left as it was found.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tests.conftest import clear_providers


@dataclass(frozen=True)
class Trial:
    clone: Path
    # For Arena's home, and for what each command printed.
    records: Path

    def git(self, *words: str, stdin: bytes = b"") -> bytes:
        command = ["git", "-C", str(self.clone), *words]
        return subprocess.run(command, input=stdin, capture_output=True, check=True).stdout

    def arena(self, step: str, *words: str) -> str:
        """Run a command, and give its outcome in a word or two."""
        command = [sys.executable, "-P", "-m", "arena", *words, "--json"]
        env = os.environ | {"ARENA_HOME": str(self.records / "home")}
        done = subprocess.run(
            command, cwd=self.clone, env=env, input="", capture_output=True, text=True
        )
        (self.records / f"{step}.txt").write_text(done.stderr + done.stdout)
        if done.returncode == 1:
            reason = json.loads(done.stdout)["reason"]
            return "question" if reason == "needs_user" else f"refused ({reason})"
        return f"exit {done.returncode}" if done.returncode else "approved"

    def play(self, case: dict[str, Any]) -> tuple[str, str]:
        """Give the outcomes of the real commit and of the planted bug."""
        commit = case["commit"]
        task = "--task=" + self.git("log", "-1", "--format=%B", commit).decode()
        with self._left_as_found():
            if (initialized := self.arena("init", "init", "--yes")) != "approved":
                return f"init: {initialized}", "not tried"
            with self._applied(self.git("diff", "--binary", f"{commit}^", commit)):
                real = self.arena("real", "verify", task)
                with self._planted(**case["bug"]):
                    return real, self.arena("planted", "verify", task)

    @contextmanager
    def _left_as_found(self) -> Iterator[None]:
        made = [self.clone / "arena.toml", self.clone / ".arena"]
        if any(path.exists() for path in made) or self.git("status", "--porcelain", "-uno"):
            sys.exit(f"{self.clone} has uncommitted changes, or Arena's files. Give a clean clone.")
        try:
            yield
        finally:
            for path in filter(Path.exists, made):
                shutil.move(path, self.records)

    @contextmanager
    def _applied(self, patch: bytes) -> Iterator[None]:
        self.git("apply", stdin=patch)
        try:
            yield
        finally:
            self.git("apply", "--reverse", stdin=patch)

    @contextmanager
    def _planted(self, file: str, line: int, old: str, new: str) -> Iterator[None]:
        path = self.clone / file
        lines = (before := path.read_bytes()).split(b"\n")
        if old.encode() not in lines[line - 1]:
            sys.exit(f"Line {line} of {path} does not hold {old!r}.")
        lines[line - 1] = lines[line - 1].replace(old.encode(), new.encode(), 1)
        path.write_bytes(b"\n".join(lines))
        try:
            yield
        finally:
            path.write_bytes(before)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", nargs="+", type=Path, metavar="PATH")
    parser.add_argument("--cases", type=Path, default=Path(__file__).with_suffix(".toml"))
    parser.add_argument("--keep", type=Path, help="keep each command's output in this new folder")
    options = parser.parse_args()
    cases = tomllib.loads(options.cases.read_text())
    clear_providers()
    outcomes = []
    with tempfile.TemporaryDirectory() as scratch:
        for clone in (path.resolve() for path in options.clones):
            (records := (options.keep or Path(scratch)).resolve() / clone.name).mkdir(parents=True)
            began = time.monotonic()
            outcomes.append(outcome := Trial(clone, records).play(cases[clone.name]))
            seconds = time.monotonic() - began
            print(f"{clone.name}: {outcome[0]}; the bug: {outcome[1]}; {seconds:.0f} s", flush=True)
    right = sum(real == "approved" and bug.startswith("refused") for real, bug in outcomes)
    missed = sum(bug == "approved" for _, bug in outcomes)
    print(f"Both right in {right} of {len(outcomes)}. The planted bug was approved in {missed}.")
    return int(bool(missed) or right < len(outcomes) - 1)


if __name__ == "__main__":
    sys.exit(main())
