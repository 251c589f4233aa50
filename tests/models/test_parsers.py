import time
from email.utils import formatdate

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.chat import Message, Request, ToolCall
from arena.models import openai_wire
from arena.models.hosted import anthropic_wire, status
from arena.models.hosted.endpoint import Endpoint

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


@pytest.mark.parametrize("dialect", [openai_wire, anthropic_wire])
@given(message=OBJECTS, usage=OBJECTS)
def test_any_reply_is_read_or_refused(dialect, message, usage):
    value = {"choices": [{"message": message}], "content": [{"type": "text", **message}]}
    try:
        parsed = dialect.parse({**value, "usage": usage})
    except msgspec.ValidationError:
        return
    assert isinstance(parsed.message.text, str)
    assert 0 <= parsed.tokens.cache_read <= parsed.tokens.input


@given(st.text(), st.dictionaries(st.text(), st.text(), min_size=1))
def test_a_message_comes_back_as_it_was_sent(words, arguments):
    call = ToolCall("id", "edit", msgspec.json.encode(arguments).decode())
    message = Message("assistant", f"A{words}", (call,), echo={"reasoning_content": words})
    sent = openai_wire.body("m", Request((message,), 1), set())["messages"][0]
    assert openai_wire.parse({"choices": [{"message": sent}]}).message == message


@given(st.integers(300, 599), st.text(), st.text())
def test_any_refusal_is_one_line_without_the_key(code, body, header):
    endpoint = Endpoint("openai", "m", "http://me:hunter2@127.0.0.1/v1", "topsecret123")
    words = f"{body} topsecret123 hunter2"
    shown = str(status.failure(endpoint, code, {"retry-after": header}, words))
    assert "\n" not in shown and "topsecret123" not in shown and "hunter2" not in shown


def test_retry_after_is_seconds_or_a_date():
    assert status.retry_after({"retry-after": "2.5"}) == 2.5
    assert status.retry_after({"retry-after": formatdate(time.time() + 600, usegmt=True)}) > 500
    assert status.retry_after({"retry-after": "nan"}) is None
