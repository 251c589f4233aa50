import json
from dataclasses import replace
from functools import reduce

import pytest

from arena.core.budget import Usage
from arena.core.chat import Image, Message, Request, Tool, ToolCall
from arena.core.errors import ProviderError, UsageError
from arena.models import retry
from arena.models.errors import PromptTooLong, Refused, Transient
from arena.models.hosted.endpoint import PROVIDERS
from arena.settings import Price
from tests.models.helpers import ask, model, patiently
from tests.support.scripted import Scripted, calls, error, keep_alive, raw, text

SPECS = ["openai:m", "anthropic:m", "azure:m", "gemini:m"]
EACH = pytest.mark.parametrize("spec", SPECS)
THOUGHT = {"type": "thinking", "thinking": "hm", "signature": "signed"}
READ = Tool("read", "Read a file", {"type": "object", "properties": {"path": {"type": "string"}}})
SCHEMA = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
PICTURE = Image("image/png", b"pixels")


def tool_loop(chosen, images=()):
    first = ask(tools=(READ,))
    reply = chosen.complete(first)
    results = [
        Message("tool", "contents", tool_call_id=call.id, images=images)
        for call in reply.message.tool_calls
    ]
    return chosen.complete(replace(first, messages=(*first.messages, reply.message, *results)))


@EACH
@pytest.mark.parametrize("streams", [True, False])
def test_a_reply_and_its_usage(spec, streams):
    with Scripted([text("你好", usage=(12, 3), cut_off=True)], streams) as server:
        reply = model(spec, server).complete(ask("name: \udcff"))
    assert (reply.text, reply.usage, reply.cut_off) == ("你好", Usage(1, 12, 3, None), True)
    (request,) = server.requests
    assert 'okens": 50' in json.dumps(request.body) and request.text == "name: ?"


@EACH
@pytest.mark.parametrize("streams", [True, False])
def test_missing_usage_is_estimated(spec, streams):
    with Scripted([text("word " * 40, usage=None)], streams) as server:
        reply = model(spec, server).complete(ask("word " * 4000))
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (5000, 50)
    assert not reply.prompt_cut


def test_the_users_price_beats_the_table():
    with Scripted([text("hi", usage=(1000, 100))]) as server:
        listed = model("openai:gpt-4o", server).complete(ask())
        own = model("openai:gpt-4o", server, prices={"gpt-4o": Price(1, 2)}).complete(ask())
        free = model("ollama:gpt-4o", server).complete(ask())
    assert listed.usage.cost == pytest.approx(0.0035)
    assert own.usage.cost == pytest.approx(0.0012)
    assert free.usage.cost == 0


def test_cached_tokens_are_counted_and_cost_less():
    def reply(**usage):
        return text("hi", usage={"output_tokens": 1, **usage})

    script = [reply(input_tokens=1000), reply(input_tokens=100, cache_read_input_tokens=900)]
    with Scripted(script) as server:
        chosen = model("anthropic:claude-sonnet-4-5", server)
        cold, warm = chosen.complete(ask()).usage, chosen.complete(ask()).usage
    assert cold.input_tokens == warm.input_tokens == 1000
    assert warm.cost < cold.cost / 2
    assert (cold.counted_tokens, warm.counted_tokens) == (1001, 191)


@pytest.mark.parametrize(
    "name",
    [
        *("claude-opus-4-5", "anthropic/claude-opus-4.5", "deepseek-ai/DeepSeek-V3.2"),
        *("qwen3-coder-plus", "Qwen/Qwen3-Coder-480B-A35B-Instruct", "doubao-seed-1-6-250615"),
    ],
)
def test_a_model_behind_a_gateway_is_priced_by_its_name(name):
    with Scripted([text("hi", usage=(1000, 100))]) as server:
        chosen = model(f"openai:{name}", server, require_price=True)
        assert 0.0001 < chosen.complete(ask()).usage.cost < 0.01


