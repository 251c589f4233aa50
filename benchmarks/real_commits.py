"""How does `arena verify` judge real commits that edit a test file?

    python -m benchmarks.real_commits PATH=CHECK... [--each N] [--questions FILE]

Each PATH is a clone of a public project. Its commits are taken newest first: every one, merges
apart, that edits or removes a test file. The commit's message is the task. A commit whose own tests
fail on this machine is passed over and counted, since it has nothing to approve.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from arena.languages import paths
from benchmarks.gate import git
from tests.conftest import clear_providers

MOST_FAILURES_IN_A_ROW = 6
PASSED_OVER = "passed over"


def chosen(clone: Path) -> Iterator[str]:
    log = git(clone, "log", "--no-merges", "--diff-filter=MDR", "--name-only", "--format=%x00%H")
    for entry in log.split("\0")[1:]:
        commit, *files = entry.split("\n")
        if any(paths.is_test(file) and paths.is_code(file) for file in files):
            yield commit


def verify(clone: Path, commit: str, check: str) -> tuple[str, list[str]]:
    """Leave the commit's change uncommitted on its parent, and give the outcome and its grounds."""
    git(clone, "checkout", "-qf", "--detach", commit)
    git(clone, "clean", "-qfdx")
    git(clone, "reset", "-q", "--soft", f"{commit}^")
    task = git(clone, "show", "-s", "--format=%B", commit)
    words = [sys.executable, "-P", "-m", "arena", "verify", f"--task={task}", "--check", check]
    done = subprocess.run([*words, "--json"], cwd=clone, capture_output=True, text=True)
    result = json.loads(done.stdout or "{}")
    titles = [finding["title"] for finding in result.get("findings", ())]
    if done.returncode == 0:
        return "approved", titles
    if result.get("reason") == "needs_user":
        return "question", titles
    if subprocess.run(["sh", "-c", check], cwd=clone, capture_output=True).returncode:
        return PASSED_OVER, []
    return result.get("reason") or "no verdict", titles or [done.stderr[-300:]]


def play(source: Path, check: str, most: int, folder: Path) -> Iterator[tuple[str, str]]:
    git(folder, "clone", "-q", "--no-checkout", str(source), "clone")
    failures = 0
    for commit in list(chosen(folder / "clone")):
        outcome, grounds = verify(folder / "clone", commit, check)
        print(f"  {commit[:10]} {outcome}", *(f"[{title}]" for title in grounds[:4]), flush=True)
        yield commit, outcome
        failures = failures + 1 if outcome == PASSED_OVER else 0
        most -= outcome != PASSED_OVER
        if not most or failures == MOST_FAILURES_IN_A_ROW:
            return


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("projects", nargs="+", metavar="PATH=CHECK")
    parser.add_argument("--each", type=int, default=16, help="commits from each project")
    parser.add_argument("--questions", type=Path, help="list the commits that were questions here")
    options = parser.parse_args()
    clear_providers()
    outcomes, questions = Counter(), []
    for project in options.projects:
        path, _, check = project.partition("=")
        print(source := Path(path).resolve())
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ARENA_HOME"] = str(Path(folder, "home"))
            for commit, outcome in play(source, check, options.each, Path(folder)):
                outcomes[outcome] += 1
                row = {"clone": str(source), "commit": commit, "check": check}
                questions += [row | {"PATH": os.environ["PATH"]}] if outcome == "question" else []
    if options.questions:
        options.questions.write_text("".join(json.dumps(row) + "\n" for row in questions))
    print(dict(outcomes))
    judged, approved = outcomes.total() - outcomes[PASSED_OVER], outcomes["approved"]
    is_fair = approved + outcomes["question"] >= 0.98 * judged and approved >= 0.8 * judged
    return 0 if judged >= 60 and is_fair else 1


if __name__ == "__main__":
    raise SystemExit(main())
