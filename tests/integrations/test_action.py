"""action.yml under actionlint, and its script against a local stand-in for GitHub's remote."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from arena.cli.action import annotations
from arena.core.errors import ArenaError
from arena.core.finding import Finding
from arena.core.result import Result
from arena.core.task import Task
from arena.core.text import printable
from arena.integrations.pull_request import merge_base
from arena.workspace.project import Project
from tests.integrations.sign import CHEATED, CHECK, MENDED, TASK, UNTESTED
from tests.support.project import Repo

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())


def test_actionlint_accepts_the_action_its_steps_and_the_documented_workflow(repo):
    documented = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/integrations.md").read_text(), re.S)
    # It reads only an action's metadata, so the steps are also put to it as a workflow.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    outputs = {name: output["value"] for name, output in ACTION["outputs"].items()}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"], "outputs": outputs}
    steps = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"steps": job}}
    shutil.copy(ROOT / "action.yml", repo.path)
    repo.write({".github/workflows/steps.yml": yaml.safe_dump(steps)})
    repo.write({".github/workflows/use.yml": re.sub(r"OWNER/arena@\S+", "./", documented[1])})

    done = subprocess.run(["actionlint"], cwd=repo.path, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    assert "uses: ./" in repo.read(".github/workflows/use.yml")
    assert not any("${{" in step.get("run", "") for step in ACTION["runs"]["steps"])


def pull_request(origin, change):
    """A branch, a target that has moved on since the event, and GitHub's trial merge."""
    base = origin.git("rev-parse", "HEAD")
    origin.git("switch", "-qc", "change")
    head = origin.commit(change)
    origin.git("switch", "-q", "main")
    origin.commit({"tests/check.sh": "grep -qi open sign.txt\n"})
    origin.git("switch", "-qc", "merge")
    origin.git("merge", "-q", "-X", "theirs", "change")
    return {"pull_request": {"base": {"sha": base}, "head": {"sha": head}}}


def check_out(origin, path, ref):
    """As actions/checkout does: one commit, detached."""
    clone = Repo(path)
    clone.git("remote", "add", "origin", origin.path.as_uri())
    clone.git("fetch", "-q", "--depth=1", "origin", origin.git("rev-parse", ref))
    clone.git("checkout", "-q", "FETCH_HEAD")
    return clone


def act(origin, tmp_path, change, **inputs):
    event = pull_request(origin, change)
    event["pull_request"]["title"] = TASK
    (tmp_path / "event").write_text(json.dumps(event))
    (tmp_path / "arena").symlink_to(sys.prefix)
    check_out(origin, tmp_path / "clone", "merge")
    return verify_step(tmp_path, **inputs)