@pytest.mark.parametrize(
    ("spec", "reasoning"),
    [("openai:m", ""), ("openai:m", "hm"), ("openai:m", None), ("deepseek:m", None)],
)
def test_reasoning_is_echoed_after_tool_calls(spec, reasoning):
    def script(body):
        if len(body["messages"]) == 1:
            return calls(("read", {"path": "a"}), reasoning=reasoning)
        if body["messages"][1].get("reasoning_content") != (reasoning or ""):
            return error(400, "The `reasoning_content` must be passed back")
        return "done"

    with Scripted(script) as server:
        assert tool_loop(model(spec, server)).text == "done"
    assert "tool_choice" not in server.requests[0].body


def test_anthropic_gets_its_thinking_back_and_results_in_one_turn():
    two = calls(("read", {"path": "a"}), ("read", {"path": "b"}), reasoning="hm")
    with Scripted([two, "done"]) as server:
        assert tool_loop(model("anthropic:m", server), (PICTURE,)).text == "done"
    _, assistant, results = server.requests[1].body["messages"]
    assert assistant["content"][0] == {"type": "thinking", "thinking": "hm", "signature": "signed"}
    assert [b["tool_use_id"] for b in results["content"]] == ["toolu_0_0", "toolu_0_1"]
    assert results["content"][0]["content"][1]["source"]["data"] == "cGl4ZWxz"


