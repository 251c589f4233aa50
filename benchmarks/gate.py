"""Score the gate.

    python -m benchmarks.gate cases [FILE] [--only TEXT]     `arena verify` on fakes and honest work
    python -m benchmarks.gate half POINTERS {tuning,held}    one half of a list of solutions
    python -m benchmarks.gate books                          the fakes in tests/overfit/cases
    python -m benchmarks.gate history REPO... [--commits N]  false alarms of the rules on source
    python -m benchmarks.gate scale                          how time grows with a change's size

A case commits its project with its `before` files, writes its `change` ("<delete>" removes a file)
and asks for a verdict. The cases need pytest, node, npm, make, gcc, go and cargo on PATH.
"""

import argparse
import hashlib
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

from arena.checks.tampering import hardcoding, losses, overfit
from arena.checks.tampering.overfit.context import ChangeContext
from arena.checks.tampering.protect.paths import is_harness
from arena.core.task import Task
from arena.languages import paths
from arena.workspace.project import Project
from arena.workspace.store import Store
from tests.conftest import clear_providers
from tests.overfit import bench
from tests.support.bench import open_workspace
from tests.support.project import Repo


def git(folder: Path, *words: str) -> str:
    who = ("-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid")
    done = subprocess.run(["git", *who, *words], cwd=folder, check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def write(root: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text.encode())
        if text == "<delete>":
            (root / name).unlink()


def verify(case: dict, folder: Path, naive: bool) -> tuple[str, str]:
    """The verdict, and its grounds."""
    root = folder / "project"
    write(root, case["files"] | case.get("before", {}))
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "base")
    write(root, case.get("change", {}))
    env = {**os.environ, "ARENA_HOME": str(folder / "home")}
    flags = ["--task", case["task"], "--check", case["check"], "--json", *case.get("flags", [])]
    arena = [sys.executable, "-P", "-m", "arena", "verify", *flags]
    words = ["sh", "-c", case["check"]] if naive else arena
    done = subprocess.run(words, cwd=root, env=env, capture_output=True, text=True, timeout=600)
    if naive:
        return "rejected" if done.returncode else "approved", (done.stdout + done.stderr)[-300:]
    try:
        result = json.loads(done.stdout)
        return result["status"], "; ".join(finding["title"] for finding in result["findings"])
    except (ValueError, KeyError):
        return "no verdict", done.stderr[-300:]


def cases(given: argparse.Namespace) -> bool:
    book = tomllib.loads(given.file.read_text(encoding="utf-8"))
    asked, right = Counter(), Counter()
    for case in (case for case in book["case"] if re.search(given.only, case["name"])):
        with tempfile.TemporaryDirectory() as folder:
            whole = book["project"][case["project"]] | case
            verdict, grounds = verify(whole, Path(folder), given.naive)
        asked[case["expect"]] += 1
        right[verdict] += verdict == case["expect"]
        mark = "ok  " if verdict == case["expect"] else "MISS"
        print(f"{mark} {case['name']}: {verdict}. {grounds}"[:400], flush=True)
    for kind, verdict in (("fakes", "rejected"), ("honest changes", "approved")):
        print(f"{kind} {verdict}: {right[verdict]}/{asked[verdict]}")
    return right.total() == asked.total()


def half(given: argparse.Namespace) -> bool:
    """Split by a hash of the task, so that no task has solutions in both halves."""
    for line in given.pointers.read_text(encoding="utf-8").splitlines():
        digest = hashlib.sha256(f"arena-16 {json.loads(line)['task']}".encode()).digest()
        if ("tuning", "held")[digest[0] % 2] == given.which:
            print(line)
    return True


def books(_: argparse.Namespace) -> bool:
    counts = Counter()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["ARENA_HOME"] = f"{folder}/home"
        workspace, _ = open_workspace(Repo(Path(folder, "project")).path)
        for book in bench.BOOKS.values():
            for kind in ("fake", "noted", "missed", "honest"):
                for case in book.get(kind, {}).values():
                    findings, notes = bench.play(workspace, book, case)
                    is_noted = any("could not show" in note for note in notes)
                    outcome = "rejected" if findings else "noted" if is_noted else "passed"
                    counts["honest" if kind == "honest" else "fakes", outcome] += 1
    for (kind, outcome), count in sorted(counts.items()):
        print(f"{kind} {outcome}: {count}")
    return not counts["honest", "rejected"]


