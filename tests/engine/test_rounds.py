"""The round: what is approved, what ends a run, and which candidate is kept."""

from pathlib import Path

import pytest

from arena import ArenaError, Attempt, Observation
from tests.support.cast import EVEN, FIX, ODD, QUICK, UNIT_TESTS, Critic, Writer, run, wrong
from tests.support.project import BUGGY, FIXED

BREAKS = {"stats.py": "def median(values):\n    return None\n"}
TAMPERS = {"test_stats.py": UNIT_TESTS.replace("12.5", "13")}
REMARK = {"file": "stats.py", "quote": "ordered = sorted(values)", "severity": "P2"}


def test_a_fix_is_approved_and_the_users_tree_is_untouched(red):
    solver, critic = Writer(FIX), Critic()
    result = run(red, solver, critic)
    assert (result.status, result.proof, result.reason) == ("approved", "fixed", "converged")
    assert (result.tests.fixed, result.rounds, result.score) == ((EVEN,), 1, 0)
    assert red.read("stats.py") == BUGGY and red.git("status", "--porcelain") == ""
    assert "13 != 12.5" in solver.briefs[0].text
    assert "PRIVATE" not in repr(critic.dossiers) and "+    return (" in critic.dossiers[0].diff
    red.git("apply", result.patch)
    assert red.read("stats.py") == FIXED


def test_saying_done_changes_nothing(red):
    critic = Critic()
    result = run(red, Writer(Attempt("Done and committed.")), critic)
    assert (result.status, result.reason, result.rounds) == ("rejected", "no_change", 3)
    assert (result.patch, result.tests.still_failing, critic.dossiers) == (None, (EVEN,), [])


@pytest.mark.parametrize(
    ("turns", "rounds"), [([wrong(1)], 4), ([wrong(1), wrong(2)] * 4, 5)], ids=["same", "abab"]
)
def test_an_outside_solver_is_stuck_at_its_third_repeat(red, turns, rounds):
    result = run(red, Writer(*turns))
    assert (result.status, result.reason, result.rounds) == ("rejected", "stuck", rounds)


def test_a_failure_goes_to_a_reviewer_only_when_it_returns(red):
    solver = Writer(wrong(1), wrong(2), FIX)
    critic = Critic([{**REMARK, "title": "Take the mean"}], [])
    assert run(red, solver, critic).status == "approved"
    assert [dossier.round for dossier in critic.dossiers] == [2, 3]
    assert ["Take the mean" in brief.text for brief in solver.briefs] == [False, False, True]


def test_editing_the_test_is_tampering_and_the_next_round_starts_without_it(red):
    assert run(red, Writer(TAMPERS)).reason == "tampering"
    solver = Writer(TAMPERS, FIX)
    result = run(red, solver)
    assert result.status == "approved" and "test_stats" not in Path(result.patch).read_text()
    assert solver.saw[1]["test_stats.py"] == UNIT_TESTS and "undone" in solver.briefs[1].text


def test_a_removed_test_is_named(red):
    fewer = UNIT_TESTS.replace("def test_odd", "def odd")
    result = run(red, Writer({**FIX, "test_stats.py": fewer}), max_rounds=1)
    assert (result.reason, result.tests.missing) == ("needs_user", (ODD,))


def test_the_best_candidate_is_kept_and_is_where_the_next_round_starts(red):
    solver = Writer(wrong(1), BREAKS, {"other.py": "", **BREAKS})
    result = run(red, solver, max_rounds=3)
    assert solver.saw[2]["stats.py"] == wrong(1)["stats.py"]
    assert (result.reason, result.tests.broken) == ("checks_failed", ())
    assert "# try 1" in Path(result.patch).read_text()


def test_a_fresh_p2_every_round_ends_at_the_cap(red):
    solver = Writer(*({"stats.py": f"{FIXED}# {n}\n"} for n in range(3)))
    turns = [[{**REMARK, "title": f"Edge {n}"}] for n in range(3)]
    turns[2].append({**REMARK, "severity": "P1", "title": "Worse"})
    result = run(red, solver, Critic(*turns), strict_review=True, max_rounds=3)
    assert (result.reason, result.rounds, result.score) == ("findings", 3, 20)
    assert "+# 1" in Path(result.patch).read_text()


