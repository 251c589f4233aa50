"""Reading what the programs print, and choosing the words that start them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.external import outside
from arena.agents.external.command import attempt_from
from arena.agents.external.presets import PRESETS, PresetProgram
from arena.agents.external.turns import Turn
from arena.core.budget import Usage
from arena.core.errors import UsageError
from arena.settings import Settings
from tests.integrations.formats import FORMATS, claude, lines

names = st.sampled_from(sorted(FORMATS))
junk = st.sampled_from([None, True, -1, 1e400, float("nan"), 10**400, "", "\ud800", [], [1], {}])


def read(name, *chunks):
    turn, notes = Turn(), []
    transcript = PRESETS[name].transcript(turn, notes.append)
    for chunk in chunks:
        transcript.feed(chunk)
    transcript.flush()
    return turn, notes, transcript.is_closed


@given(names, st.text(st.characters(exclude_characters="\0", codec="utf-8")), st.integers(1, 90))
def test_the_reading_does_not_depend_on_how_the_output_is_cut(name, said, size):
    data = b"Warning: not JSON \xff\r\n" + lines(FORMATS[name](said)).rstrip("\n").encode()
    turn, notes, is_closed = read(name, *(data[n : n + size] for n in range(0, len(data), size)))
    assert (turn.said, turn.failure, is_closed) == (said, "", True)
    assert turn.usage == Usage(1, 1000, 50, 0.25 if name == "claude" else None, 900)
    assert sum("sign.txt" in note for note in notes) == 1


def spoil(value, data):
    if data.draw(st.integers(0, 7)) == 0:
        return data.draw(junk)
    if isinstance(value, dict):
        return {key: spoil(item, data) for key, item in value.items()}
    return [spoil(item, data) for item in value] if isinstance(value, list) else value


@given(names, st.data())
def test_misshapen_events_give_nothing_that_the_journal_cannot_keep(name, data):
    events = [spoil(event, data) for event in FORMATS[name]("Done.")]
    turn, notes, _ = read(name, lines(events).encode(errors="backslashreplace"))
    assert turn.usage.tokens >= 0
    assert turn.usage.cost is None or 0 <= turn.usage.cost < float("inf")
    assert "\ud800" not in "".join((turn.said, turn.failure, *notes))


def test_claudes_spending_is_known_before_its_result():
    turn, _, is_closed = read("claude", lines(claude("Done.")[:-1]).encode())
    assert (turn.usage, is_closed) == (Usage(1, 1000, 1, None, 900), False)


def test_a_users_flag_replaces_the_default_and_stays_one_word():
    words = PresetProgram("codex", ("-s", "read-only", "-m", "a b; c"), False, 5).words(True)
    assert "--sandbox" not in words
    assert words[-4:] == ["-s", "read-only", "-m", "a b; c"]
    assert "yolo" not in PresetProgram("gemini", ("--approval-mode=plan",), False, 5).words(True)


@pytest.mark.parametrize("reviews", [False, True])
@pytest.mark.parametrize(
    ("name", "word"), [("claude", "bypass"), ("codex", "danger-full-access"), ("gemini", "yolo")]
)
def test_a_program_may_run_any_command_only_while_it_is_confined(name, word, reviews):
    program = PresetProgram(name, (), reviews, 5)
    assert word in " ".join(program.words(True))
    assert word not in " ".join(program.words(False))


@pytest.mark.parametrize("spec", ["", " ", "cursor", "acp:", "acp: ", "claude 'open", "Claude;x"])
def test_an_unknown_agent_is_bad_usage(spec):
    with pytest.raises(UsageError, match=r"^--agent cannot be"):
        outside.solver(Settings(agent=spec))
    with pytest.raises(UsageError, match=r"^--reviewer-agent cannot be"):
        outside.respondent(spec, Settings(), "reviewer")


@pytest.mark.parametrize("line", ["GIVE UP: no way", "**GIVE UP:** no way", "**GIVE UP: no way**"])
def test_only_the_last_line_gives_up(line):
    attempt = attempt_from(f"I looked.\n{line}\n")
    assert (attempt.gave_up, attempt.summary) == (True, "no way")
    assert not attempt_from(f"{line}\nThen I found one.").gave_up
