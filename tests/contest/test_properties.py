import contextlib
import csv
import io
import itertools
import json
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.contest import answers
from arena.contest.candidate import MOVES, IllegalMove, Level
from arena.contest.platforms.command import read_response, read_snapshot
from arena.contest.platforms.ctfd import read_reply
from arena.contest.platforms.practice import Penalties
from arena.contest.platforms.rows import read_rows
from arena.core.errors import SetupError, UsageError
from tests.contest.table import Killed, Table

NAMES = st.sampled_from("challenges id tracks wrong cap outcome data status message wait".split())
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=5) | st.just("wrong"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=8,
)
few = settings(max_examples=50)


@pytest.mark.parametrize("start", MOVES)
@pytest.mark.parametrize("end", MOVES)
def test_only_the_listed_moves_are_legal(start, end):
    legal = {
        ("pending", "ready"),
        ("pending", "needs-review"),
        ("pending", "rejected"),
        ("ready", "hit"),
        ("ready", "needs-review"),
        ("ready", "rejected"),
        ("needs-review", "pending"),
    }
    with contextlib.nullcontext() if (start, end) in legal else pytest.raises(IllegalMove):
        assert Level(start).move(end, grounds="wrong-answer").state == end
    with pytest.raises(IllegalMove) if start in ("hit", "rejected") else contextlib.nullcontext():
        assert Level(start).reach(end, grounds="wrong-answer").state == end
    with pytest.raises(IllegalMove):
        Level(start).move("rejected")


@pytest.mark.parametrize("seed", range(6))
def test_no_run_of_crashes_repeats_an_answer_or_touches_the_reserve(world, tmp_path, seed):
    dice = random.Random(seed)
    table = Table(world, tmp_path, penalties=Penalties(cap=3, one_track=seed % 2 == 0))
    table.approve("alpha", "copy", 2, "base")
    table.approve("alpha", "close", 3, "CWE-1")
    truth = {}

    def send(submission):
        fate = dice.random()
        if fate > 0.05:
            truth[submission.id] = table.platform.deliver(submission)
        if fate < 0.5:
            raise dice.choice([Killed, TimeoutError])
        return truth[submission.id]

    for _ in range(30):
        table.platform.trouble = send
        try:
            table.submit(*dice.choice(list(world.facts)), dice.choice([None, None, None, 1, 2, 3]))
        except Killed:
            table.restart()
    table.gate.sync()
    sent = Counter((s.challenge, s.level > 1 and s.track, s.value) for s in table.platform.received)
    assert set(sent.values()) == {1}
    assert all(challenge.wrong <= 2 for challenge in table.platform.snapshot().challenges)
    known = {a.id: a.outcome for a in table.view.ledger if a.outcome != "unknown"}
    assert known == {name: response.outcome for name, response in truth.items()}
    assert "refused" not in known.values()


@few
@given(VALUES, st.sampled_from([200, 403, 500]))
def test_any_reply_is_read_or_refused_in_words(value, status):
    text = json.dumps(value).encode()
    with contextlib.suppress(SetupError):
        assert all(one.wrong >= 0 for one in read_snapshot(text).challenges)
    with contextlib.suppress(SetupError):
        assert read_response(text).outcome == value["outcome"]
    with contextlib.suppress(SetupError):
        assert read_reply(status, value).outcome == "refused"


@few
@given(
    st.lists(
        st.text('ab,;"\n\t中', min_size=1).map(lambda text: f"x{text}x"), min_size=2, max_size=6
    ),
    st.sampled_from(",;\t"),
)
def test_rows_survive_csv_and_json(cells, delimiter):
    rows = [{"one": first, "two": second} for first, second in itertools.pairwise(cells)]
    text = io.StringIO()
    writer = csv.DictWriter(text, ["one", "two"], delimiter=delimiter, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    for saved in (text.getvalue(), json.dumps(rows, indent=1), "\n".join(map(json.dumps, rows))):
        found = read_rows(saved, "f", lambda name: name if name in rows[0] else None)
        assert [row for _, row in found] == rows


@few
@given(st.text('{}[]",:\n\0 one1'))
def test_any_text_gives_rows_or_one_message(text):
    with contextlib.suppress(UsageError):
        assert all(row for _, row in read_rows(text, "f", lambda name: name or None))


@few
@given(st.text("ab/.{}: 中", min_size=1).map(lambda text: f"x{text}x"), st.integers(1, 9999))
def test_answers_keep_their_meaning_through_formats(path, number):
    assert answers.location(f" {path}:{number} ") == (path, number)
    assert answers.formatted("f{{file}#{line}}", 1, f"{path}:{number}") == f"f{{{path}#{number}}}"
    assert answers.weakness(f"cwe_{number}") == answers.weakness(str(number)) == f"CWE-{number}"