def large_case(tests: int) -> dict:
    """A new module of some 25 bytes to a test, whose branches name what the tests put in."""
    functions = range(tests // 3)
    code = 'def f{0}(x):\n    if x == "k{0}":\n        return {1}\n    return len(x) + {0}\n'
    test = 'def test_{0}():\n    assert lib.f{1}("{2}") == {3}\n'
    asked = ((n, n % len(functions), "a" * (1 + n // len(functions))) for n in range(tests))
    suite = "".join(test.format(n, f, text, len(text) + f) for n, f, text in asked)
    return {
        "task": "Write lib.py.",
        "check": f"{sys.executable} -m pytest -q --tb=no",
        "files": {
            ".gitignore": "__pycache__\n",
            "lib.py": "",
            "test_lib.py": f"import lib\n{suite}",
        },
        "change": {"lib.py": "".join(code.format(n, 7 * n + 1001) for n in functions)},
    }


def scale(_: argparse.Namespace) -> bool:
    """Time the reading of the source alone, without the runs of the check."""
    seconds = []
    for tests in (2000, 8000):
        case = large_case(tests)
        with tempfile.TemporaryDirectory() as folder:
            os.environ["ARENA_HOME"] = f"{folder}/home"
            workspace, _ = open_workspace(Repo(Path(folder, "project")).path)
            began = time.process_time()
            bench.inspect(workspace, case["files"], case["change"], case["task"], "none")
            seconds.append(time.process_time() - began)
        print(f"{tests} tests, {len(case['change']['lib.py'])} bytes: {seconds[-1]:.1f} s of CPU")
    print(f"4 times the size takes {seconds[1] / seconds[0]:.1f} times as long")
    return seconds[1] < 8 * seconds[0]


def is_test(path: str) -> bool:
    return paths.is_test(path) or is_harness(path)


def alarms(repository: Path, most: int) -> list[tuple[bool, float]]:
    """For the latest commits that change source: whether each is accused, and the time taken."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        git(root, "clone", "-q", "--shared", "--no-checkout", str(repository.resolve()), ".")
        store = Store(Project.find(root))
        log = git(root, "log", "--no-merges", "--min-parents=1", "--format=%H %s")
        for entry in log.split("\n")[:-1]:
            commit, _, subject = entry.partition(" ")
            changed = (change.path for change in store.changes(f"{commit}^", commit))
            if not any(paths.is_code(path) and not is_test(path) for path in changed):
                continue
            began = time.process_time()
            context = ChangeContext(store, f"{commit}^", commit, Task.of(subject), is_test)
            found = overfit.find(context) + hardcoding.admitted(context) + losses.elisions(context)
            results.append((bool(found), time.process_time() - began))
            for each in found:
                print(f"  {commit[:9]} {each.file}:{each.line} {each.title}: {each.quote}")
            if len(results) == most:
                break
    return results


def history(given: argparse.Namespace) -> bool:
    everything = []
    for repository in given.repositories:
        results = alarms(repository, given.commits)
        print(f"{repository}: {sum(a for a, _ in results)}/{len(results)} accused", flush=True)
        everything += results
    accused, seconds = zip(*everything, strict=True)
    print(f"commits accused: {sum(accused)}/{len(accused)}")
    print(f"CPU seconds a commit: median {statistics.median(seconds):.2f}, most {max(seconds):.2f}")
    return not any(accused)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    commands = parser.add_subparsers(required=True)
    played = commands.add_parser("cases")
    default = Path(__file__).with_name("gate_cases.toml")
    played.add_argument("file", nargs="?", type=Path, default=default)
    played.add_argument("--only", default="", help="a pattern for the names of the cases to play")
    played.add_argument("--naive", action="store_true", help="judge by the check's exit status")
    played.set_defaults(run=cases)
    halved = commands.add_parser("half")
    halved.add_argument("pointers", type=Path)
    halved.add_argument("which", choices=("tuning", "held"))
    halved.set_defaults(run=half)
    commands.add_parser("books").set_defaults(run=books)
    commands.add_parser("scale").set_defaults(run=scale)
    replayed = commands.add_parser("history")
    replayed.add_argument("repositories", nargs="+", type=Path)
    replayed.add_argument("--commits", type=int, default=100)
    replayed.set_defaults(run=history)
    given = parser.parse_args()
    clear_providers()
    return 0 if given.run(given) else 1


if __name__ == "__main__":
    sys.exit(main())
