from tests.drills.fleet import drill, wrong


def test_a_kill_a_freeze_and_a_crash_cost_no_verdict_and_no_finished_call(site):
    counts = drill(site, runs=6, jobs=1)
    assert wrong(counts) == {}
    assert counts["runs taken over"][0] >= 2