def verify_step(tmp_path, **inputs):
    step = next(step for step in ACTION["runs"]["steps"] if step["id"] == "verify")
    values = {name: inputs.get(name, one["default"]) for name, one in ACTION["inputs"].items()}
    env = {
        k: values[re.fullmatch(r"\${{ inputs\.([\w-]+) }}", v)[1]] for k, v in step["env"].items()
    }
    files = {"EVENT_PATH": "event", "STEP_SUMMARY": "summary", "OUTPUT": "output"}
    env |= {f"GITHUB_{name}": str(tmp_path / file) for name, file in files.items()}
    done = subprocess.run(
        ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
        cwd=tmp_path / "clone",
        env={**os.environ, **env, "RUNNER_TEMP": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    outputs = dict(line.split("=", 1) for line in (tmp_path / "output").read_text().splitlines())
    return done, (tmp_path / "summary").read_text(), outputs


def test_a_good_pull_request_passes(sign, tmp_path):
    checks = f"{CHECK}\r\n\ntest -s sign.txt\n"
    done, summary, outputs = act(sign, tmp_path, MENDED, check=checks, task="-$(exit 1)")
    assert done.returncode == 0, done.stdout
    assert set(outputs) == set(ACTION["outputs"])
    assert (outputs["status"], outputs["proof"]) == ("approved", "fixed")
    assert "test -s sign.txt" in Path(outputs["receipt"]).read_text()
    assert (
        summary.startswith("## Arena: approved") and sign.git("rev-parse", "main")[:12] in summary
    )
    assert "::error" not in done.stdout


def test_tampering_fails_and_is_annotated_after_the_progress(sign, tmp_path):
    done, summary, outputs = act(sign, tmp_path, CHEATED, args=f"--check '{CHECK}'")
    assert (done.returncode, outputs["reason"], done.stderr) == (1, "tampering", "")
    token = re.match(r"::stop-commands::(\w+)\n", done.stdout)[1]
    after = done.stdout.partition(f"\n::{token}::\n")[2].splitlines()
    assert all(line.startswith("::error ") for line in after)
    assert any("file=tests/check.sh" in line for line in after)
    assert "`tests/check.sh" in summary


def test_a_question_shows_the_requirements_and_the_input_that_answers_it(sign, tmp_path):
    inputs = {"check": CHECK, "tester-cmd": UNTESTED}
    done, summary, outputs = act(sign, tmp_path, MENDED, **inputs)
    assert (done.returncode, outputs["reason"]) == (1, "needs_user"), done.stdout
    assert summary.startswith("## Arena: needs you (`needs_user`)\n\n### Requirements")
    assert "<td>It says | open</td>" in MarkdownIt().enable("table").render(summary)
    offered = yaml.safe_load(re.search(r"```yaml\n(.*?)```", summary, re.S)[1])["with"]
    assert verify_step(tmp_path, **inputs, **offered)[2]["status"] == "approved"


def test_a_checkout_of_the_target_is_named_as_the_mistake(sign, tmp_path):
    event = pull_request(sign, MENDED)
    event["pull_request"]["base"]["sha"] = sign.git("rev-parse", "main")
    project = Project.find(check_out(sign, tmp_path / "clone", "main").path)
    with pytest.raises(ArenaError, match="is not checked out"):
        merge_base(project, event)


def test_annotations_stop_at_what_github_shows_and_keep_the_gravest():
    found = [Finding(id=f"F{n}", severity="P1", title="x", standing="confirmed") for n in range(30)]
    found.append(Finding(id="worst", severity="P0", title="x", standing="confirmed"))
    result = Result(run="r", status="rejected", reason="findings", findings=tuple(found))
    lines = annotations.annotations(result)
    assert len(lines) == 10 and "worst" in lines[1]


def test_a_bad_input_is_one_annotation(sign, tmp_path):
    done, summary, outputs = act(sign, tmp_path, MENDED, args="--chekc x")
    assert (done.returncode, outputs) == (2, {"status": "error"})
    assert done.stdout.count("::error") == 1 and "--chekc" in summary


def test_the_base_is_where_the_change_left_its_target(sign, tmp_path):
    event = pull_request(sign, MENDED)
    fork, tip = event["pull_request"]["base"]["sha"], sign.git("rev-parse", "main")
    project = Project.find(check_out(sign, tmp_path / "clone", "change").path)
    for event in (
        {"pull_request": {"base": {"sha": tip}}},
        {"merge_group": {"base_sha": tip}},
        {"before": fork},
        {"before": "0" * 40, "repository": {"default_branch": "main"}},
    ):
        assert merge_base(project, event) == fork
    assert merge_base(project, {}, "origin/main") == fork
    for named in ("", "--upload-pack=x", "no-such-branch"):
        with pytest.raises(ArenaError, match="input `base`"):
            merge_base(project, {}, named)


_pieces = ["\n", "\r", "::", ",", "%0A", "%", "`", "```", "<img src=x>", "[a](b)", "# ", "|", "a"]
hostile = st.lists(st.sampled_from(_pieces), min_size=1, max_size=8).map("".join)


@given(hostile, hostile)
def test_a_finding_stays_text_in_annotations_and_in_the_summary(title, file):
    finding = Finding(id="F1", severity="P1", title=title, file=f"a{file}", line=3, quote=title)
    fields = {"message": title, "findings": (finding,), "notes": (title,)}
    result = Result(run="r", status="rejected", reason="findings", **fields)

    _, line = annotations.annotations(result)
    head, message = re.fullmatch(r"::warning ([^:\r\n]*)::([^\r\n]*)", line).groups()
    properties = dict(part.split("=", 1) for part in head.split(","))
    assert (unquote(properties["file"]), properties["line"]) == (printable(f"a{file}"), "3")
    assert unquote(message).startswith(printable(title))

    page = (
        MarkdownIt("commonmark").enable("table").render(annotations.summary(result, Task(""), "b"))
    )
    assert set(re.findall(r"<(\w+)", page)) <= {"h2", "h3", "p", "code", "pre", "ul", "li"}
    assert (page.count("<h2"), page.count("<h3")) == (1, 2)
