import contextlib
import json
import time
from email.utils import formatdate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core.chat import Message, Reply, Request
from arena.core.codec import dump, load
from arena.core.errors import ArenaError
from arena.models.hosted import status
from arena.models.hosted.endpoint import Endpoint
from tests.models.helpers import ask, model
from tests.support.scripted import Scripted, calls, raw

KEYS = st.sampled_from(
    [
        "content",
        "tool_calls",
        "function",
        "name",
        "arguments",
        "id",
        "type",
        "text",
        "input",
        "reasoning_content",
        "reasoning_details",
        "error",
        "message",
        "prompt_tokens",
        "input_tokens",
        "output_tokens",
        "prompt_tokens_details",
    ]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["text", "tool_use"]) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)
OBJECTS = st.dictionaries(KEYS, VALUES, max_size=3)


@pytest.fixture(scope="module")
def server():
    with Scripted([]) as server:
        yield server


@pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])
def test_any_reply_is_read_or_refused(server, spec):
    chosen = model(spec, server)

    @settings(max_examples=60)
    @given(OBJECTS, OBJECTS, st.sampled_from(["{}", "data: {}"]))
    def check(message, usage, form):
        choice = {"message": message, "delta": message, "finish_reason": "stop"}
        value = {"choices": [choice], "content": [{"type": "text", **message}], "usage": usage}
        server.script = [raw(form.format(json.dumps(value)).encode())]
        with contextlib.suppress(ArenaError):
            reply = chosen.complete(ask())
            assert load(json.loads(json.dumps(dump(reply))), Reply) == reply
            assert 0 <= reply.usage.cached_tokens <= reply.usage.input_tokens

    check()


def test_a_message_goes_back_as_it_came(server):
    chosen = model("openai:m", server)

    @settings(max_examples=30)
    @given(st.text(), st.text(min_size=1), st.dictionaries(st.text(), st.text(), min_size=1))
    def check(words, thought, arguments):
        server.script = [calls(("edit", arguments), text=f"A{words}", reasoning=thought)]
        said = chosen.complete(ask()).message
        result = Message("tool", "done", tool_call_id=said.tool_calls[0].id)
        chosen.complete(Request((*ask().messages, said, result), 50))
        sent = server.requests[-1].body["messages"][1]
        assert (sent["content"], sent["reasoning_content"]) == (f"A{words}", thought)
        assert json.loads(sent["tool_calls"][0]["function"]["arguments"]) == arguments

    check()


def test_reasoning_details_that_come_in_pieces_go_back_whole(server):
    pieces = [{"text": "I th"}, {"text": "ink"}, {"signature": "signed"}]
    deltas = [{"reasoning_details": [{"type": "reasoning.text", "index": 0} | p]} for p in pieces]
    chunks = [json.dumps({"choices": [{"delta": d}]}) for d in (*deltas, {"content": "So."})]
    server.script = [raw("".join(f"data: {c}\n\n" for c in (*chunks, "[DONE]")).encode())]
    chosen = model("openrouter:m", server)
    chosen.complete(Request((*ask().messages, chosen.complete(ask()).message, *ask().messages), 50))
    whole = {"type": "reasoning.text", "index": 0, "text": "I think", "signature": "signed"}
    assert server.requests[-1].body["messages"][1]["reasoning_details"] == [whole]


@pytest.mark.parametrize("index", [{}, {"index": 0}])
def test_calls_that_a_server_does_not_number_stay_apart(server, index):
    made = [
        {"id": n, "function": {"name": "read", "arguments": f'{{"path": "{n}"}}'}} for n in "ab"
    ]
    chunks = [json.dumps({"choices": [{"delta": {"tool_calls": [c | index]}}]}) for c in made]
    server.script = [raw("".join(f"data: {c}\n\n" for c in (*chunks, "[DONE]")).encode())]
    received = model("openai:m", server).complete(ask()).message.tool_calls
    assert [json.loads(call.arguments)["path"] for call in received] == ["a", "b"]


@given(st.integers(300, 599), st.text(), st.text())
def test_any_refusal_is_one_line_without_the_key(code, body, header):
    endpoint = Endpoint("openai", "m", "http://me:hunter2@127.0.0.1/v1", "topsecret123")
    words = f"{body} topsecret123 hunter2"
    shown = str(status.failure(endpoint, status.Rejection(code, {"retry-after": header}, words)))
    assert "\n" not in shown and "topsecret123" not in shown and "hunter2" not in shown


def test_retry_after_is_seconds_or_a_date():
    assert status.retry_after({"retry-after": "2.5"}) == 2.5
    assert status.retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) > 500
    assert status.retry_after({"retry-after": "nan"}) is None
