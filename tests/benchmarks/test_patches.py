"""The measure of real patches: what each judge is shown, what is counted, and that it resumes."""

import json
import subprocess
import sys
from pathlib import Path

from tests.support.cast import FIX, QUICK, UPHELD, project, seat
from tests.support.project import BUGGY, FIXED, TASK, Repo
from tests.support.scripted import Scripted, text_of

FAULT = {"severity": "P1", "title": "It sorts its input", "quote": "# in place"}
ROW = {"text": "It imports", "quote": None, "command": "python -c 'import stats'"}


def model(body):
    said = text_of(body)
    if "before it is merged" in said:
        return {"verdict": "merge" if "in place" in said else "block", "reason": "A hunch."}
    findings = {"findings": [FAULT] * ("in place" in said)}
    return {"reviewer": findings, "referee": UPHELD, "tester": {"requirements": [ROW]}}[seat(body)]


def test_each_judge_is_counted_and_a_second_run_pays_for_nothing(tmp_path):
    clone, rows = project(Repo(tmp_path / "a+b/repo")), []
    for kind, change in (("right", FIX), ("wrong", {"stats.py": f"{FIXED}# in place\n"})):
        row = {"id": kind, "kind": kind, "settled": True, "project": "a/b", "check": QUICK}
        rows.append(row | {"commit": clone.commit(change, TASK)})
        clone.commit({"stats.py": BUGGY})
    (tmp_path / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with Scripted(model) as server:
        command = [sys.executable, "-m", "benchmarks.patches", tmp_path / "cases.jsonl", tmp_path]
        command += [*server.model_flags, "--results", tmp_path / "saved", "--seats-apart"]
        command += ["--groups", "right", "wrong"]
        options = {"cwd": Path(__file__).parents[2], "text": True}
        first, paid = subprocess.check_output(command, **options), len(server.requests)
        second = subprocess.check_output([*command, "--fair", "right:review"], **options)
    assert len(server.requests) == paid == 7
    assert len({request.body["model"] for request in server.requests}) == 4
    caught = [line.split()[2] for line in first.splitlines() if "wrong, caught" in line]
    assert caught == ["0/1", "0/1", "0/1", "1/1"]
    assert "unfair: right:review" in first and "Counted as unfair" not in second
