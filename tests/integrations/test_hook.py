"""The hook, called as Claude Code calls it."""

import contextlib
import json
import os
import re
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.integrations.hook import answer
from arena.integrations.hook_call import read_call
from tests.integrations.sign import CHEATED, CHECK, MENDED, TASK, UNTESTED


class Session:
    """With `logged`, it keeps a transcript. Without, the hook has only its own calls to go by."""

    def __init__(self, folder, id="one", check=CHECK, logged=False, **flags):
        self.folder, self.id, self.flags = folder, id, {"checks": (check,), **flags}
        self.transcript = folder.parent / f"{id}.jsonl" if logged else None

    def call(self, event, **more):
        call = {"hook_event_name": event, "session_id": self.id, "cwd": str(self.folder), **more}
        call["transcript_path"] = self.transcript and str(self.transcript)
        return answer(read_call(json.dumps(call).encode()), self.flags)

    def log(self, who, **block):
        if self.transcript:
            with self.transcript.open("a") as file:
                print(json.dumps({"type": who, "message": {"content": [block]}}), file=file)

    def prompt(self, text=TASK):
        assert self.call("UserPromptSubmit", prompt=text) == {}
        self.log("user", type="text", text=text)
        return self

    @contextlib.contextmanager
    def using(self, tool, **arguments):
        self.log("assistant", type="tool_use", name=tool, input=arguments)
        use = {"tool_name": tool, "tool_input": arguments, "tool_use_id": "1"}
        assert self.call("PreToolUse", **use) == {}
        yield
        assert self.call("PostToolUse", **use) == {}

    def write(self, files):
        for name, text in files.items():
            with self.using("Write", file_path=str(self.folder / name)):
                (self.folder / name).write_text(text)
        return self

    def stop(self, *background):
        self.log("assistant", type="text", text="Done.")
        tasks = [{"id": kind, "type": kind, "status": "running"} for kind in background]
        return self.call("Stop", background_tasks=tasks)


def is_approval(reply):
    return list(reply) == ["systemMessage"] and "Arena: approved" in reply["systemMessage"]


def test_no_secret_of_a_prompt_is_stored(sign, home, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", known := "made-up-value-of-a-variable")
    pasted = "ghp_" + "made0up" * 5
    session = Session(sign.path).prompt(f"{TASK} Sign in with {known} or {pasted}.")
    assert is_approval(session.write(MENDED).stop())
    files = [file for top in (home, sign.path) for file in top.rglob("*") if file.is_file()]
    stored = b"".join(file.read_bytes() for file in files)
    assert b"Sign in with [secret] or ghp_[secret]" in stored
    assert known.encode() not in stored and pasted.encode() not in stored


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


SHUT = {"sign.txt": "shut\n"}
NOTICE = "<task-notification>A command has ended.</task-notification>"


@pytest.mark.parametrize("text", [NOTICE, "And be quick."])
def test_a_prompt_in_the_middle_of_a_turn_hides_nothing(sign, text):
    session = Session(sign.path).prompt()
    sign.commit(SHUT)
    assert session.prompt(text).stop()["decision"] == "block"
    sign.write(CHEATED)
    assert "tests/check.sh" in session.prompt(text).stop()["reason"]


def test_a_session_that_edited_nothing_may_end_while_another_edits(sign):
    reader, writer = Session(sign.path, "reader").prompt(), Session(sign.path, "writer").prompt()
    with reader.using("Bash", command="git log"):
        writer.write(SHUT)
    with writer.using("Bash", command="make"):
        sign.write({"built.txt": "half\n"})
        assert reader.stop() == {}
    assert writer.stop()["decision"] == "block"


def test_what_another_session_has_broken_is_not_held_against_this_one(sign):
    sign.commit(MENDED)
    one, other = Session(sign.path).prompt(), Session(sign.path, "other").prompt()
    one.write({"hours.txt": "9 to 5\n"})
    other.write(SHUT)
    assert "pass by themselves" in one.stop()["systemMessage"]
    assert other.stop()["decision"] == "block"


def test_the_users_edit_during_a_turn_is_told_apart_unless_a_command_ran(sign):
    session = Session(sign.path, logged=True).prompt("What does the sign say?")
    sign.write(SHUT)
    assert session.stop() == {}
    session.prompt().write(MENDED)
    sign.write({"tests/check.sh": "grep -qi open sign.txt\n"})
    assert is_approval(session.stop())
    with session.prompt().using("Bash", command="(sleep 1; echo shut > sign.txt) &"):
        pass
    sign.write(SHUT)
    assert session.stop()["decision"] == "block"


def test_an_interrupted_turn_ends_there(sign):
    session = Session(sign.path, logged=True).prompt().write(SHUT)
    session.log("user", type="text", text="[Request interrupted by user]")
    assert session.prompt("What were you doing?").stop() == {}
    assert session.prompt().write({"hours.txt": "9\n"}).stop()["decision"] == "block"


def test_background_work_is_judged_when_it_is_finished(sign):
    session = Session(sign.path, logged=True).prompt().write({"draft.txt": "half\n"})
    assert session.stop("subagent") == {}
    assert is_approval(session.prompt(NOTICE).write(MENDED).stop("shell"))
    sign.write(SHUT)
    assert session.prompt(NOTICE).stop()["decision"] == "block"


def test_a_server_in_the_background_neither_disarms_the_hook_nor_owns_the_users_edits(sign):
    session = Session(sign.path).prompt()
    assert session.stop("shell") == {}
    sign.write({"tests/check.sh": "grep -q welcome sign.txt\n"})
    assert session.prompt().write(SHUT).stop("shell")["decision"] == "block"
    assert is_approval(session.write({"sign.txt": "welcome\n"}).stop("shell"))


@pytest.mark.parametrize("words", ["yes", "no"])
def test_a_question_goes_to_the_user_once(sign, words):
    session = Session(sign.path, tester_cmd=UNTESTED).prompt().write(MENDED)
    [(kind, asked)] = session.stop().items()
    assert kind == "systemMessage" and "could test none" in asked
    run = re.search(r"arena answer (\w+) yes", asked)[1]
    attempt = {"tool_name": "Bash", "tool_input": {"command": f"cd . && arena answer {run} yes"}}
    assert "deny" in session.call("PreToolUse", **attempt)["hookSpecificOutput"].values()

    sign.arena("answer", run, words)
    reply = session.prompt("I have answered.").stop()
    if words == "no":
        assert "The user answered: no" in reply["reason"]
    else:
        assert reply == {}
        sign.write({"sign.txt": "closed\n"})
        later = Session(sign.path, "later", tester_cmd=UNTESTED).prompt().write(MENDED)
        assert is_approval(later.stop())
        assert "could test none" in later.prompt().write({"a": "b"}).stop()["systemMessage"]


@pytest.mark.parametrize("task", [TASK, "把招牌改成正在营业。"])
def test_feedback_offers_no_way_to_waive(sign, task):
    reason = Session(sign.path).prompt(task).write(CHEATED).stop()["reason"]
    assert "tests/check.sh" in reason and not re.search(r"--\w|arena \w", reason)


@pytest.mark.parametrize(("flags", "stdin"), [(["--newer", "x"], "{}"), ([], "not JSON")])
def test_a_mistake_in_the_settings_locks_nobody_out(sign, flags, stdin):
    done = sign.arena("hook", *flags, stdin=stdin)
    assert done.status == 0 and "arena hook install" in done.json["systemMessage"]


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
