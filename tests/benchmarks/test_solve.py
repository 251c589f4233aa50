"""The measure itself: what it counts as right, and that it resumes."""

import gzip
import json
import subprocess
import sys
from pathlib import Path

from benchmarks.intervals import share
from benchmarks.solve import results, tasks
from tests.support.cast import seat
from tests.support.scripted import Scripted, call, text_of

RIGHT = "def size(n):\n    return abs(n)\n"
# It passes the check, and fails the hidden test.
PLAUSIBLE = "def size(n):\n    return n\n"
BLIND = "python -c 'from solution import size; assert size(-2) == 2'"
REQUIRED = {"text": "No sign", "quote": "must pass these tests", "command": BLIND}
ANSWERS = {"reviewer": {"findings": []}, "tester": {"requirements": [REQUIRED]}}
ROW = {
    "task_id": 1,
    "prompt": "Write a function that gives a number's distance from zero.",
    "code": RIGHT,
    "test_imports": [],
    "test_list": ["assert size(7) == 7"],
    "test": "assert size(-7) == 7",
}


def model(body):
    said = text_of(body)
    if seat(body) in ANSWERS:
        return ANSWERS[seat(body)]
    if body.get("tools"):
        is_done = body["messages"][-1]["role"] == "tool"
        return "Done." if is_done else call("write", path="solution.py", content=RIGHT)
    return f"```python\n{PLAUSIBLE if 'Review your code' in said else RIGHT}```"


def test_it_counts_right_turned_wrong_and_resumes_after_a_kill(tmp_path):
    (tmp_path / tasks.FILE).write_bytes(gzip.compress(json.dumps(ROW).encode()))
    saved = tmp_path / "saved.jsonl"
    with Scripted(model) as server:
        command = [sys.executable, "-m", "benchmarks.solve", tmp_path, *server.model_flags]
        command += ["--results", saved, "--methods", "self-review"]
        options = {"cwd": Path(__file__).parents[2], "capture_output": True, "text": True}
        subprocess.run(command, check=True, **options)
        saved.write_text(saved.read_text() + '{"task": "Mbpp/1", "meth')
        done = subprocess.run([*command, "arena"], **options)
    assert sum("Reply with the code only" in request.text for request in server.requests) == 2
    rows = {row.method: row for row in results.read(saved).values()}
    assert (rows["self-review"].passes, rows["self-review"].right) == ([True] * 2, [True, False])
    assert rows["arena"].claimed and rows["arena"].right[-1]
    turned = next(line for line in done.stdout.split("\n") if line.startswith("right turned"))
    assert [word for word in turned.split() if "/" in word] == ["0/1", "1/1", "0/1"]
    assert "MISSED at least 1.5 times one call: 1.00" in done.stdout
    assert done.returncode == 1


def test_code_that_leaves_early_or_takes_too_much_is_not_right():
    assert tasks.succeeds(RIGHT, ROW["test"])
    assert not tasks.succeeds("import os\nos._exit(0)\n", ROW["test"])
    assert not tasks.succeeds(f"{RIGHT}\nimport mmap\nmmap.mmap(-1, 2**33)\n", ROW["test"])


def test_an_interval_is_wilsons():
    assert share([True] * 23 + [False] * 37) == "23/60 (27-51%)"
    assert share([False] * 40) == "0/40 (0-9%)"
