import json
from dataclasses import replace

import pytest

from arena.core.budget import Budget, Usage
from arena.core.chat import Abilities, Message, Reply, ToolCall
from arena.trace.model.tracer import refine
from arena.trace.repository import Repository
from arena.trace.trace import trace
from tests.trace.history import COPY


class Puppet:
    """Replies in turn, and repeats the last. A pair is a tool call."""

    spec = "puppet"

    def __init__(self, *replies, tools=True):
        self.replies, self.requests = replies, []
        self.abilities = Abilities(64_000, tools, small=not tools)

    def complete(self, request):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        if isinstance(reply, str):
            return Reply(Message("assistant", reply), Usage(1, 1000, 10))
        given = reply[1] if isinstance(reply[1], str) else json.dumps(reply[1])
        return Reply(
            Message("assistant", "", (ToolCall("1", reply[0], given),)), Usage(1, 1000, 10)
        )

    @property
    def results(self):
        return [message.text for message in self.requests[-1].messages if message.role == "tool"]


@pytest.fixture
def traced(history):
    repo = Repository(history.path)
    return repo, trace(repo, history.fix)


def test_a_commit_that_the_ranking_missed_is_taken_once_git_shows_its_quote(history, traced):
    repo, found = traced
    found = replace(found, introduced=found.introduced[1:])
    claim = {"commit": history.origin[:9], "quote": "name_length + 1", "why": "One too many"}
    model = Puppet(("answer", {**claim, "cwe": "CWE-193", "cwe_quote": "name_length + 1"}))
    refined, usage = refine(repo, found, model)
    first = refined.introduced[0]
    assert (first.commit, first.first_tag, first.verified) == (history.origin, "v2", True)
    assert first.patch_id == repo.patch_ids([history.origin])[history.origin]
    assert refined.cwe[0].id == "CWE-193" and usage.calls == 1


@pytest.mark.parametrize(
    ("commit", "quote", "said"),
    [
        ("later", "The secret", "no ancestor"),
        ("fix", "memcpy(name", "no ancestor"),
        ("reformat", "memcpy(name, packet->data", "neither adds nor removes"),
        ("move", "memcpy(name, frame->data", "neither adds nor removes"),
        ("shift", "invented(code)", "neither adds nor removes"),
    ],
)
def test_a_claim_that_git_refutes_changes_nothing(history, traced, commit, quote, said):
    repo, found = traced
    claim = {
        "commit": getattr(history, commit),
        "quote": quote,
        "cwe": "CWE-79",
        "cwe_quote": "<script>",
    }
    model = Puppet(("answer", claim), "I give up.")
    refined, usage = refine(repo, found, model)
    assert (refined.introduced, refined.cwe) == (found.introduced, found.cwe)
    assert said in model.results[0] and said in refined.notes[0] and "CWE-79" in refined.notes[1]
    assert usage.calls == 4


def test_the_tools_read_the_past_and_nothing_else(history, traced, tmp_path):
    model = Puppet(
        ("show", {"commit": history.origin}),
        ("read", {"path": "packet.c", "commit": "v2", "line": 19}),
        ("blame", {"path": "names.c", "line": 12}),
        ("search", {"text": "mem(cpy|move)", "regex": True, "path": "packet.c"}),
        ("search", {"text": "note_name", "path": "."}),
        ("grep", {"text": "name_l[a-z]+ =", "regex": True}),
        ("history", {"path": "net/wire.c", "commit": history.rename, "line": 19, "end": 19}),
        ("show", {"commit": history.later}),
        ("show", {"commit": f"--output={tmp_path / 'written'}"}),
        ("read", {"path": "../../etc/passwd"}),
        ("read", "{broken"),
        ("shell", {}),
        ("answer", {"commit": history.origin}),
    )
    refine(*traced, model)
    shown, read, blamed, searched, everywhere, grepped, changes, *refused = model.results
    assert "+  memcpy" in shown and read.startswith("19   memcpy")
    assert history.move[:12] in blamed and history.origin[:12] in searched
    assert "packet.c + memcpy(name, packet" in searched
    assert "packet.c + note_name(packet, name);" in everywhere
    assert grepped.startswith("names.c:11:") and changes.startswith(f"commit {history.origin[:12]}")
    assert len(refused) == 5 and all(text.startswith("Error") for text in refused)
    assert not (tmp_path / "written").exists()


def test_the_budget_ends_the_search(traced):
    refined, usage = refine(*traced, Puppet(("search", {})), budget=Budget(3000, 1, 60))
    assert 0 < usage.tokens < 4000 and "3,000 tokens" in refined.notes[0]
    assert refined.introduced == traced[1].introduced


def test_a_model_without_tools_judges_a_list_in_one_call(history, traced):
    model = Puppet(json.dumps({"commit": history.origin[:12], "cwe": "CWE-787"}), tools=False)
    refined, usage = refine(*traced, model)
    assert history.origin[:12] in model.requests[0].schema["properties"]["commit"]["enum"]
    assert usage.calls == 1 and "the model chose it" in refined.introduced[0].why
    assert "no answer" in refine(*traced, Puppet("Hm.", tools=False))[0].notes[0]


def test_a_blind_model_is_not_shown_the_named_origin(repo):
    origin = repo.commit({"a.c": COPY})
    fix = repo.commit({"a.c": COPY.replace(" + 1", "")}, f"Mend\n\nThe zebra broke in {origin}.")
    model, opened = Puppet(("show", {"commit": fix}), "No."), Repository(repo.path)
    refine(opened, trace(opened, fix, blind=True), model)
    assert not any("zebra" in message.text for message in model.requests[-1].messages)
