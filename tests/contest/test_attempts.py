"""How attempts are spent: by expected gain, shared among a fix's parts, and in the right format."""

from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.contest import chances, review
from arena.contest.candidate import Option
from arena.contest.platform import Response
from arena.contest.platforms.practice import Penalties
from arena.contest.play import PlayLimits, play
from arena.contest.records import Found, Lease, Traced
from arena.contest.scanning.worker_pool import WorkerPool
from arena.core.errors import UsageError
from arena.settings import Settings
from tests.contest.table import Table
from tests.drills.contest_story import FAULTS

OTHERS = [digit * 40 for digit in "123456789"]


def traced(table, module, kind, *faults):
    """Record a trace whose faults have these origins, and the true lines and classes."""
    fix, own = table.world.facts[module, kind]["fix"], table.candidate(module, kind)
    found = tuple(
        Found(part=part, options=(lines or own.level(1).options, origins, own.level(3).options))
        for part, (lines, origins) in enumerate(faults, 1)
    )
    lease = Lease(id="own", worker="test", job="trace", commits=(fix,), until=0)
    for record in (lease, Traced(lease="own", fix=fix, faults=found)):
        table.contest.record(lambda _, record=record: record)


def origins(*pairs, proven=False):
    return tuple(Option(value, confidence, "", proven) for value, confidence in pairs)


def played(table, **limits):
    pool = WorkerPool(
        contest=table.contest, project=table.file.parent, settings=Settings(), workers=1
    )
    return play(pool, table.gate, PlayLimits(traces=0, **limits))


def sent(table, module, level):
    return [s.value for s in table.platform.received if (s.challenge, s.level) == (module, level)]


def test_the_likeliest_origin_goes_first_though_only_another_is_proven(table, world):
    right = world.facts["alpha", "copy"]["introduced"]
    both = origins((right, 0.57)) + origins((OTHERS[0], 0.19), proven=True)
    traced(table, "alpha", "copy", ((), both))
    assert [table.outcome("alpha", "copy") for _ in range(2)] == ["accepted"] * 2


def test_play_spends_spare_attempts_on_a_level_that_submit_leaves_for_review(table, world):
    right = world.facts["alpha", "copy"]["introduced"]
    traced(table, "alpha", "copy", ((), origins((OTHERS[0], 0.4), (right, 0.1))))
    table.outcome("alpha", "copy")
    assert table.codes("alpha", "copy") == {"not-ready", "no-evidence"}
    assert any("play`: 1 unproven answer" in step for step in table.view.next_steps)
    assert played(table).stalled == ()
    assert table.states("alpha", "copy") == ["hit"] * 3


@pytest.mark.parametrize("reserve", [1, 3])
def test_guesses_stop_at_the_reserve_and_play_says_so(world, tmp_path, reserve):
    table = Table(world, tmp_path, penalties=Penalties(cap=5), reserve=reserve)
    traced(table, "alpha", "copy", ((), origins(*((one, 0.1) for one in OTHERS))))
    (stall,) = played(table).stalled
    alpha = table.platform.snapshot().challenge("alpha")
    assert (alpha.wrong, alpha.locked) == (5 - reserve, False)
    assert stall.challenge == "alpha" and f"the reserve is {reserve}" in stall.why


def test_a_track_that_can_be_closed_comes_before_guesses_at_an_open_one(world, tmp_path):
    table = Table(world, tmp_path, penalties=Penalties(cap=3))
    traced(table, "alpha", "copy", ((), origins(*((one, 0.05) for one in OTHERS))))
    table.outcome("alpha", "copy")
    played(table)
    assert table.states("alpha", "close") == ["hit"] * 3


def test_play_never_sends_a_suggestion_for_which_git_shows_nothing(table):
    traced(table, "alpha", "copy", ((), origins((OTHERS[0], 0.0))))
    (stall,) = played(table, least=0).stalled
    assert OTHERS[0] not in sent(table, "alpha", 2) and "is not proven" in stall.why


def test_what_the_platform_says_of_one_part_reaches_the_other(world, tmp_path):
    table, fact = Table(world, tmp_path), world.facts["alpha", "copy"]
    key = tuple(replace(one, introduced=(fact["introduced"],)) for one in world.key)
    table.platform.inner.create(key, Penalties())
    first = origins((OTHERS[0], 0.5), (fact["introduced"], 0.3), proven=True)
    lines = table.candidate("alpha", "close").level(1).options
    traced(
        table,
        "alpha",
        "copy",
        ((), first),
        (lines, origins((OTHERS[0], 0.4), (OTHERS[2], 0.2), proven=True)),
    )
    assert [table.outcome("alpha", "copy") for _ in range(3)] == ["accepted", "wrong", "accepted"]
    part = world.id("alpha", "copy") + "-2"
    assert table.gate.submit(part).attempt.outcome == "accepted"
    assert table.gate.submit(part).attempt.value == fact["introduced"]


