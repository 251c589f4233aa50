"""The board as an inbox: what needs the user comes first, and each run says what to do next."""

import json
import re
import shutil
from dataclasses import replace
from types import SimpleNamespace

from playwright.sync_api import expect

import arena
from arena.contest.candidate import Candidate, Level, Option
from arena.core.events import Concluded, Started
from arena.core.result import Result
from arena.core.task import Task
from arena.feedback import lesson_files, training
from arena.journal.views.stats import compute
from arena.web.contest import answer_of
from tests.integrations import sign
from tests.support.project import CHECK, FIXED, TASK, TESTS
from tests.web import stage

CHINESE = {"Accept-Language": "zh-CN"}
PHONE = {"width": 375, "height": 740}


def test_answer_a_question_on_a_phone_in_chinese(tab, empty_board, repo):
    run = stage.asking(repo, "加一条备注。", f"备注用 `英文` 可以吗？{stage.MARKUP}")
    later = stage.quick(repo, "再加一条。")
    tab.set_viewport_size(PHONE)
    tab.goto(empty_board.link())
    tab.get_by_role("button", name="中文").click()
    expect(tab.locator("main h2")).to_have_text(["需要你决定 1", "待应用 1"])
    expect(tab.locator("#group-ready")).to_contain_text(later)
    tab.get_by_role("link", name=re.compile("可以吗")).click()
    expect(tab.locator(".question")).to_contain_text(f"备注用 英文 可以吗？{stage.MARKUP}")
    assert tab.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    tab.get_by_role("button", name="发送").click()
    expect(tab.get_by_role("alert")).to_contain_text("回答为空")

    tab.get_by_role("button", name="是，放行").click()
    expect(tab.locator("#next")).to_contain_text(f"arena apply {run}")
    assert empty_board.run_store.result(run).status == "approved"
    stale = {"words": "no", "question": "F1", "tree": ""}
    assert empty_board.client.post(f"/runs/{run}/answer", json=stale).status_code == 409


def test_find_one_run_among_a_thousand(tab, empty_board):
    journal = empty_board.run_store.journal
    for number in range(1000):
        run, ending = f"{number:012x}", "修复 Invoice 的舍入" if number == 137 else ""
        task = Task.of(f"Chore {number}. {'Details. ' * 40}{ending}")
        log = journal.log(run)
        log.append(Started(command="run", task=task, base=""))
        result = Result(run=run, status="answered", reason="converged")
        result = replace(result, status="rejected", reason="stuck") if number == 5 else result
        log.append(Concluded(result=result, task=task.text, base="", tree=""))
    tab.goto(empty_board.link())
    expect(tab.locator(".runs li").first).to_contain_text("Chore 5.")
    tab.get_by_role("link", name="All 1,000").click()
    expect(tab.locator(".runs li")).to_have_count(30)
    tab.get_by_role("searchbox").fill("ｉｎｖｏｉｃｅ 舍入")
    expect(tab.locator(".runs li")).to_contain_text(["Chore 137."])
    expect(tab.locator(".runs li")).to_have_count(1)
    expect(tab.get_by_role("searchbox")).to_be_focused()
    tab.get_by_role("searchbox").fill("%_' <b>")
    expect(tab.get_by_text("No run matches.")).to_be_visible()


def test_a_rejected_run_leads_with_its_finding_and_a_repeat_keeps_its_evidence(tab, median):
    breaking = "echo 'def median(values): return None' > stats.py"
    checks = [CHECK, f"{CHECK} tests"]
    run = stage.quick(median, TASK, checks=checks, solver_cmd=breaking, max_rounds=2)
    with stage.Board(median) as board:
        tab.goto(board.link(f"/runs/{run}"))
        expect(tab.locator("#verdict")).to_contain_text(re.compile("test_(odd|even)"))
        expect(tab.locator("#next .command")).to_contain_text(run)
        tab.get_by_role("link", name="Round 2").click()
        expect(tab.locator("#tests .meter").last).to_contain_text("Round 2")
        expect(tab.locator("#tests .meter").last).to_contain_text("0 pass · 2 fail")
        expect(tab.locator("#checks")).to_contain_text("2 failed")


def test_nothing_is_green_that_did_not_pass(tab, repo):
    repo.commit(sign.FILES)
    given = {"checks": [sign.CHECK], "max_rounds": 1}
    gave_up = stage.quick(repo, solver_cmd="echo 'GIVE UP: it cannot be done'", **given)
    cheated = stage.quick(repo, solver_cmd=stage.writes(sign.CHEATED), **given)
    held = stage.quick(repo, solver_cmd=stage.writes(sign.MENDED), holdouts=["false"], **given)
    with stage.Board(repo) as board:
        tab.goto(board.link(f"/runs/{gave_up}"))
        expect(tab.locator("#scores b")).to_have_text(["–"])
        expect(tab.locator("#scores .good")).to_have_count(0)
        expect(tab.locator("#zone-4")).not_to_contain_text("clean")
        tab.goto(board.link(f"/runs/{cheated}"))
        expect(tab.locator("#tests")).to_contain_text("tampering")
        expect(tab.locator("#tests .good")).to_have_count(0)
        tab.goto(board.link(f"/runs/{held}"))
        expect(tab.locator("#tests .meter").last).to_contain_text("1 pass · 1 fail")


