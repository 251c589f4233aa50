from tests.drills.kills import COMMANDS, FAULTS, drill


def test_kills_repeat_no_call_and_lose_no_edit(tmp_path):
    counts = drill(tmp_path, kills=len(COMMANDS))
    assert [counts[f"kills of {name}"] for name in COMMANDS] == [1] * len(COMMANDS)
    assert {fault: counts[fault] for fault in FAULTS if counts[fault]} == {}
    assert counts["calls finished"] and counts["edits saved"]
