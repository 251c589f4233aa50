import re
import socket
import subprocess
import sys

import httpx
import pytest

from arena.contest.team.board import Board as TeamBoard
from tests.web import stage
from tests.web.stage import TOKEN


def test_serve_prints_a_link_listens_on_loopback_and_stops_with_a_stream_open(repo):
    with stage.started(repo, "serve", "--port", "0") as process:
        link = process.stdout.readline().strip()
        url, token = re.fullmatch(r"(http://127\.0\.0\.1:\d+)/\?token=([\w-]{40,})", link).groups()
        with httpx.Client(base_url=url, timeout=stage.PATIENCE, trust_env=False) as client:
            assert client.get("/api/runs").status_code == 401
            client.headers["Authorization"] = f"Bearer {token}"
            assert client.get("/api/runs").json() == []
            with client.stream("GET", "/api/events") as events:
                lines = events.iter_lines()
                assert next(lines).startswith("data: ")
                process.terminate()
                assert list(lines) == [""]
        out, err = process.communicate()
    assert (process.returncode, out, len(err.splitlines())) == (0, "", 1)
    assert repo.git("status", "--porcelain") == ""


def test_a_port_in_use_gets_one_line(repo):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = repo.arena("serve", "--port", taken.getsockname()[1])
    assert done.status == 2
    assert re.fullmatch(r"arena: Port \d+ cannot be used: .*in use\. .*--port 0\.\n", done.err)


def without_the_extra(repo, *words):
    hide = "import sys; sys.modules.update(fastapi=None, starlette=None, uvicorn=None)"
    command = [sys.executable, "-c", f"{hide}; from arena.cli.main import main; main()", *words]
    return subprocess.run(command, cwd=repo.path, capture_output=True, text=True)


def test_without_the_extra_serve_says_so_and_show_still_makes_its_page(repo, run):
    done = without_the_extra(repo, "serve")
    assert done.returncode == 3
    assert done.stderr.count("\n") == 1 and "arena-harness[web]" in done.stderr
    done = without_the_extra(repo, "show", run, "--html")
    assert done.returncode == 0
    assert done.stdout.startswith("<!doctype html>") and "median() is wrong" in done.stdout


def test_every_route_needs_the_token(board, run):
    paths = board.client.get("/api/openapi.json").json()["paths"]
    asked = [(method, path.format(run=run)) for path in paths for method in paths[path]]
    pages = ("/", "/stats", "/lessons", "/contest", f"/runs/{run}", "/api/openapi.json", "/none")
    asked += [("get", path) for path in (*pages, f"/runs/{run}/files/change.patch")]
    asked.append(("post", f"/runs/{run}/answer"))
    wrong = ({}, {"Authorization": "Bearer nope"}, {"Authorization": f"Basic {TOKEN}"})
    for method, path in asked:
        for headers in wrong:
            answer = board.stranger.request(method, path, headers=headers, params={"token": "é"})
            assert answer.status_code == 401, path
            assert run not in answer.text


def test_a_files_key_reads_that_file_and_nothing_else(board, run):
    page = board.stranger.get(board.link(f"/runs/{run}"))
    assert "set-cookie" not in page.headers and TOKEN not in page.text
    path, key = re.search(r'href="([^"]*change\.patch)\?key=(\w+)"', page.text).groups()
    assert "+++ b/stats.py" in board.stranger.get(path, params={"key": key}).text
    for other in ("/api/runs", f"/runs/{run}/files/receipt.json"):
        assert board.stranger.get(other, params={"key": key, "token": key}).status_code == 401


def test_a_script_can_read_by_the_link_but_not_write(board, run):
    assert board.stranger.post(board.link(f"/api/runs/{run}/accept")).status_code == 401
    assert board.stranger.get(board.link("/api/runs")).json()[0]["accepted"] is None


def test_only_the_boards_own_pages_write(board, run):
    accept = f"/api/runs/{run}/accept"
    for origin in ("null", "http://127.0.0.1:1", "https://example.invalid"):
        assert board.client.post(accept, headers={"Origin": origin}).status_code == 403
    assert board.client.get("/api/runs").json()[0]["accepted"] is None
    assert board.client.post(accept, headers={"Origin": board.url}).status_code == 204


def test_only_loopback_names_are_answered(empty_board):
    def status(host):
        return empty_board.client.get("/", headers={"Host": host}).status_code

    assert {status(h) for h in ("localhost:9000", "LOCALHOST", "[::1]:8", "127.0.0.1")} == {200}
    others = ("example.invalid", "localhost.example.invalid", "127.0.0.1.example.invalid:80")
    assert {status(host) for host in others} == {403}


def test_a_large_or_unmeasured_request_is_refused(board, run):
    reject = f"/api/runs/{run}/reject"
    answer = board.client.post(reject, json={"reason": "x" * 70_000})
    assert answer.status_code == 413 and "64 kB" in answer.json()["detail"]
    assert board.client.post(reject, content=iter([b"{}"])).status_code == 411
    assert board.client.get("/api/runs").json()[0]["accepted"] is None


@pytest.mark.parametrize("host", ["localhost", "team.example.invalid"])
def test_a_members_token_opens_the_teams_routes_and_nothing_else(empty_board, host):
    token = TeamBoard(empty_board.run_store.journal).admit("first")
    member = {"Authorization": f"Bearer {token}", "Host": host}
    assert empty_board.stranger.get("/team/progress", headers=member).json()["members"] == ["first"]
    assert empty_board.stranger.get("/api/runs", headers=member).status_code in (401, 403)
    refused = empty_board.client.get("/team/progress")
    assert (refused.status_code, refused.json()) == (401, {"detail": "Give a member's token"})
