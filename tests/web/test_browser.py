"""The board as a person uses it, in Chromium."""

import http.server
import re
import threading

from playwright.sync_api import expect

from tests.support.project import BUGGY, CHECK, FIXED, TASK
from tests.web import stage
from tests.web.stage import MARKUP


def waits_for(signal):
    """The test decides when a round goes on, so nothing depends on timing."""
    return f"until [ -e {signal}$ARENA_ROUND ]; do sleep 0.1; done"


def test_follow_a_live_run_and_reject_it(tab, median, tmp_path):
    rounds = stage.writes({"stats.py": f"{BUGGY}# soon\n"}, {"stats.py": FIXED})
    solver = f"{waits_for(tmp_path / 'go')}; {rounds}"
    flags = ("--check", CHECK, "--solver-cmd", solver, "--reviewer-cmd", stage.NO_FINDINGS)
    with stage.Board(median) as board:
        tab.goto(board.link())
        assert tab.url == f"{board.url}/"
        expect(tab.get_by_text("No runs yet")).to_be_visible()
        with stage.started(median, "run", TASK, *flags) as process:
            tab.get_by_role("link", name=re.compile("Running.*median")).click()
            expect(tab.locator("#verdict")).to_contain_text("The solver is at work · round 1")
            tab.evaluate("window.neverReloaded = true")
            expect(tab.locator("#tests")).to_contain_text("1 pass · 1 fail")
            (tmp_path / "go1").touch()
            expect(tab.locator("#verdict")).to_contain_text("The solver is at work · round 2")
            expect(tab.locator("#scores b")).to_have_text(["100"])
            expect(tab.locator("#zone-3")).to_contain_text("test_even")
            tab.locator(".file > summary").click()
            (tmp_path / "go2").touch()
            expect(tab.locator("#verdict")).to_contain_text("Approved")
            assert process.wait(stage.PATIENCE) == 0
        expect(tab.locator("#scores b")).to_have_text(["100", "0"])
        expect(tab.locator("#tests")).to_contain_text("1 fixed")

        tab.get_by_role("button", name="Reject…").click()
        tab.get_by_label("What is wrong?").fill("  ")
        tab.get_by_role("button", name="Reject and teach").click()
        expect(tab.get_by_role("alert")).to_contain_text("The reason is empty")
        reason = f"An empty list must raise ValueError. {MARKUP}"
        tab.get_by_label("What is wrong?").fill(reason)
        tab.get_by_role("button", name="Reject and teach").click()
        expect(tab.get_by_role("dialog")).to_be_hidden()
        expect(tab.locator("#zone-4")).to_contain_text(reason)
        expect(tab.locator("#next")).not_to_contain_text("arena apply")
        expect(tab.locator(".file .diff")).to_be_hidden()
        assert tab.evaluate("window.neverReloaded")
        tab.locator("#zone-4").get_by_role("link").click()
        expect(tab.locator(".lesson:target")).to_contain_text(reason)
        assert board.client.get("/api/runs").json()[0]["accepted"] is False
    expect(tab.get_by_role("status")).to_contain_text("does not answer")


def test_cancel_a_run(tab, empty_board, repo, tmp_path):
    agents = ("--solver-cmd", waits_for(tmp_path / "never"), "--reviewer-cmd", stage.NO_FINDINGS)
    tab.goto(empty_board.link())
    with stage.started(repo, "run", "Add a note.", "--check", "true", *agents) as process:
        tab.get_by_role("link", name=re.compile("Running")).click()
        expect(tab.locator("#verdict")).to_contain_text("The solver is at work")
        clock = tab.locator("#spend .meter").last
        expect(clock).not_to_have_text(clock.text_content())
        tab.get_by_role("button", name="Cancel run").click()
        assert process.wait(stage.PATIENCE) == 130
    expect(tab.locator("#verdict")).to_contain_text("Cancelled")
    expect(tab.locator("#next")).to_contain_text("arena resume")
    assert repo.arena("stats", "--json").json["reasons"] == {}
    expect(tab.locator("#actions button")).to_have_count(0)


