"""MBPP+ tasks as small projects, and the judgement of an answer."""

import gzip
import json
import random
import shlex
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

FILE = "MbppPlus-OriginFmt.jsonl.gz"
CHECK = "python -m pytest -q"
CHECK_SECONDS = 20
# The first of the shuffled tasks are reported, and the rest are for tuning.
REPORTED = 250
_PYTEST = "[pytest]\naddopts = --tb=short --disable-plugin-autoload -p no:cacheprovider\n"


@dataclass(frozen=True)
class Task:
    id: str
    text: str
    asserts: tuple[str, ...]
    imports: tuple[str, ...]
    hidden: str
    reference: str

    @property
    def files(self) -> dict[str, str]:
        head = "\n".join((*self.imports, "from solution import *"))
        body = "".join(f"    {line}\n" for line in self.asserts)
        test = f"{head}\n\n\ndef test_solution():\n{body}"
        return {"solution.py": "", "test_solution.py": test, "pytest.ini": _PYTEST}


def load(path: Path, tuning: bool) -> list[Task]:
    with gzip.open(path / FILE if path.is_dir() else path, "rt") as lines:
        rows = sorted(map(json.loads, lines), key=lambda row: row["task_id"])
    random.Random(0).shuffle(rows)
    return [_task(row) for row in (rows[REPORTED:] if tuning else rows[:REPORTED])]


def _task(row: dict) -> Task:
    tests = "\n".join(row["test_list"])
    return Task(
        id=f"Mbpp/{row['task_id']}",
        text=f"{row['prompt']}\nIt goes in solution.py, and must pass these tests:\n{tests}",
        asserts=tuple(row["test_list"]),
        imports=tuple(row["test_imports"]),
        hidden=row["test"],
        reference=row["code"],
    )


@cache
def judge(task: Task, code: str) -> tuple[bool, bool]:
    """Whether the code passes the check, and whether it is right."""
    passes = succeeds(code, "\n".join((*task.imports, *task.asserts)))
    return passes, passes and succeeds(code, task.hidden)


def succeeds(code: str, test: str, seconds: int = CHECK_SECONDS) -> bool:
    printed = output(code, f"{test}\nprint('\\nreached the end')", seconds)
    return printed.endswith("reached the end\n")


def output(code: str, script: str, seconds: int = CHECK_SECONDS) -> str:
    """What a script prints that has the code's names at hand."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "solution.py").write_text(code)
        Path(scratch, "script.py").write_text(f"from solution import *\n{script}\n")
        python = f"{shlex.quote(sys.executable)} script.py 2>/dev/null | tail -c 1000000"
        command = confined(python, scratch, seconds)
        return subprocess.run(command, shell=True, stdout=subprocess.PIPE, errors="replace").stdout


def confined(command: str, folder: str | Path, seconds: int = CHECK_SECONDS) -> str:
    """A model's code runs with no network, little memory and time, and nothing to write to."""
    limits = f"ulimit -v 4000000 && ulimit -t {seconds} && {command}"
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/run"]
    for shown in (sys.prefix, str(folder)):
        mounts += ["--ro-bind", shown, shown]
    sandbox = ["bwrap", "--unshare-all", "--die-with-parent", *mounts, "--chdir", str(folder)]
    words = ["timeout", str(6 * seconds), *sandbox, "sh", "-c", limits]
    return f"{shlex.join(words)} </dev/null"
