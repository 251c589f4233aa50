"""Every kind of page, with something on it, under Arena's own page check."""

import shlex
import sys

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from arena.checks.builtin import parse
from arena.checks.context import CheckContext
from arena.contest.team.board import Board as TeamBoard
from arena.core.task import Task
from arena.web.export import as_page
from tests.support.bench import open_workspace
from tests.support.project import Repo
from tests.web import known_token, stage


def page_check(repo, home, folder, paths):
    """Outside the sandbox, which would hide the journal and the key that the board reads."""
    judge = Repo(folder / "judge")
    judge.commit({"README": "The check needs a project to run in.\n"})
    serve = ["env", f"ARENA_HOME={home}", sys.executable, known_token.__file__, str(repo.path)]
    links = [f"{path}?token={stage.TOKEN}" for path in paths]
    line = shlex.join([*links, "--serve", shlex.join([*serve, stage.TOKEN])])
    workspace, tree = open_workspace(judge.path, sandbox=False)
    context = CheckContext(
        workspace=workspace,
        task=Task(""),
        base=tree,
        tree=tree,
        baseline=None,
        timeout=1800,
        folder=folder / "seen",
        stem="board",
    )
    return parse(f"@page {line}").run(context)


def assert_passes(check, pages):
    assert [finding.title for finding in check.findings] == []
    whole_pages = [shot for shot in check.artifacts if " figure " not in shot.name]
    assert check.passed and len(whole_pages) == 2 * pages
    audits = [v for name, v in check.measurements.items() if name.endswith("accessibility")]
    assert set(audits) == {"no violations"}


def test_runs_statistics_and_lessons(board, repo, run, home, tmp_path, tab):
    planned, answered = stage.planned(repo), stage.answered(repo)
    board.client.post(f"/api/runs/{run}/reject", json={"reason": "It must refuse an empty list."})
    paths = ["/", f"/runs/{run}", f"/runs/{planned}", "/stats", "/lessons"]
    assert_passes(page_check(repo, home, tmp_path, paths), len(paths))

    tab.goto(board.link(f"/runs/{planned}"))
    expect(tab.locator(".subtask h3")).to_have_text(["read done", "sum done", "show done"])
    read, total, show = (node.bounding_box() for node in tab.locator(".subtask").all())
    assert read["x"] == total["x"] < show["x"] and read["y"] < show["y"] < total["y"]
    expect(tab.locator(".graph path")).to_have_count(2)
    tokens = board.run_store.result(planned).usage.tokens
    expect(tab.locator("#spend")).to_contain_text(f"{tokens:,}")
    tab.goto(f"{board.url}/runs/{answered}")
    expect(tab.locator("#answer")).to_contain_text(f"Paris. {stage.MARKUP}")

    # The page check sees only the light colours.
    tab.emulate_media(color_scheme="dark")
    tab.goto(f"{board.url}/runs/{run}?round=1")
    assert Axe().run(tab).response["violations"] == []


def test_screenshots_stand_side_by_side_and_travel_in_the_exported_page(empty_board, repo, tab):
    run = stage.restyled(repo)

    def assert_two_pictures():
        before, after = tab.locator("#screenshots img").all()
        assert [image.evaluate("i => i.naturalWidth") for image in (before, after)] == [375, 375]
        assert before.get_attribute("src") != after.get_attribute("src")
        assert before.bounding_box()["y"] == after.bounding_box()["y"]
        assert tab.evaluate("document.documentElement.scrollWidth") == 375

    tab.set_viewport_size({"width": 375, "height": 740})
    tab.goto(empty_board.link(f"/runs/{run}"))
    assert_two_pictures()
    (file := repo.path / "run.html").write_text(as_page(empty_board.run_store, run))
    tab.goto(file.as_uri())
    assert_two_pictures()
    expect(tab.locator("#screenshots h2")).to_have_text("截图")


def test_a_contest_played_through_the_boards_team_server(empty_board, repo, home, tmp_path, tab):
    tab.goto(empty_board.link("/contest"))
    expect(tab.get_by_text("No contest here")).to_be_visible()
    token = TeamBoard(empty_board.run_store.journal).admit("first")
    team = ("--team", empty_board.url)
    facts = stage.play_contest(repo, tmp_path, *team, env={"ARENA_TEAM_TOKEN": token})
    expect(tab.locator(".figure").first).to_contain_text("2 / 2")
    expect(tab.locator("#candidates")).to_contain_text("fix a double free")
    expect(tab.locator("#candidates")).to_contain_text(facts["net", "close"]["location"])
    row = tab.locator("#ledger tr", has_text=facts["net", "close"]["location"])
    expect(row).to_contain_text("accepted")
    expect(tab.locator("#team tbody tr .tag.good")).to_contain_text(["L3", "L3"])
    assert_passes(page_check(repo, home, tmp_path, ["/contest"]), 1)
