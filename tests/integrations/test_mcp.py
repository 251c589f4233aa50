"""The server, through the protocol's own client."""

import asyncio
import contextlib
import json
import os
import subprocess
import sys

import pytest
from mcp import Client, StdioServerParameters

from arena.core.errors import UsageError
from arena.engine.storage.run_store import RunStore
from arena.landing.apply import apply
from arena.mcp.server import Server
from arena.mcp.terms import Terms
from tests.integrations.sign import CHEATED, CHECK, CONTENT, MENDED, TASK, UNTESTED

SETTINGS = {"arena.toml": f'checks = ["{CHECK}"]\n'}
SEATS = {"solver_cmd": "echo open > sign.txt", "reviewer_cmd": CONTENT}


def serve(repo, base=None, **flags):
    return Server(Terms.settle(repo.path, base, flags, print))


def call(server, tool, **arguments):
    """The tool's value, or the text of its error."""

    async def once():
        async with Client(server) as client:
            return await client.call_tool(tool, arguments)

    reply = asyncio.run(once())
    return reply.content[0].text if reply.is_error else reply.structured_content


def test_a_session_over_stdio(sign):
    flags = ["--check", CHECK, "--solver-cmd", SEATS["solver_cmd"], "--reviewer-cmd", CONTENT]
    words = ["-P", "-m", "arena", "mcp", "--project", str(sign.path), *flags]
    server = StdioServerParameters(command=sys.executable, args=words, env=dict(os.environ))
    progress = []

    async def note(_done, _total, message):
        progress.append(message)

    async def session():
        async with Client(server) as client:

            async def use(tool, **arguments):
                reply = await client.call_tool(tool, arguments, progress_callback=note)
                assert not reply.is_error, reply.content
                return reply.structured_content

            listed = (await client.list_tools()).tools
            assert {tool.name: set(tool.input_schema["properties"]) for tool in listed} == {
                "verify": {"task"},
                "run": {"task"},
                "show": {"run", "diff"},
                "reject": {"run", "reason"},
                "trace": {"fix", "baseline", "blind", "repo"},
                "propose_candidate": {"fix", "why", "location", "origin", "cwe", "quote"},
            }
            assert {tool.annotations.open_world_hint for tool in listed} == {False}
            ran = await use("run", task=TASK)
            assert (ran["status"], sign.read("sign.txt")) == ("approved", "closed\n")
            assert "+open" in (await use("show", run=ran["run"][:6], diff=True))["diff"]
            taught = await use("reject", run="last", reason="The sign must give the hours.")
            assert "must give the hours" in sign.read(taught["path"])
            sign.write(MENDED)
            assert (await use("verify"))["proof"] == "fixed"

    asyncio.run(session())
    assert any("solve" in message for message in progress)


def test_editing_the_settings_or_committing_changes_nothing(sign, home):
    sign.commit(SETTINGS)
    server = serve(sign, solver_cmd="echo note >> notes.txt", reviewer_cmd=CONTENT, max_rounds=1)
    lax = 'checks = ["true"]\nunprotect = ["*"]\n'
    (home / "arena.toml").write_text(lax)
    sign.commit({"arena.toml": lax, **CHEATED})

    for result in (call(server, "verify"), call(server, "run", task=TASK)):
        assert (result["status"], result["reason"]) == ("rejected", "tampering")
        assert {"arena.toml", "tests/check.sh"} <= {found["file"] for found in result["findings"]}


def test_a_run_goes_on_from_the_agents_edits_and_can_be_applied(sign):
    server = serve(sign, checks=(CHECK,), **SEATS)
    sign.write({"hours.txt": "9 to 5\n"})
    assert call(server, "run", task=TASK)["status"] == "approved"
    with RunStore.open(sign.path) as archive:
        apply(archive, "last")
    assert (sign.read("sign.txt"), sign.read("hours.txt")) == ("open\n", "9 to 5\n")


def test_bad_calls_get_a_cause_and_start_nothing(sign, monkeypatch):
    server = serve(sign, checks=(CHECK,), **SEATS)
    assert not (sign.path / ".arena").exists()
    assert "not base, check" in call(server, "verify", check="true", base="HEAD")
    assert "not check" in call(server, "reject", run="last", reason="x", check="true")
    assert call(server, "run", task=" ") == "The task is empty. Say what is to be done."
    assert "names no commit" in call(server, "trace", fix="--help")
    assert "outside the project" in call(server, "trace", fix="HEAD", repo="..")
    assert "contest" in call(server, "propose_candidate", fix="HEAD")
    assert "Unknown tool" in call(server, "apply")
    monkeypatch.setenv("ARENA_ROUND", "1")
    assert "inside a run" in call(server, "run", task=TASK)
    assert not (sign.path / ".arena/runs").exists()


