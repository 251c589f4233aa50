"""How many real commits that add tests, and keep the old ones, does the gate approve?

    python benchmarks/real_commits.py PATH[=CHECK]... [--each N]

Each PATH is a clone of a public project; without a CHECK, Arena finds one. A commit is chosen by
its diff alone, newest first: it changes source, adds a test or an assertion, and removes neither.
One whose own tests do not pass on this machine is passed over, since it has nothing to approve.
"""

import argparse
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from shares import share

from arena.checks.discover import discover
from arena.checks.gate.gate import Gate
from arena.core.errors import SetupError
from arena.core.evidence import Examination
from arena.core.task import Task
from arena.settings import Home, Settings
from arena.workspace.project import Project
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace

CODE = re.compile(r"\.(py|[cm]?js|ts|go|rs)$")
TEST_FILE = re.compile(r"(^|/)tests?[/_.]|[_.]test\.")
TESTING = re.compile(r"def test|func Test|#\[test\]|\b(it|test)\(|assert|expect\(|t\.(Error|Fatal)")
IMPORT = re.compile(r"\s*(import|from|use) |.*\brequire\(|\s*(#|//|$)")
MOST_FAILURES_IN_A_ROW = 4


def git(folder: Path, *words: str) -> str:
    done = subprocess.run(["git", *words], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def adds_tests_and_keeps_the_old(diff: str) -> bool:
    """Any line of a test file may be part of a test, so only imports and comments may go."""
    has_source = has_test = False
    for section in re.split(r"(?m)^diff --git ", diff)[1:]:
        head, *lines = section.split("\n")
        path = head.rpartition(" b/")[2]
        added = [line[1:] for line in lines if re.match(r"\+(?!\+\+ )", line)]
        removed = [line[1:] for line in lines if re.match(r"-(?!-- )", line)]
        is_test = bool(TEST_FILE.search(path))
        if is_test and not all(map(IMPORT.match, removed)):
            return False
        if path.endswith(".rs") and any(map(TESTING.search, removed)):
            return False
        has_source |= bool(CODE.search(path)) and not is_test
        has_test |= (is_test or path.endswith(".rs")) and any(map(TESTING.search, added))
    return has_source and has_test


def chosen(clone: Path) -> Iterator[str]:
    for commit in git(clone, "rev-list", "--min-parents=1", "--max-parents=1", "HEAD").split():
        if adds_tests_and_keeps_the_old(git(clone, "show", "--format=", "-U0", commit)):
            yield commit


def examine(clone: Path, commit: str, check: str) -> Examination | None:
    store = Store(Project.find(clone))
    base, tree = git(clone, "rev-parse", f"{commit}^^{{tree}}", f"{commit}^{{tree}}").split()
    gate = Gate(
        Workspace(store, base, Settings(check_timeout=180), Home.find()),
        task=Task.of(git(clone, "show", "-s", "--format=%B", commit)),
        base=base,
        checks=[check] if check else discover(store, base),
        folder=store.project.run_folder(commit),
    )
    try:
        found = gate.examine(tree, gate.baseline(), label="commit")
    except SetupError:
        return None
    return found if found.checks and all(run.exit_code == 0 for run in found.checks) else None


def play(source: str, check: str, most: int, folder: Path) -> list[bool]:
    clone = folder / "clone"
    git(folder, "clone", "-q", "--no-checkout", str(Path(source).resolve()), str(clone))
    outcomes: list[bool] = []
    failures = 0
    for commit in chosen(clone):
        found = examine(clone, commit, check)
        failures = 0 if found else failures + 1
        if found is None:
            print(f"  {commit[:10]} passed over: its tests do not pass here", flush=True)
        else:
            outcomes.append(found.passed)
            verdict = f"approved, {found.proof}" if found.passed else "REJECTED"
            print(
                f"  {commit[:10]} {verdict}", *(f"[{f.title}]" for f in found.findings), flush=True
            )
        if len(outcomes) == most or failures == MOST_FAILURES_IN_A_ROW:
            break
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", metavar="PATH[=CHECK]")
    parser.add_argument("--each", type=int, default=6, help="commits from each project")
    options = parser.parse_args()
    outcomes: list[bool] = []
    for project in options.projects:
        source, _, check = project.partition("=")
        print(source)
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ARENA_HOME"] = str(Path(folder, "home"))
            outcomes += play(source, check, options.each, Path(folder))
    share("real commits approved", outcomes)
    return 0 if len(outcomes) >= 30 and sum(outcomes) >= 0.95 * len(outcomes) else 1


if __name__ == "__main__":
    raise SystemExit(main())