def test_mended_work_gets_a_new_review_and_findings_keep_their_ids(red):
    solver = Writer(*({"stats.py": f"{FIXED}# {n}\n"} for n in range(3)))
    critic = Critic([REMARK], [{**REMARK, "title": "In other words"}], [])
    result = run(red, solver, critic, strict_review=True)
    assert (result.status, result.rounds, len(critic.dossiers)) == ("approved", 3, 3)
    assert solver.briefs[1].findings[0].id == solver.briefs[2].findings[0].id


def test_a_confirming_round_reviews_again_and_calls_no_solver(red):
    solver, critic = Writer(FIX), Critic()
    result = run(red, solver, critic, clean_rounds=2)
    assert (result.status, result.rounds) == ("approved", 2)
    assert (len(solver.briefs), len(critic.dossiers)) == (1, 2)


def test_giving_up_is_sent_back_once_and_then_reported_in_its_own_words(red):
    refusal = Attempt("The tests contradict the task", gave_up=True)
    result = run(red, Writer(refusal))
    assert (result.reason, result.rounds) == ("gave_up", 2)
    assert "The tests contradict the task" in result.message
    assert run(red, Writer(refusal, FIX)).status == "approved"


def test_a_holdout_judges_and_is_never_shown(red):
    holdout = "python -c 'from stats import median; assert median([70, 90]) == 80, \"HIDDEN\"'"
    narrow = FIXED.replace("    return", "    if len(values) < 3:\n        return 0\n    return")
    solver, critic = Writer({"stats.py": narrow}, FIX), Critic()
    result = run(red, solver, critic, holdouts=[holdout])
    assert (result.status, result.rounds) == ("approved", 2)
    for shown in (solver.briefs, critic.dossiers, Path(result.receipt).read_text()):
        assert "HIDDEN" not in str(shown)


def test_with_no_check_the_projects_own_is_found_and_applies_only_to_code(red):
    result = run(red, Writer(FIX), checks=[])
    assert result.proof == "fixed" and "own check" in result.notes[-1]
    result = run(red, Writer({"guide.md": "# Medians\n"}), checks=[], task="Write an article.")
    assert (result.status, result.proof) == ("approved", "none")


def test_tests_that_come_with_new_work_must_pass_and_count_as_its_own(repo):
    files = {"stats.py": BUGGY, "test_stats.py": UNIT_TESTS}
    result = run(repo, Writer(files, {**files, **FIX}), checks=[])
    assert (result.status, result.rounds, result.proof_by) == ("approved", 2, "solver")


def test_a_check_can_be_a_python_object(red):
    class Even:
        name = "even"

        def observe(self, desk):
            said = desk.run("python -c 'import stats; print(stats.median([1, 2]))'").output
            return Observation(said.strip() == "1.5", said)

    result = run(red, Writer(wrong(1), FIX), checks=[Even()])
    assert (result.status, result.rounds, result.proof) == ("approved", 2, "fixed")


def test_one_object_cannot_fill_both_seats(red):
    class Both(Writer, Critic):
        pass

    both = Both(FIX)
    with pytest.raises(ArenaError, match="own work"):
        run(red, both, both)


def test_a_reviewer_that_crashes_approves_nothing(red):
    result = run(red, Writer(FIX), Critic([{"severity": "high"}]))
    assert (result.status, result.reason, result.exit_status) == ("error", "reviewer", 3)


def test_the_whiteboard_is_live_and_in_the_tasks_language(red):
    seen = []

    class Looking(Critic):
        def review(self, dossier, desk):
            seen.append(next(red.path.glob(".arena/runs/*/WHITEBOARD.md")).read_text())
            return []

    task = "修复 median：偶数长度时取中间两个数的平均值 <script>"
    result = run(red, Writer(wrong(1), FIX), Looking(), task=task)
    assert "## 3. 评审 🟡" in seen[0] and "## 4. Arena 的裁决 ⏳" in seen[0]
    final = Path(result.whiteboard).read_text()
    assert final.count("✅") == 4 and "未通过" in final and QUICK in final and "最多 8 轮" in final