def test_a_finding_stands_under_its_line_and_markup_stays_text(tab, board, run):
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(board.link(f"/runs/{run}"))
    line = tab.locator(".diff .added", has_text="return (ordered[")
    expect(line.locator("+ .finding")).to_contain_text(f"Name the middle {MARKUP}")
    expect(tab.locator(".diff")).to_contain_text(f"# {MARKUP}")
    expect(tab.locator("#zone-1")).to_contain_text(MARKUP)
    expect(tab.locator("main img, main script")).to_have_count(0)
    expect(tab.locator("#audit")).to_have_text("audit passed")
    tab.get_by_role("button", name="Accept").click()
    expect(tab.locator("#actions")).to_contain_text("Accepted by the user")

    tab.get_by_role("link", name="Round 1").click()
    expect(tab.locator(".diff .added")).to_contain_text(["# soon"])
    tab.get_by_role("link", name="Full log").click()
    expect(tab.locator("body")).to_contain_text("1 failed, 1 passed")
    assert all(url.startswith(f"{board.url}/") for url in asked)


def test_another_server_on_the_machine_gets_nothing_that_opens_the_board(tab, board, run):
    heard = []

    class Other(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append({name: value for name, value in self.headers.items() if name != "Host"})
            self.send_error(404)

    tab.goto(board.link())
    tab.get_by_role("button", name="Light or dark").click()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Other) as other:
        threading.Thread(target=other.serve_forever).start()
        try:
            tab.evaluate(f"location.assign('http://127.0.0.1:{other.server_port}/')")
            tab.wait_for_url(f"**:{other.server_port}/")
        finally:
            other.shutdown()
    assert tab.evaluate("localStorage.length") == 0
    assert "arena-theme" in heard[0]["Cookie"] and stage.TOKEN not in str(heard)
    assert board.stranger.get("/api/runs", headers=heard[0]).status_code == 401
    # A bookmark opens all the same, until the board has another token.
    tab.goto(f"{board.url}/runs/{run}")
    expect(tab.locator("#verdict")).to_contain_text("Approved")
    assert tab.url == f"{board.url}/runs/{run}"
    tab.evaluate("localStorage.setItem('token', 'of an earlier start')")
    tab.reload()
    expect(tab.get_by_role("heading", name="Token needed")).to_be_visible()


def test_language_and_colours_follow_the_browser_until_chosen(tab, board):
    def background():
        return tab.evaluate("getComputedStyle(document.body).backgroundColor")

    chinese = board.client.get("/", headers={"Accept-Language": "fr, zh-TW;q=0.9, en;q=0.5"})
    assert '<html lang="zh-CN">' in chinese.text
    tab.goto(board.link("/stats"))
    expect(tab.locator(".figure").first).to_contain_text("1 of 1 runs")
    light = background()
    tab.emulate_media(color_scheme="dark")
    assert background() != light
    tab.get_by_role("button", name="Light or dark").click()
    tab.get_by_role("button", name="中文").click()
    expect(tab.get_by_role("heading", level=1)).to_have_text("统计")
    assert background() == light


def test_the_exported_page_stands_alone(tab, repo, run, tmp_path):
    done = repo.arena("show", run, "--html", env={"PYTHONIOENCODING": "ascii"})
    assert "held-out-words" not in done.out and str(tmp_path) not in done.out
    (file := tmp_path / "run.html").write_text(done.out)
    asked = []
    tab.on("request", lambda request: asked.append(request.url))
    tab.goto(file.as_uri())
    expect(tab.locator(".diff .finding")).to_contain_text(MARKUP)
    expect(tab.locator("#change .heading")).to_contain_text("+2 −1")
    expect(tab.locator(".card").first).to_have_css("border-radius", "12px")
    expect(tab.locator("script, a, button")).to_have_count(0)
    assert asked == [file.as_uri()]
