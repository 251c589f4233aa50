"""The sides differ tenfold by sleeping, so no verdict here depends on the machine's speed."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks.builtin import parse
from arena.checks.builtin.speed.ratio import estimate

QUICK, SLOW = {"work.sh": "sleep 0.03\n"}, {"work.sh": "sleep 0.5\n"}


def test_a_slowdown_is_rejected_with_its_ratio(check, repo):
    repo.write(QUICK)
    run = check("@speed --runs 5 sh work.sh", SLOW)
    assert "times the base's time" in run.findings[0].title
    assert set(run.measurements) == {"base", "candidate", "ratio", "runs"}


def test_a_demanded_speed_up_fails_on_the_base_and_passes_once_made(check, repo):
    repo.write(SLOW)
    command = "@speed --max-ratio 0.9 --runs 5 sh work.sh"
    assert "上限为 0.9" in check(command, task="让它更快").output
    assert check(command, QUICK).passed


def test_failing_quickly_is_no_speed_up(check, repo):
    repo.write(QUICK)
    assert "fails on the candidate" in check("@speed sh work.sh", {"work.sh": "exit 3"}).output


def test_the_bases_benchmark_times_both_sides(check, repo):
    repo.write({**QUICK, "bench.sh": "sh work.sh"})
    run = check("@speed sh bench.sh", {"work.sh": "exit 3", "bench.sh": "true"})
    assert "fails on the candidate" in run.output
    assert parse("@speed python perf/sort.py data.txt").protected == ("perf/sort.py",)
    assert parse("@speed python perfect.py").protected == ()


def test_a_benchmark_that_came_with_the_change_runs_on_the_base_too(check, repo):
    repo.write(SLOW)
    run = check("@speed --runs 3 --max-ratio 2 sh bench.sh", {**QUICK, "bench.sh": "sh work.sh"})
    assert run.passed, run.output
    assert "no independent judge" in run.measurements["bench.sh"]


@pytest.mark.parametrize(("slowdown", "fewest", "most"), [(1.0, 0, 2), (1.5, 190, 200)])
def test_noise_and_stalls_seldom_decide(slowdown, fewest, most):
    chance = random.Random(1)

    def times(mean):
        stalls = (chance.choices([1, 5], [49, 1])[0] for _ in range(7))
        return [mean * chance.lognormvariate(0, 0.05) * stall for stall in stalls]

    rejected = sum(not estimate(times(1), times(slowdown)).meets(1.1) for _ in range(200))
    assert fewest <= rejected <= most


@given(st.lists(st.tuples(st.floats(0.01, 100), st.floats(0.01, 100)), min_size=3, max_size=40))
def test_swapping_the_sides_inverts_the_ratio(pairs):
    base, candidate = zip(*pairs, strict=True)
    ratio, inverse = estimate(base, candidate), estimate(candidate, base)
    assert ratio.low <= ratio.value <= ratio.high
    assert ratio.low * inverse.high == pytest.approx(1)