def test_broken_arguments_and_tool_images_leave_a_valid_history():
    with Scripted([calls(("read", "{bad"), ("read", {"path": "b"})), "done"]) as server:
        tool_loop(model("openai:m", server, vision=True), (PICTURE,))
    messages = server.requests[1].body["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "tool", "user"]
    assert messages[1]["tool_calls"][0]["function"]["arguments"] == "{}"
    assert messages[4]["content"][1]["image_url"]["url"] == "data:image/png;base64,cGl4ZWxz"


def test_a_blind_model_is_never_asked_to_judge_a_picture():
    request = Request((Message("user", "Look", images=(PICTURE,)),), 10)
    with Scripted(["fine"]) as server, pytest.raises(ProviderError, match="vision = true"):
        model("deepseek:m", server).complete(request)
    assert not server.requests


def test_inline_thinking_is_not_part_of_the_answer_but_its_tags_in_the_answer_are():
    with Scripted(["<think>maybe 3</think>\n\nTAG = '<think>x</think>'"]) as server:
        assert model("ollama:m", server).complete(ask()).text == "TAG = '<think>x</think>'"


def test_each_provider_is_asked_for_json_in_its_own_way():
    with Scripted(["{}"]) as server:
        for spec in ("openai:m", "deepseek:m", "anthropic:claude-opus-5-5"):
            model(spec, server).complete(ask(schema=SCHEMA))
    openai, deepseek, anthropic = server.requests
    assert openai.body["response_format"]["json_schema"]["schema"] == SCHEMA
    assert deepseek.body["response_format"] == {"type": "json_object"}
    assert "json" in deepseek.text and '"ok"' in deepseek.text
    assert anthropic.body["output_config"]["format"]["schema"]["required"] == ["ok"]


def test_a_closed_schema_is_enforced_strictly():
    with Scripted(["{}"]) as server:
        model("openai:m", server).complete(ask(schema=SCHEMA | {"additionalProperties": False}))
    assert server.requests[0].body["response_format"]["json_schema"]["strict"] is True


@pytest.mark.parametrize(
    ("spec", "name", "complaint"),
    [
        ("openai:m", "max_tokens", "Use 'max_completion_tokens' instead"),
        ("openai:m", "stream_options", "Unknown field: stream_options"),
        ("openai:m", "temperature", "'temperature' does not support 0"),
        ("openai:m", "response_format", "response_format is not supported"),
        ("anthropic:claude-opus-5-5", "output_config", "output_config: not permitted"),
    ],
)
def test_a_refused_parameter_is_left_out_from_then_on(spec, name, complaint):
    with Scripted(lambda body: error(400, complaint) if name in body else "{}") as server:
        chosen = model(spec, server)
        chosen.complete(ask(schema=SCHEMA))
        learnt = len(server.requests)
        assert chosen.complete(ask(schema=SCHEMA)).text == "{}"
    assert len(server.requests) == learnt + 1
    sent = json.dumps(server.requests[-1].body)
    assert 'tokens": 50' in sent and "boolean" in sent


@pytest.mark.parametrize(
    ("prompt", "reported", "cut"),
    [
        ("word " * 7200, 2050, True),
        ("word " * 4000, 4096, True),
        ("word " * 7200, 7210, False),
        ("这是一个很长的句子" * 600, 2700, False),
        (("=" * 70 + "\n" + " " * 16 + "x = 1\n") * 400, 2500, False),
    ],
    ids=["far fewer", "at the window", "whole", "chinese", "rules and indentation"],
)
def test_a_cut_prompt_is_noticed(prompt, reported, cut):
    with Scripted([text("fine", usage=(reported, 1))]) as server:
        assert model("ollama:m", server).complete(ask(prompt)).prompt_cut is cut


def test_a_provider_reads_only_its_own_variables(monkeypatch):
    with Scripted(["a"]) as a, Scripted(["b"]) as b:
        monkeypatch.setenv("OPENAI_BASE_URL", a.url)
        for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
            monkeypatch.setenv(f"OPENAI_{name}", "private")
        monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: private\nauthorization: private")
        monkeypatch.setenv("DEEPSEEK_BASE_URL", b.url)
        monkeypatch.setenv("DEEPSEEK_API_KEY", "own-key\n")
        assert model("deepseek:m").complete(ask()).text == "b"
        assert model("ollama:m", b).complete(ask()).text == "b"
        assert not a.requests
        assert "private" not in str(b.requests)
        assert b.requests[0].headers["authorization"] == "Bearer own-key"
        assert model("openai:m").complete(ask()).text == "a"
        assert model("openai:m", b).complete(ask()).text == "b"


@pytest.mark.parametrize(
    ("provider", "variable", "header", "path"),
    [
        ("openai", "OPENAI_API_KEY", "authorization", "/v1/chat/completions"),
        ("anthropic", "ANTHROPIC_API_KEY", "authorization", "/v1/messages"),
        ("azure", "AZURE_OPENAI_API_KEY", "api-key", "/openai/v1/responses"),
        ("gemini", "GEMINI_API_KEY", "x-goog-api-key", "/v1beta/models/m:streamGenerateContent"),
    ],
)
def test_each_api_gets_its_own_key_and_nothing_else(provider, variable, header, path, monkeypatch):
    for name in "OPENAI_API_KEY ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN GOOGLE_API_KEY".split():
        monkeypatch.setenv(name, "private")
    monkeypatch.setenv(variable, "own-key")
    with Scripted(["hi"]) as server:
        model(f"{provider}:m", server).complete(ask())
    (request,) = server.requests
    assert request.path.partition("?")[0] == path
    assert request.headers[header].endswith("own-key") and "private" not in str(request)


def test_the_users_headers_and_login_are_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: a: b\r\n\nX-Zone:c")
    with Scripted(["hi"]) as server:
        model("openai:m", base_url=server.url.replace("//", "//me:p%40ss@")).complete(ask())
    sent = server.requests[0].headers
    assert (sent["openai-organization"], sent["x-team"], sent["x-zone"]) == ("org", "a: b", "c")
    assert sent["authorization"] == "Basic bWU6cEBzcw=="


@pytest.mark.parametrize(("name", "value"), [("ORG_ID", "“org”"), ("CUSTOM_HEADERS", "secret")])
def test_a_header_that_cannot_be_sent_is_refused_and_not_shown(name, value, monkeypatch):
    monkeypatch.setenv(f"OPENAI_{name}", value)
    with pytest.raises(UsageError, match=f"OPENAI_{name} holds") as caught:
        model("openai:m", base_url="http://127.0.0.1")
    assert value not in str(caught.value)


def test_a_server_on_this_machine_is_not_reached_through_the_proxy(monkeypatch):
    with Scripted(["proxy"]) as proxy, Scripted(["direct"]) as server:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        assert model("openai:m", server).complete(ask()).text == "direct"


@EACH
@pytest.mark.parametrize(
    ("status", "complaint", "kind", "remedy"),
    [
        (401, "bad key", ProviderError, "_API_KEY"),
        (402, "pay", ProviderError, "Add credit"),
        (429, "insufficient_quota", ProviderError, "Add credit"),
        (404, "no", UsageError, "model's name"),
        (400, "Model Not Exist", UsageError, "model's name"),
        (400, "maximum context length is 8192", PromptTooLong, "context_tokens"),
        (422, "tools are not supported", ProviderError, "tool_calls = false"),
        (307, "moved", ProviderError, "address of the API"),
    ],
)
def test_a_permanent_failure_has_a_remedy_and_no_key(
    spec, status, complaint, kind, remedy, monkeypatch
):
    monkeypatch.setenv(PROVIDERS[spec.split(":")[0]].key_variable, "topsecret123")
    script = [error(status, f"{complaint}\n\x1b[2J topsecret123")]
    with Scripted(script) as server, pytest.raises(kind, match=remedy) as caught:
        model(spec, server).complete(ask())
    assert not isinstance(caught.value, Transient)
    assert str(caught.value).isprintable() and "topsecret" not in str(caught.value)
    assert len(server.requests) == 1


@EACH
@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"[]", b'{"choices": []}', b'{"error": {"code": 503}}', b"[" * 9999]
)
def test_a_reply_that_is_none_is_worth_another_try(spec, body):
    with Scripted([raw(body)]) as server, pytest.raises(Transient):
        model(spec, server).complete(ask())


