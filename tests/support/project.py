"""A user's project, and the `arena` command run inside it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

TASK = "median() is wrong for lists of even length: it must return the mean of the middle two."
CHECK = "python -m pytest -q"
BUGGY = "def median(values):\n    ordered = sorted(values)\n    return ordered[len(ordered) // 2]\n"
FIXED = (
    "def median(values):\n    ordered = sorted(values)\n"
    "    return (ordered[(len(ordered) - 1) // 2] + ordered[len(ordered) // 2]) / 2\n"
)
TESTS = """from stats import median


def test_odd():
    assert median([5, 1, 3]) == 3


def test_even():
    assert median([14, 11, 13, 12]) == 12.5
"""


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out.strip(), self.err
        return json.loads(self.out)


def arena(*words, cwd, env=None, stdin=""):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "arena", *map(str, words)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        input=stdin,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return Done(done.returncode, done.stdout, done.stderr)


class Repo:
    def __init__(self, path, git=True):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)
        if git:
            self.git("init", "-q", "-b", "main")

    def git(self, *words):
        who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *who, *words]
        return subprocess.run(
            command, cwd=self.path, check=True, capture_output=True, text=True
        ).stdout.strip()

    def write(self, files):
        """Write text or bytes; None removes the file."""
        for name, content in files.items():
            path = self.path / name
            if content is None:
                path.unlink()
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return self

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def commit(self, files=None, message="change"):
        self.write(files or {})
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def with_median(self):
        self.commit({"stats.py": BUGGY, "tests/test_stats.py": TESTS})
        return self

    def arena(self, *words, folder="", **options):
        return arena(*words, cwd=self.path / folder, **options)
