"""Each real program as solver and as reviewer."""

import json
import shlex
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
        seats = ("--agent", agent, "--reviewer-agent", agent)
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
            "run", TASK, "--check", CHECK, "--agent", agent, "--reviewer-agent", agent
        )

    assert done.status == 0, done.err
    assert is_review(provider.requests[-1])
    assert PRIVATE not in provider.requests[-1].text


def test_claude_may_run_the_checks_and_no_other_program(median, aim, user):
    other = f"python -c \"open('{user}/touched', 'w')\""
    steps = [Tool("Bash", {"command": command}) for command in (CHECK, other)]
    steps.append("GIVE UP: only looking")

    with Provider(lambda request: steps[request.tool_results]) as provider:
        aim(provider)
        seats = ("--agent", "claude", "--reviewer-cmd", CONTENT)
        result = median.arena("run", TASK, "--check", CHECK, *seats, "--json").json

    assert result["reason"] == "gave_up"
    turns = provider.requests[1].body["messages"]
    blocks = [b for turn in turns if isinstance(turn["content"], list) for b in turn["content"]]
    assert "1 failed, 1 passed" in str([b for b in blocks if b["type"] == "tool_result"])
    assert not (user / "touched").exists()


def test_claude_stops_at_the_runs_money_limit(median, aim):
    with Provider(lambda _: reading("claude", median.path / "stats.py")) as provider:
        aim(provider)
        seats = ("--agent", "claude", "--reviewer-cmd", CONTENT, "--max-cost", "0.001")
        result = median.arena("run", TASK, "--check", CHECK, *seats, "--json").json

    assert (result["status"], result["reason"]) == ("rejected", "budget")
    assert len(provider.requests) == result["usage"]["calls"] == 1