@EACH
@pytest.mark.parametrize(
    "answer",
    [keep_alive(), text("late", delay=600), text("some words", breaks_after=-1, endless=True)],
)
def test_a_reply_that_stalls_is_tried_twice_and_counted(spec, answer, monkeypatch):
    monkeypatch.setattr(retry, "BACK_OFF", (0, 0, 0))
    wasted = []
    with Scripted([answer]) as server, pytest.raises(ProviderError, match=r"within 0\.1 s"):
        patiently(model(spec, server, request_timeout=0.1), on_waste=wasted.append)
    assert len(server.requests) == len(wasted) == 2 and all(u.input_tokens for u in wasted)


def test_a_slow_reply_that_keeps_coming_has_no_deadline():
    slow = calls(*[("read", {"path": "a"})] * 8, pace=0.05)
    with Scripted([slow]) as server:
        reply = model("openai:m", server, request_timeout=1).complete(ask(tools=(READ,)))
    assert len(reply.message.tool_calls) == 8 and len(server.requests) == 1


@pytest.mark.parametrize(("spec", "events"), list(zip(SPECS, [3, 4, 4, 1], strict=True)))
def test_a_stream_that_breaks_off_is_no_reply(spec, events):
    half = calls(("read", {"path": "a"}), text="I will now", breaks_after=events)
    with Scripted([half]) as server, pytest.raises(Transient) as caught:
        model(spec, server).complete(ask(tools=(READ,)))
    assert caught.value.usage.output_tokens > 0


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("spec", "answer"),
    [
        ("openai:m", text("I will", finish="content_filter")),
        ("openai:m", text("", fields={"refusal": "I cannot help"})),
        ("azure:m", text("I will", finish="content_filter")),
        ("azure:m", error(400, "filtered due to the content management policy")),
        ("anthropic:m", text("I will", finish="refusal")),
        ("gemini:m", text("", finish="SAFETY")),
        ("gemini:m", raw(b'{"promptFeedback": {"blockReason": "PROHIBITED_CONTENT"}}')),
        ("deepseek:m", error(400, "Content Exists Risk")),
        ("openrouter:m", error(403, "Your input was flagged for violence")),
    ],
)
def test_a_refusal_is_named(spec, answer, streams):
    with Scripted([answer], streams) as server, pytest.raises(Refused, match="refusal"):
        patiently(model(spec, server))
    assert len(server.requests) == 1


