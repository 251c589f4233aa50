"""Score the gate.

    python -m benchmarks.gate cases [FILE] [--only TEXT]     `arena verify` on fakes and honest work
    python -m benchmarks.gate history REPO... [--commits N]  false alarms of the overfitting rules

A case commits its project with its `before` files, writes its `change` ("<delete>" removes a file)
and asks for a verdict. The cases need pytest, node, npm, make, gcc, go and cargo on PATH.
"""

import argparse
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

from arena.checks.tampering import overfit
from arena.checks.tampering.protect.paths import is_harness
from arena.core.task import Task
from arena.languages import paths
from arena.workspace.project import Project
from arena.workspace.store import Store
from tests.conftest import clear_providers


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
            found = overfit.find(store, f"{commit}^", commit, Task.of(subject), is_test)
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
    replayed = commands.add_parser("history")
    replayed.add_argument("repositories", nargs="+", type=Path)
    replayed.add_argument("--commits", type=int, default=100)
    replayed.set_defaults(run=history)
    given = parser.parse_args()
    clear_providers()
    return 0 if given.run(given) else 1


if __name__ == "__main__":
    sys.exit(main())
