import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from arena.contest import review
from arena.contest.platform import Response, Submission
from arena.contest.platforms.practice import Penalties
from arena.contest.play import PlayLimits, play
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.store import Contest
from arena.contest.submission.gate import SubmissionGate
from arena.core.errors import SetupError, UsageError
from arena.journal.journal import Journal
from arena.settings import Settings
from tests.contest.table import Table


def by_hand(table, module, value):
    sent = Submission(id="x", challenge=module, track=None, level=1, value=value, answer=value)
    return table.platform.inner.submit(sent)


def test_a_track_is_closed_level_by_level_with_snapshots_around_each_answer(table, world):
    assert [table.outcome("alpha", "close") for _ in range(3)] == ["accepted"] * 3
    fact, state = world.facts["alpha", "close"], table.contest.read()
    assert [s.answer for s in table.platform.received] == [
        fact[name] for name in ("location", "introduced", "cwe")
    ]
    assert table.states("alpha", "close") == ["hit"] * 3
    for attempt in state.ledger.values():
        around = (state.snapshots[at].challenge("alpha") for at in (attempt.before, attempt.after))
        assert [one.track("2").level for one in around] == [attempt.level - 1, attempt.level]
    assert table.codes("alpha", "close") == {"not-ready", "already-accepted", "in-ledger"}


def test_every_reason_is_listed_at_once(world, tmp_path):
    table = Table(world, tmp_path, penalties=Penalties(cap=2, lock_after=1))
    assert table.outcome("alpha", "decoy") == "wrong"
    limits = {"reserve", "cooldown", "locked"}
    assert table.codes("alpha", "decoy") == {"not-ready", "in-ledger", *limits}
    assert table.codes("alpha", "copy", 2) == {"unclear", "earlier-level", *limits}
    assert table.outcome("beta", "copy") == "accepted"


def test_a_cooldown_passes(world, tmp_path):
    now = [0.0]
    table = Table(world, tmp_path, penalties=Penalties(cooldown=60), clock=lambda: now[0])
    table.outcome("alpha", "decoy")
    assert table.codes("alpha", "copy") == {"cooldown"}
    now[0] = 61
    assert table.outcome("alpha", "copy") == "accepted"


def test_only_the_active_track_takes_answers(world, tmp_path):
    table = Table(world, tmp_path, penalties=Penalties(one_track=True))
    table.outcome("alpha", "copy")
    assert table.codes("alpha", "close") == {"unclear"}
    assert [table.outcome("alpha", "copy") for _ in range(2)] == ["accepted"] * 2
    assert table.outcome("alpha", "close") == "accepted"


def test_nothing_leaves_without_a_fresh_snapshot(table):
    table.gate.sync()
    table.platform.down = SetupError("The platform is down")
    assert table.codes("alpha", "copy") == {"no-snapshot"}


def test_a_dry_run_sends_nothing(table):
    decision = table.submit("alpha", "copy", send=False)
    assert decision.move.proven and not decision.refusals
    assert not table.platform.received and not table.view.ledger


def test_a_wrong_origin_leaves_the_line_a_hit_and_the_next_answer_ready(table):
    table.outcome("alpha", "copy")
    table.approve("alpha", "copy", 2, "base")
    assert table.outcome("alpha", "copy") == "wrong"
    assert table.states("alpha", "copy") == ["hit", "ready", "ready"]
    with pytest.raises(UsageError, match="turned down"):
        table.approve("alpha", "copy", 2, "base")
    assert table.outcome("alpha", "copy") == "accepted"


def test_a_rejected_level_is_final_and_a_new_answer_goes_to_a_copy(table, world):
    table.outcome("alpha", "copy")
    review.reject(table.contest, world.id("alpha", "copy"), 2, "risk-in-parent", "")
    assert table.codes("alpha", "copy") == {"not-ready"}
    copy = table.approve("alpha", "copy", 2, world.facts["alpha", "copy"]["introduced"])
    assert table.gate.submit(copy.id).attempt.outcome == "accepted"
    assert table.states("alpha", "copy")[:2] == ["hit", "rejected"]


def test_an_answer_for_which_git_shows_nothing_is_never_sent(table, world):
    review.reject(table.contest, world.id("beta", "copy"), 1, "refactoring-only", "")
    state = table.contest.read()
    found = table.candidate("alpha", "copy")
    guess = replace(found.level(1).options[0], proven=False, confidence=0.0)
    # Even a level that were ready by mistake would not get it through.
    state.candidates[found.id] = found.with_level(1, replace(found.level(1), options=(guess,)))
    assert table.codes("alpha", "copy") == {"no-evidence"}
    assert table.codes("beta", "copy") == {"not-ready"}


def test_a_line_outside_the_challenges_scope_is_not_sent_in_place_of_a_wrong_one(table):
    found = table.candidate("alpha", "decoy")
    (line,) = found.level(1).options
    level = replace(found.level(1), options=(replace(line, value="other.c:1"), line))
    table.contest.read().candidates[found.id] = found.with_level(1, level)
    assert table.outcome("alpha", "decoy") == "wrong"
    assert "in-ledger" in table.codes("alpha", "decoy")