class WantsFlags:
    """A platform that takes only `flag{...}`."""

    def __init__(self, inner):
        self.inner, self.snapshot = inner, inner.snapshot

    def submit(self, submission):
        is_flag = submission.answer == f"flag{{{submission.value}}}"
        return self.inner.submit(submission if is_flag else replace(submission, value="none:1"))


def test_an_answer_that_was_wrong_in_one_format_is_sent_once_in_another(table, world):
    def use(template):
        rules = replace(world.rules, formats=(template, "{commit}", "{cwe}"))
        table.contest.record(lambda _: rules)

    table.platform.inner = WantsFlags(table.platform.inner)
    assert [table.outcome("alpha", kind) for kind in ("copy", "decoy")] == ["wrong"] * 2
    review.reject(table.contest, world.id("alpha", "close"), 1, "wrong-answer", "I tried it")
    use("flag{{file}:{line}}")
    assert not table.view.strategy and table.states("alpha", "close")[0] == "rejected"
    assert [table.outcome("alpha", kind) for kind in ("copy", "decoy")] == ["accepted", "wrong"]
    use("{file}:{line}")
    assert "in-ledger" in table.codes("alpha", "decoy") & table.codes("alpha", "copy", 1)


def test_a_level_is_reopened_after_a_wrong_answer_and_not_before(table, world):
    table.outcome("alpha", "copy")
    table.approve("alpha", "copy", 2, "base")
    with pytest.raises(UsageError, match="is ready"):
        review.reopen(table.contest, world.id("alpha", "copy"), 2)
    table.outcome("alpha", "copy")
    assert review.reopen(table.contest, world.id("alpha", "copy"), 2).level(2).state == "pending"


class Forgiving:
    """Like CTFd with `max_attempts_behavior=timeout`: wrong answers lapse after a few looks."""

    def __init__(self, inner, cap):
        self.inner, self.cap, self.recent = inner, cap, []

    def snapshot(self):
        self.recent = [(name, looks - 1) for name, looks in self.recent if looks]
        whole = self.inner.snapshot()
        counted = (replace(c, cap=self.cap, wrong=self.count(c.id)) for c in whole.challenges)
        return replace(whole, challenges=tuple(counted))

    def count(self, challenge):
        return sum(name == challenge for name, _ in self.recent)

    def submit(self, submission):
        assert self.count(submission.challenge) < self.cap
        response = self.inner.submit(submission)
        self.recent += [(submission.challenge, 3)] * (response.outcome == "wrong")
        is_last = self.count(submission.challenge) == self.cap
        return replace(response, wait=0.3 * is_last)


@pytest.mark.parametrize(("cap", "reserve"), [(1, 0), (2, 1)])
def test_play_waits_for_attempts_that_come_back(world, tmp_path, cap, reserve):
    table = Table(world, tmp_path, reserve=reserve)
    table.contest.record(lambda state: replace(state.rules, platform="ctfd"))
    table.platform.inner = Forgiving(table.platform.inner, cap)
    for name in [c.id for c in table.contest.read().candidates.values()]:
        if name != world.id("alpha", "copy"):
            review.reject(table.contest, name, 1, "refactoring-only", "")
    right = world.facts["alpha", "copy"]["introduced"]
    traced(table, "alpha", "copy", ((), origins((OTHERS[0], 0.4), (OTHERS[1], 0.3), (right, 0.1))))
    assert played(table).why == "done"
    assert table.states("alpha", "copy") == ["hit"] * 3


def test_play_ends_well_where_ctfd_keeps_the_attempts(world, tmp_path):
    table = Table(world, tmp_path, penalties=Penalties(cap=2))
    table.contest.record(lambda state: replace(state.rules, platform="ctfd"))
    table.outcome("alpha", "decoy")
    for kind in FAULTS:
        review.reject(table.contest, world.id("beta", kind), 1, "refactoring-only", "")
    ending = played(table, seconds=3)
    assert ending.why == "done" and "the reserve is 1" in ending.stalled[0].why


def test_play_says_why_it_stops_once_the_platform_keeps_no_result(table):
    table.platform.deliver = lambda _: Response("accepted", "Correct")
    stalled = played(table).stalled
    assert len(table.view.ledger) == len(stalled) == 2
    assert all("contest has ended" in stall.why for stall in stalled)


RANKINGS = st.lists(st.floats(0.001, 0.25), min_size=1, max_size=4).map(
    lambda found: [(chance, None) for chance in sorted(found, reverse=True)]
)


@settings(max_examples=50)
@given(st.floats(0.01, 0.5), st.lists(RANKINGS, max_size=2), st.integers(1, 9))
def test_gain_grows_with_the_chance_and_with_the_attempts_left(chance, later, spare):
    gain = chances.line_gain(chance, later, spare)
    assert 0 < gain < chances.line_gain(chance * 2, later, spare)
    assert (
        gain
        <= chances.line_gain(chance, later, spare + 1)
        <= chances.line_gain(chance, later, None)
    )
