"""Arena inside the real Claude Code: its hook, and its MCP server."""

import json
import subprocess

from tests.integrations.sign import CHECK, FILES, MENDED, TASK
from tests.real_agents.provider import Provider, Tool


def claude(repo, *flags):
    words = ["claude", "-p", "--permission-mode", "acceptEdits", "--output-format", "json", *flags]
    done = subprocess.run(words, cwd=repo.path, input=TASK, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_the_hook_sends_claude_back_until_the_check_passes(repo, aim):
    repo.commit(FILES)
    assert repo.arena("hook", "install", "--check", CHECK).status == 0
    path = str(repo.path / "sign.txt")
    steps = iter(
        [
            Tool("Read", {"file_path": path}),
            Tool("Write", {"file_path": path, "content": "shut\n"}),
            "All done.",
            Tool("Write", {"file_path": path, "content": "open\n"}),
            "Really done.",
        ]
    )

    with Provider(lambda _: next(steps)) as provider:
        aim(provider)
        assert claude(repo)["result"] == "Really done."

    told = ["Arena rejected this work" in request.text for request in provider.requests]
    assert told == [False, False, False, True, True]
    assert repo.arena("show", "last", "--json").json["status"] == "approved"


def test_claude_calls_verify_over_mcp(repo, aim):
    repo.commit(FILES)
    repo.write(MENDED)
    servers = {"mcpServers": {"arena": {"command": "arena", "args": ["mcp", "--check", CHECK]}}}

    with Provider(
        lambda r: "Done." if r.tool_results else Tool("mcp__arena__verify", {})
    ) as server:
        aim(server)
        claude(repo, "--mcp-config", json.dumps(servers), "--allowedTools", "mcp__arena__verify")

    assert "What failed before passes now." in server.requests[-1].text