@pytest.mark.parametrize(("kind", "outcome"), [("copy", "accepted"), ("decoy", "wrong")])
def test_a_crash_after_the_answer_left_spends_no_second_attempt(table, kind, outcome):
    table.crash("alpha", kind, delivered=True)
    assert table.view.ledger[0].outcome == "unknown"
    assert table.outcome("alpha", kind) == outcome and len(table.platform.received) == 1
    assert "in-ledger" in table.codes("alpha", kind, 1)
    (attempt,) = table.view.ledger
    assert (attempt.outcome, attempt.source) == (outcome, "reconciled")
    assert table.candidate("alpha", kind).track == ("1" if kind == "copy" else None)


def test_a_time_out_is_reconciled_at_once(table):
    def late(submission):
        table.platform.deliver(submission)
        raise TimeoutError

    table.platform.trouble = late
    assert table.outcome("alpha", "copy") == "accepted"
    assert len(table.platform.received) == 1


def test_an_answer_that_never_landed_is_sent_again_only_on_a_persons_word(table, monkeypatch):
    table.crash("alpha", "copy", delivered=False)
    assert table.codes("alpha", "close") == {"outcome-unknown"}
    later = time.time() + 100
    monkeypatch.setattr(time, "time", lambda: later)
    (attempt,) = table.gate.sync()
    assert attempt.outcome == "unseen" and table.states("alpha", "copy")[0] == "needs-review"
    assert "in-ledger" in table.codes("alpha", "copy")
    review.resolve(table.contest, attempt.id, "refused", None)
    assert table.outcome("alpha", "copy") == "accepted"


def test_counts_that_could_mean_either_stay_unknown(table):
    table.crash("alpha", "copy", delivered=True)
    by_hand(table, "alpha", "src/alpha.c:1")
    assert not table.gate.sync()
    review.resolve(table.contest, table.view.ledger[0].id, "accepted", None)
    assert table.outcome("alpha", "copy") == "accepted"
    assert table.platform.received[-1].level == 2


def test_a_refusal_by_the_platform_costs_nothing_and_is_waited_out(table, monkeypatch):
    table.platform.trouble = lambda _: Response("refused", "Too fast", wait=500)
    assert table.outcome("alpha", "copy") == "refused"
    assert table.codes("alpha", "copy") == {"cooldown"}
    later = time.time() + 501
    monkeypatch.setattr(time, "time", lambda: later)
    assert table.outcome("alpha", "copy") == "accepted"


def test_the_track_is_read_from_the_snapshots_if_the_platform_does_not_say(table):
    table.platform.trouble = lambda sent: replace(table.platform.deliver(sent), track=None)
    assert table.submit("alpha", "close").attempt.track == "2"


def test_a_track_that_was_opened_by_hand_can_be_taken_over(table, world):
    by_hand(table, "alpha", world.facts["alpha", "copy"]["location"])
    assert table.outcome("alpha", "copy") == "duplicate"
    assert table.states("alpha", "copy")[0] == "needs-review"
    review.assign(table.contest, world.id("alpha", "copy"), "alpha", "1")
    assert table.outcome("alpha", "copy") == "accepted"


def test_gates_that_share_no_lock_still_send_once(table, world, tmp_path):
    def race(number):
        contest = Contest(Journal.open(table.file, world.keys))
        gate = SubmissionGate(contest, table.platform, tmp_path / f"lock-{number}")
        return gate.submit(world.id("alpha", "decoy"), 1).attempt

    with ThreadPoolExecutor(6) as pool:
        # A gate that looks while the answer is in flight reports that same attempt.
        assert len({attempt.id for attempt in pool.map(race, range(6)) if attempt}) == 1
    assert len(table.platform.received) == 1


def test_values_that_the_format_makes_one_answer_are_sent_once(world, tmp_path):
    table = Table(world, tmp_path, formats=("{file}", "{commit}", "{cwe}"))
    assert table.outcome("alpha", "decoy") == "wrong"
    assert "in-ledger" in table.codes("alpha", "copy")
    assert table.outcome("beta", "copy") == "accepted"


def test_play_sends_no_answer_whose_chance_rounds_to_nothing(table):
    table.outcome("alpha", "copy")
    state, found = table.contest.read(), table.candidate("alpha", "copy")
    faint = replace(found.level(2).options[0], confidence=0.0)
    state.candidates.clear()
    state.candidates[found.id] = found.with_level(2, replace(found.level(2), options=(faint,)))
    pool = WorkerPool(
        contest=table.contest, project=table.file.parent, settings=Settings(), workers=1
    )
    assert play(pool, table.gate, PlayLimits(traces=0)).why == "done"
    assert len(table.platform.received) == 1
