from tests.drills import contest


def test_the_drill_loses_and_repeats_nothing(tmp_path):
    counts = contest.run(tmp_path)
    assert {name: counts[name] for name in contest.FAULTS} == dict.fromkeys(contest.FAULTS, 0)
    assert counts["commits sifted in the outage"] == counts["commits"] == 180
    assert (counts["senders killed before the reply"], counts["team server outages"]) == (4, 2)
    assert counts["tracks closed"] == 8