@pytest.mark.parametrize("given", [{"base": "nowhere"}, {"agent": "cursor"}, {"checks": ("@x",)}])
def test_the_users_mistakes_stop_the_server_from_starting(sign, given):
    with pytest.raises(UsageError):
        serve(sign, **given)


def test_a_cancelled_call_stops_its_run(sign):
    server = serve(sign, checks=(CHECK,), solver_cmd="sleep 600", reviewer_cmd=CONTENT)

    async def session():
        solving = asyncio.Event()

        async def note(_done, _total, message):
            if "solve" in message:
                solving.set()

        async with Client(server) as client:
            calling = asyncio.create_task(
                client.call_tool("run", {"task": TASK}, progress_callback=note)
            )
            await asyncio.wait_for(solving.wait(), 300)
            calling.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await calling

    asyncio.run(session())
    server.jobs.close()
    assert call(server, "show")["message"] == "Interrupted."


def test_a_slow_call_returns_in_time_and_its_run_goes_on(sign, tmp_path, monkeypatch):
    solver = f"until [ -e {tmp_path}/go ]; do sleep 0.1; done; echo open > sign.txt"
    server = serve(sign, checks=(CHECK,), solver_cmd=solver, reviewer_cmd=CONTENT, sandbox=False)
    with monkeypatch.context() as patch:
        patch.setattr("arena.mcp.jobs.WAIT_SECONDS", 0.2)
        while isinstance(first := call(server, "run", task=TASK), str):
            assert "same arguments" in first
        assert first["running"] and call(server, "run", task=TASK)["run"] == first["run"]
    (tmp_path / "go").touch()
    ended = call(server, "show", run=first["run"])
    assert ended["status"] == "approved" and "running" not in ended


def test_a_result_with_1500_fixed_tests_fits(repo):
    lines = "s=ok; [ -e fixed ] || s='not ok'; for i in $(seq 1500); do echo $s $i - case $i; done"
    repo.commit({"tests/check.sh": f"echo 'TAP version 13'; echo 1..1500; {lines}; [ -e fixed ]"})
    server = serve(repo, checks=(CHECK,))
    repo.write({"fixed": "很长的一行。\n" * 20_000})
    for reply in (call(server, "verify"), call(server, "show", diff=True)):
        assert reply["status"] == "approved"
        assert len(json.dumps(reply, ensure_ascii=False)) < 20_000
        assert len(reply["tests"]["fixed"]) + reply["left_out"]["tests.fixed"] == 1500


def test_only_the_user_answers_and_the_agent_learns_no_way_round(sign):
    server = serve(sign, checks=(CHECK,), tester_cmd=UNTESTED)
    sign.write(CHEATED)
    cheated = call(server, "verify", task=TASK)
    assert cheated["reason"] == "tampering" and "--" not in json.dumps(cheated["findings"])
    sign.git("checkout", ".")
    sign.write(MENDED)
    asked = call(server, "verify", task=TASK)
    assert asked["questions"] and "Only the user" in asked["message"]
    assert call(server, "verify", task=TASK) == asked
    assert sign.arena("answer", asked["run"], "yes").status == 0
    assert call(server, "verify", task=TASK)["status"] == "approved"
    assert call(server, "verify", task="In other words.")["status"] == "approved"


def test_a_run_is_noticed_though_the_client_dropped_its_variable():
    ask = "from arena.mcp.nesting import is_inside_run; print(is_inside_run())"
    client = ["sh", "-c", f'env -u ARENA_ROUND "$0" -c "{ask}"; true', sys.executable]
    said = subprocess.check_output(client, env={**os.environ, "ARENA_ROUND": "1"})
    assert said == b"True\n"


def test_tracing_a_fix_and_proposing_it_submits_nothing(repo, tmp_path):
    copy = "void copy(char *to, char *from, int n)\n{{\n{}    memcpy(to, from, {});\n}}\n"
    repo.commit({"copy.c": copy.format("", "8")})
    origin = repo.commit({"copy.c": copy.format("", "n")}, "Copy any length")
    fix = repo.commit({"copy.c": copy.format("", "n > 8 ? 8 : n")}, "Fix a buffer overflow")
    platform = f"touch {tmp_path}/called; echo '{{\"challenges\": []}}'"
    started = repo.arena("contest", "init", "--baseline", origin, "--command", platform)
    assert started.status == 0, started.err
    (tmp_path / "called").unlink(missing_ok=True)
    server = serve(repo)

    traced = call(server, "trace", fix=fix)
    assert (traced["locations"][0]["line"], traced["introduced"][0]["commit"]) == (3, origin)
    proposed = call(server, "propose_candidate", fix=fix[:8], why="unchecked", location="copy.c:3")
    assert (proposed["fix"], proposed["proposed_by"]) == (fix, "mcp")
    assert {level["state"] for level in proposed["levels"]} == {"pending"}
    assert not (tmp_path / "called").exists()