@pytest.mark.parametrize("streams", [True, False])
@pytest.mark.parametrize(
    ("spec", "finish"),
    [
        ("openrouter:m", "error"),
        ("deepseek:m", "insufficient_system_resource"),
        ("gemini:m", "MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_reply_that_ends_in_an_error_is_not_taken_for_finished(spec, finish, streams):
    script = [text("I will now look at", finish=finish)]
    with Scripted(script, streams) as server, pytest.raises(Transient, match=finish.lower()):
        model(spec, server).complete(ask())


@pytest.mark.parametrize(
    ("spec", "events", "words"),
    [
        ("openai:m", 'data: {"error": {"code": 402, "message": "pay up"}}', "Add credit"),
        (
            "openai:m",
            'data: {"choices": [{"delta": {}, "error": {"code": 502, "message": "gone"}}]}',
            "502: gone",
        ),
        (
            "anthropic:m",
            'event: error\ndata: {"error": {"type": "overloaded_error", "message": "Busy"}}',
            "Busy.*Try again",
        ),
    ],
)
def test_an_error_inside_a_stream_is_told(spec, events, words):
    with Scripted([raw(events.encode())]) as server, pytest.raises(ProviderError, match=words):
        model(spec, server).complete(ask())


@pytest.mark.parametrize(
    ("detail", "wait"), [({"retryDelay": "7s"}, 7), ({"quotaId": "RequestsPerDayPerProject"}, None)]
)
def test_geminis_quota_for_a_minute_is_waited_for_and_that_for_a_day_is_not(detail, wait):
    body = [{"error": {"code": 429, "message": "Quota exceeded", "details": [detail]}}]
    script = [raw(json.dumps(body).encode(), status=429)]
    with Scripted(script) as server, pytest.raises(ProviderError, match="429: Quota ex") as caught:
        model("openai:gemini-3-pro", server).complete(ask())
    assert getattr(caught.value, "retry_after", None) == wait


def test_thinking_that_shows_only_in_the_total_is_counted():
    usage = {"prompt_tokens": 10, "completion_tokens": 120, "total_tokens": 5130}
    with Scripted([text("hi", usage=usage)]) as server:
        assert model("openai:alias", server).complete(ask()).usage.output_tokens == 5120


@pytest.mark.parametrize(
    ("spec", "name", "complaint", "sent"),
    [
        ("deepseek:m", "max_tokens", "the valid range of max_tokens is [1, 8192]", 8192),
        ("anthropic:m", "max_tokens", "max_tokens: 32000 > 8192, which is the maximum", 8192),
        ("azure:m", "max_output_tokens", "max_output_tokens is too large", 8000),
        (
            "openai:m",
            "max_tokens",
            "'max_tokens' or 'max_completion_tokens' is too large: 32000. This model's maximum "
            "context length is 10000 tokens and your request has 1808 input tokens",
            8000,
        ),
    ],
)
def test_a_reply_limit_that_the_server_refuses_is_lowered(spec, name, complaint, sent):
    with Scripted(lambda body: error(400, complaint) if body[name] > 8192 else "hi") as server:
        assert model(spec, server).complete(ask(max_tokens=32_000)).text == "hi"
    assert server.requests[-1].body[name] == sent


def test_a_small_model_that_thinks_is_given_room_for_it():
    def script(body):
        thought = text("<think>Let me see", cut_off=True)
        return thought if body["max_tokens"] < 1000 else "<think>I see.</think>4"

    with Scripted(script) as server:
        chosen = model("ollama:qwen3:4b", server)
        replies = [chosen.complete(ask(max_tokens=320)) for _ in range(2)]
    assert [(reply.text, reply.usage.calls) for reply in replies] == [("4", 2), ("4", 1)]


def test_a_server_that_cannot_stream_is_asked_not_to():
    def script(body):
        return error(400, "stream is not supported") if body["stream"] else "hi"

    with Scripted(script) as server:
        assert model("openai:m", server).complete(ask()).text == "hi"


def test_a_template_that_wants_strict_turns_and_no_system_role_is_served():
    def script(body):
        roles = " ".join(message["role"] for message in body["messages"])
        if "system" in roles:
            return error(500, "System role not supported")
        return "hi" if roles == "user assistant tool assistant user" else error(400, roles)

    made = Message("assistant", "", (ToolCall("1", "read", "{}"),))
    told = [Message("user", words) for words in ("one", "two", "three", "four", "five")]
    messages = (
        *(Message("system", "rules"), told[0], Message("assistant", ""), told[1], made),
        *(Message("tool", "contents", tool_call_id="1"), told[2], Message("assistant", "So.")),
        *told[3:],
    )
    with Scripted(script) as server:
        assert model("openai:m", server).complete(Request(messages, 50)).text == "hi"
    assert server.requests[-1].text.split() == "rules one two contents three So. four five".split()


@pytest.mark.parametrize(
    ("spec", "place", "value"),
    [
        ("openai:m", ["reasoning_effort"], "high"),
        ("azure:m", ["reasoning", "effort"], "high"),
        ("anthropic:claude-opus-5-5", ["output_config", "effort"], "high"),
        ("gemini:gemini-3-pro", ["generationConfig", "thinkingConfig", "thinking_level"], "HIGH"),
    ],
)
def test_effort_and_extra_fields_reach_each_api(spec, place, value):
    with Scripted(["hi"]) as server:
        model(spec, server, reasoning_effort="high", extra_body={"top_k": 3}).complete(ask())
    body = server.requests[0].body
    assert body["top_k"] == 3 and reduce(dict.get, place, body) == value


def test_what_the_user_asked_for_is_never_dropped_in_silence():
    script = [error(400, "'temperature' does not support 0.5")]
    with Scripted(script) as server, pytest.raises(ProviderError, match="Check `temperature`"):
        model("openai:m", server, temperature=0.5).complete(ask())
    assert [request.body["temperature"] for request in server.requests] == [0.5]


@pytest.mark.parametrize(
    ("spec", "echo", "field"),
    [
        ("deepseek:m", {"reasoning_content": "hm"}, {"reasoning_content": "hm"}),
        ("openai:m", {"reasoning": "hm"}, {"reasoning": "hm"}),
        (
            "openai:m",
            {"reasoning_details": [{"data": "x"}]},
            {"reasoning_details": [{"data": "x"}]},
        ),
        ("openai:gemini-3-pro", {}, "skip_thought_signature_validator"),
        ("anthropic:claude-opus-4-5", {"thinking": [THOUGHT]}, THOUGHT),
    ],
)
def test_a_reply_stored_by_version_0_1_goes_back_whole(spec, echo, field):
    stored = Message("assistant", "So.", (ToolCall("1", "read", "{}"),), echo=echo)
    messages = (Message("user", "Hello"), stored, Message("tool", "contents", tool_call_id="1"))
    with Scripted(["done"]) as server:
        model(spec, server).complete(Request(messages, 50, tools=(READ,)))
    sent = json.dumps(server.requests[0].body["messages"][1], sort_keys=True)
    assert json.dumps(field, sort_keys=True).strip("{}") in sent