def test_requirements_and_disputes_are_shown(tab, median):
    rows = [{"text": "Even lists", "quote": "the mean of the middle two", "command": CHECK}]
    finding = {"severity": "P1", "title": "Sorting is slow", "file": "stats.py", "quote": "sorted("}
    dispute = "echo \"DISPUTE $(grep -om1 'F[0-9a-f]\\{6\\}' | head -1): the base sorts too\""
    run = stage.quick(
        median,
        TASK,
        checks=[CHECK],
        solver_cmd=f"{stage.writes({'stats.py': FIXED})}; [ $ARENA_ROUND = 1 ] || {dispute}",
        reviewer_cmd=stage.finds(finding),
        tester_cmd=f"echo '{json.dumps({'requirements': rows})}'",
    )
    with stage.Board(median) as board:
        tab.goto(board.link(f"/runs/{run}"))
        expect(tab.locator("#requirements tbody")).to_contain_text("proven by the tester's test")
        expect(tab.locator("#disputes dd")).to_contain_text(["Sorting is slow", "base sorts too"])
        expect(tab.locator(".question")).to_contain_text("Sorting is slow")


def test_a_changed_test_is_asked_about_with_both_versions(median):
    median.commit({"stats.py": FIXED})
    median.write({"tests/test_stats.py": TESTS.replace("== 12.5", "> 0")})
    run = arena.verify(path=median.path, checks=[CHECK]).run
    with stage.Board(median) as board:
        page = board.client.get(f"/runs/{run}").text
    old, new = re.search('class="card question.*?</section>', page, re.S)[0].split('"added"')
    assert "== 12.5" in old and "&gt; 0" in new
    assert "test_even" in page.partition('id="changed-tests"')[2]


def test_a_miss_is_counted_once_and_only_against_a_reviewer_who_passed_the_work(board, repo, run):
    def stats():
        found = compute(board.run_store.journal.summaries())
        return found.total.completed, {
            one.name: one.misses for one in found.reviewers if one.misses
        }

    for _ in range(2):
        training.reject(
            board.run_store, run, "The function returns a wrong value for an edge case."
        )
    assert stats() == (0, {"reality-checker": 1})
    training.accept(board.run_store, run)
    assert stats() == (1, {})
    absent = training.reject(board.run_store, run, "It is open to SQL injection and leaks secrets.")
    assert (absent.reviewer, stats()) == ("security-reviewer", (0, {"reality-checker": 1}))
    caught = stage.quick(repo, checks=["test ! -e note.txt"], max_rounds=1)
    training.reject(board.run_store, caught, "The function returns a wrong value for a big input.")
    assert stats() == (0, {"reality-checker": 1})


def test_a_mistyped_lesson_stops_neither_the_page_nor_a_rejection(tab, board, repo, run):
    repo.write({".arena/lessons/typo.md": "---\nretird: true\n---\nBe brief.\n"})
    tab.goto(board.link("/lessons"))
    expect(tab.get_by_role("note")).to_contain_text("typo.md")
    taught = board.client.post(f"/api/runs/{run}/reject", json={"reason": "It is slow."}).json()
    expect(tab.locator(".lesson")).to_contain_text("It is slow.")
    repo.write({".arena/lessons/typo.md": None})
    expect(tab.get_by_role("note")).to_have_count(0)
    lesson_files.retire(board.run_store, taught["lesson"])
    expect(tab.locator(".lesson")).to_contain_text("retired")


def test_deleted_runs_leave_the_board_and_new_ones_arrive(tab, board, repo, run):
    tab.goto(board.link())
    shutil.rmtree(repo.path / ".arena")
    expect(tab.get_by_text("No runs yet")).to_be_visible()
    assert board.client.post(f"/api/runs/{run}/accept").status_code == 404
    assert not (repo.path / ".arena").exists()
    expect(tab.locator(f"#run-{stage.quick(repo)}")).to_contain_text("Approved")


def test_errors_and_terms_are_chinese(board, run):
    for answer in (
        board.client.get("/api/runs/none", headers=CHINESE),
        board.client.get("/api/none", headers=CHINESE),
        board.client.post(f"/api/runs/{run}/cancel", headers=CHINESE),
        board.client.post(f"/api/runs/{run}/reject", json={"reason": ""}, headers=CHINESE),
    ):
        assert not re.search(r"[a-z]{2} [a-z]{2}", re.sub("`.*?`", "", answer.json()["detail"]))
    for path in ("/", "/stats", "/lessons", "/contest", f"/runs/{run}", "/runs/none"):
        main = re.search("<main.*</main>", board.client.get(path, headers=CHINESE).text, re.S)[0]
        assert not re.search(r"`|\d s\b|>code<|>functional-reviewer<", main), path


def test_an_answer_that_was_judged_wrong_is_not_shown_as_the_ready_one():
    options = (Option("a.c:1", 0.6, "", True), Option("a.c:9", 0.4, "", True))
    candidate = Candidate(id="c", fix="c").with_level(1, Level("ready", options=options))
    wrong = SimpleNamespace(candidate="c", level=1, value="a.c:1", outcome="wrong")
    assert answer_of(SimpleNamespace(ledger=[wrong], queue=[]), candidate, 1) == "a.c:9"
