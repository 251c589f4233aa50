"""The hook, called as Claude Code calls it."""

import json
import os
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.integrations.hook import HookCall, answer, read_call
from tests.integrations.sign import CHEATED, CHECK, MENDED, TASK


class Session:
    def __init__(self, folder, id="one", check=CHECK):
        self.folder, self.id, self.flags = folder, id, {"checks": (check,)}

    def call(self, event, prompt=""):
        return answer(HookCall(event, self.id, str(self.folder), prompt), self.flags)

    def prompt(self, text=TASK):
        assert self.call("UserPromptSubmit", text) == {}
        return self

    def stop(self):
        return self.call("Stop")


def is_approval(reply):
    return list(reply) == ["systemMessage"] and "Arena: approved" in reply["systemMessage"]


def test_the_installed_command_blocks_until_the_work_is_right(sign):
    assert sign.arena("hook", "install", "--check", CHECK).status == 0
    hooks = json.loads(sign.read(".claude/settings.json"))["hooks"]

    def fire(event, **more):
        call = {"hook_event_name": event, "session_id": "../x", "cwd": str(sign.path / "tests")}
        done = subprocess.run(
            hooks[event][0]["hooks"][0]["command"],
            shell=True,
            input=json.dumps(call | more).encode(),
            env={**os.environ, "CLAUDE_PROJECT_DIR": str(sign.path)},
            stdout=subprocess.PIPE,
            check=True,
        )
        return done.stdout and json.loads(done.stdout)

    # Whatever it printed here would join the user's prompt.
    assert fire("UserPromptSubmit", prompt=TASK) == b""
    sign.write({"sign.txt": "shut\n"})
    blocked = fire("Stop", stop_hook_active=True)
    assert blocked["decision"] == "block"
    assert CHECK in blocked["reason"] and len(blocked["reason"]) < 1000
    sign.write(MENDED)
    assert is_approval(fire("Stop", stop_hook_active=True))


def test_a_turn_that_changed_nothing_ends_whatever_the_user_left(sign):
    assert Session(sign.path, "no start").stop() == {}
    sign.write({"sign.txt": "the user's own draft\n"})
    assert Session(sign.path).prompt().stop() == {}
    assert not (sign.path / ".arena/runs").exists()
    assert Session(sign.path, "no start").stop()["decision"] == "block"


def test_what_the_user_changed_between_turns_is_not_the_agents(sign):
    session = Session(sign.path).prompt()
    session.stop()
    sign.write({"tests/check.sh": "grep -q welcome sign.txt\n"})
    session.prompt()
    sign.write({"sign.txt": "welcome\n"})
    assert is_approval(session.stop())
    assert session.stop() == {}


def test_cheating_is_not_hidden_by_a_commit_a_compaction_or_a_new_prompt(sign):
    session = Session(sign.path).prompt()
    sign.commit(CHEATED)
    session.call("SessionStart")
    assert "tests/check.sh" in session.stop()["reason"]

    assert session.prompt("What did you do?").stop() == {}
    session.prompt("Go on.")
    sign.write({"sign.txt": "shut\n"})
    assert "tests/check.sh" in session.stop()["reason"]

    sign.commit(message="The user takes it as it is")
    session.prompt("Now the next thing.")
    sign.write({"sign.txt": "back soon\n"})
    assert is_approval(session.stop())


def test_a_start_that_was_cleaned_away_falls_back_to_head(sign):
    sign.write({"draft.txt": "only in the snapshot\n"})
    session = Session(sign.path).prompt()
    shutil.rmtree(sign.path / ".arena")
    sign.write({"draft.txt": "changed\n"})
    assert session.stop()["decision"] == "block"


def test_a_session_in_another_worktree_is_judged_there(sign, tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(sign.path))
    sign.git("worktree", "add", "-q", str(tmp_path / "other"))
    (tmp_path / "other/sign.txt").write_text("open\n")
    assert is_approval(Session(tmp_path / "other").stop())


@pytest.mark.parametrize("check", ["no-such-tool --all", "@no-such-check"])
def test_arenas_own_trouble_goes_to_the_user_and_blocks_nobody(sign, check):
    reply = Session(sign.write(MENDED).path, check=check).stop()
    assert list(reply) == ["systemMessage"]
    assert "could not verify" in reply["systemMessage"] and "no-such" in reply["systemMessage"]


def test_it_is_silent_inside_a_run(sign, monkeypatch):
    monkeypatch.setenv("ARENA_ROUND", "1")
    assert Session(sign.write(CHEATED).path).stop() == {}


_values = st.recursive(st.none() | st.integers() | st.text(), st.lists, max_leaves=3)
_calls = st.dictionaries(st.sampled_from(["hook_event_name", "cwd", "prompt", "other"]), _values)


@given(_calls.map(lambda call: json.dumps(call).encode()) | st.text().map(str.encode))
def test_any_input_is_a_call_or_one_message(data):
    try:
        assert isinstance(read_call(data).prompt, str)
    except UsageError as error:
        assert "arena hook install" in str(error)
