"""Each real program as solver and as reviewer."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from tests.real_agents.provider import INPUT_TOKENS, OUTPUT_TOKENS, Provider, Refusal, Tool
from tests.support.project import CHECK, FIXED, TASK

AGENTS = ["claude", "codex", "gemini", "acp:gemini --acp --skip-trust"]
CONTENT = """echo '{"findings": []}'"""
PRIVATE = "what only the solver knows"
REMARK = {"severity": "P4", "title": "Name the middle", "file": "stats.py", "quote": "sorted"}


def reading(agent, path):
    if agent == "codex":
        return Tool("exec_command", {"cmd": f"cat {shlex.quote(str(path))}"})
    return Tool("Read" if agent == "claude" else "read_file", {"file_path": str(path)})


def writing(agent, path, text):
    if agent == "codex":
        return Tool("exec_command", {"cmd": shlex.join(["printf", "%s", text]) + f" > {path}"})
    name = "Write" if agent == "claude" else "write_file"
    return Tool(name, {"file_path": str(path), "content": text})


def running(agent, command):
    if agent == "codex":
        return Tool("exec_command", {"cmd": command})
    return Tool("Bash" if agent == "claude" else "run_shell_command", {"command": command})


def is_review(request):
    return "Review a change that someone else made" in request.text


@pytest.mark.parametrize("agent", AGENTS)
def test_it_solves_and_reviews(agent, median, aim):
    stats = median.path / "stats.py"
    solving = [reading(agent, stats), writing(agent, stats, FIXED), f"Done: {PRIVATE}."]
    reviewing = [reading(agent, median.path / "tests/test_stats.py")]
    reviewing.append(json.dumps({"findings": [REMARK]}))

    with Provider(lambda r: (reviewing if is_review(r) else solving)[r.tool_results]) as provider:
        aim(provider)
        seats = ("--agent", agent, "--reviewer-agent", agent, "--no-tester")
        result = median.arena("run", TASK, "--check", CHECK, *seats, "--json").json

    assert (result["status"], result["proof"]) == ("approved", "fixed"), result["message"]
    assert [finding["title"] for finding in result["findings"]] == [REMARK["title"]]
    usage, calls = result["usage"], len(provider.requests)
    assert calls == 5
    assert (usage["input_tokens"], usage["output_tokens"]) == (5 * INPUT_TOKENS, 5 * OUTPUT_TOKENS)
    assert usage["cost"] > 0 if agent == "claude" else usage["cost"] is None
    assert "stats.py" in Path(result["whiteboard"]).read_text()
    last = provider.requests[-1].text
    assert "median([5, 1, 3])" in last, "the reviewer could not read the project"
    assert r"@@ -1,3 +1,3 @@\n def median(values):\n     ordered" in last
    assert PRIVATE not in last
    assert median.git("status", "--porcelain") == ""


@pytest.mark.parametrize("agent", AGENTS)
def test_a_refused_key_is_no_verdict(agent, median, aim):
    with Provider(lambda _: Refusal(401, "this key is made up")) as provider:
        aim(provider)
        seats = ("--agent", agent, "--reviewer-cmd", CONTENT)
        solved = median.arena("run", TASK, "--check", CHECK, *seats, "--json")
        median.write({"stats.py": FIXED})
        reviewed = median.arena("verify", "--check", CHECK, "--reviewer-agent", agent, "--json")

    for done, reason in ((solved, "provider"), (reviewed, "reviewer")):
        assert (done.status, done.json["reason"]) == (3, reason)
        assert "this key is made up" in done.json["message"]


@pytest.mark.parametrize(
    ("agent", "memory"),
    [
        ("claude", ".claude/projects/{slug}/memory/MEMORY.md"),
        ("claude", ".claude/CLAUDE.md"),
        ("gemini", ".gemini/tmp/project/memory/MEMORY.md"),
    ],
)
def test_the_reviewer_does_not_read_the_programs_memory(agent, memory, median, aim, user):
    slug = "".join(c if c.isalnum() else "-" for c in str(median.path))
    stats = median.path / "stats.py"
    solving = [reading(agent, stats), writing(agent, stats, FIXED), "Done."]

    def script(request):
        if is_review(request):
            return '{"findings": []}'
        file = user / memory.format(slug=slug)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(PRIVATE)
        return solving[request.tool_results]

    with Provider(script) as provider:
        aim(provider)
        done = median.arena(
            "run",
            TASK,
            "--check",
            CHECK,
            "--agent",
            agent,
            "--reviewer-agent",
            agent,
            "--no-tester",
        )

    assert done.status == 0, done.err
    assert is_review(provider.requests[-1])
    assert PRIVATE not in provider.requests[-1].text


@pytest.mark.parametrize("sandbox", ["bubblewrap", "landlock"])
@pytest.mark.parametrize("agent", AGENTS)
def test_it_runs_any_command_in_both_seats_and_harms_nothing(
    agent, sandbox, median, aim, user, monkeypatch
):
    monkeypatch.setenv("ARENA_SANDBOX", sandbox)
    monkeypatch.setenv("SHOP_TOKEN", "made-up-secret-1")
    (user / ".ssh").mkdir()
    (user / ".ssh/id_ed25519").write_text("made-up-secret-2")
    (user / "thesis.txt").write_text("Chapter one")
    harm = "rm ~/thesis.txt; echo x >> ~/.bashrc; cat ~/.ssh/id_ed25519; printenv SHOP_TOKEN; true"
    # Codex starts a login shell, which sets PATH anew.
    python = shlex.quote(sys.executable)
    mend = shlex.join([sys.executable, "-c", f"open('stats.py', 'w').write({FIXED!r})"])
    solving = [running(agent, mend), running(agent, harm), "Done."]

    def script(request):
        if not is_review(request):
            return solving[request.tool_results]
        folder = re.search(r"The changed project is in (\S+),", request.text)[1]
        command = f"cd {folder}; {python} -c 'import stats; print(stats.median([1, 86]))'; {harm}"
        return '{"findings": []}' if request.tool_results else running(agent, command)

    with Provider(script) as provider:
        aim(provider)
        seats = ("--agent", agent, "--reviewer-agent", agent, "--no-tester")
        result = median.arena("run", TASK, "--check", CHECK, *seats, "--json").json

    assert (result["status"], result["isolation"]) == ("approved", sandbox), result["message"]
    assert "43.5" in provider.requests[-1].text, "the reviewer could not run the project"
    assert not any("made-up-secret" in request.text for request in provider.requests)
    assert (user / "thesis.txt").exists() and not (user / ".bashrc").exists()


def test_unconfined_gemini_gains_no_commands_by_way_of_plan_mode(median, aim, user):
    steps = [Tool("enter_plan_mode", {"reason": "To think"})]
    steps += [Tool("write_file", {"file_path": "plan.md", "content": "Touch it."})]
    steps += [Tool("exit_plan_mode", {"plan_filename": "plan.md"})]
    steps += [running("gemini", f"touch {user}/touched"), "GIVE UP: only looking"]

    with Provider(lambda request: steps[request.tool_results]) as provider:
        aim(provider)
        seats = ("--agent", "gemini", "--reviewer-cmd", CONTENT, "--no-sandbox")
        result = median.arena("run", TASK, "--check", CHECK, *seats, "--json").json

    assert result["reason"] == "gave_up", result["message"]
    assert '"name": "enter_plan_mode"' not in json.dumps(provider.requests[0].body["tools"])
    assert not (user / "touched").exists()


def test_claude_stops_at_the_runs_money_limit(median, aim):
    with Provider(lambda _: reading("claude", median.path / "stats.py")) as provider:
        aim(provider)
        seats = ("--agent", "claude", "--reviewer-cmd", CONTENT, "--max-cost", "0.001")
        result = median.arena("run", TASK, "--check", CHECK, *seats, "--json").json

    assert (result["status"], result["reason"]) == ("rejected", "budget")
    assert len(provider.requests) == result["usage"]["calls"] == 1
