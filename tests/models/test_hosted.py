import json
from dataclasses import replace

import anthropic
import httpx2
import openai
import pytest

from arena.core.budget import Usage
from arena.core.chat import Image, Message, Request, Tool
from arena.core.errors import ProviderError, UsageError
from arena.models.errors import PromptTooLong, Transient
from arena.settings import Price
from tests.models.helpers import ask, model
from tests.support.scripted import Scripted, calls, error, keep_alive, raw, text

BOTH = pytest.mark.parametrize("spec", ["openai:m", "anthropic:m"])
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


@BOTH
def test_a_reply_and_its_usage(spec):
    with Scripted([text("你好", usage=(12, 3), cut_off=True)]) as server:
        reply = model(spec, server).complete(ask("name: \udcff"))
    assert (reply.text, reply.usage, reply.cut_off) == ("你好", Usage(1, 12, 3, None), True)
    assert server.requests[0].body["max_tokens"] == 50
    assert server.requests[0].text == "name: ?"


@BOTH
def test_missing_usage_is_estimated(spec):
    with Scripted([text("word " * 40, usage=None)]) as server:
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
        return raw(json.dumps({"content": [], "usage": {"output_tokens": 1, **usage}}).encode())

    script = [reply(input_tokens=1000), reply(input_tokens=100, cache_read_input_tokens=900)]
    with Scripted(script) as server:
        chosen = model("anthropic:claude-sonnet-4-5", server)
        cold, warm = chosen.complete(ask()).usage, chosen.complete(ask()).usage
    assert cold.input_tokens == warm.input_tokens == 1000
    assert warm.cost < cold.cost / 2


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


def test_inline_thinking_is_not_part_of_the_answer():
    with Scripted(["<think>maybe 3</think>\n\n4"]) as server:
        assert model("ollama:m", server).complete(ask()).text == "4"


def test_each_provider_is_asked_for_json_in_its_own_way():
    with Scripted(["{}"]) as server:
        for spec in ("openai:m", "deepseek:m", "anthropic:m"):
            model(spec, server).complete(ask(schema=SCHEMA))
    openai, deepseek, anthropic = server.requests
    assert openai.body["response_format"]["json_schema"]["schema"] == SCHEMA
    assert deepseek.body["response_format"] == {"type": "json_object"}
    assert "json" in deepseek.text and '"ok"' in deepseek.text
    assert anthropic.body["output_config"]["format"]["schema"]["required"] == ["ok"]


@pytest.mark.parametrize(
    ("spec", "name", "complaint"),
    [
        ("openai:m", "max_tokens", "Use 'max_completion_tokens' instead"),
        ("openai:m", "temperature", "'temperature' does not support 0"),
        ("openai:m", "response_format", "response_format is not supported"),
        ("anthropic:m", "output_config", "output_config: not permitted"),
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


@pytest.mark.parametrize("provider", ["openai", "anthropic"])
@pytest.mark.parametrize("login", ["", "me:p%40ss@"])
def test_a_request_is_what_the_makers_sdk_would_send(provider, login, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"{provider.upper()}_{name}", name.lower())
    monkeypatch.setenv(f"{provider.upper()}_CUSTOM_HEADERS", "X-Team: a: b\r\n\nX-Zone:c")
    with Scripted(["hi"]) as server, httpx2.Client(trust_env=False) as http:
        url = server.url.replace("//", f"//{login}")
        model(f"{provider}:m", base_url=url).complete(ask(tools=(READ,)))
        if provider == "openai":
            calls = openai.OpenAI(base_url=url, http_client=http).chat.completions
        else:
            calls = anthropic.Anthropic(base_url=url.removesuffix("/v1"), http_client=http).messages
        calls.create(**server.requests[0].body)

    def meant(request):
        incidental = ("x-stainless", "user-agent", "content-length")
        headers = {k: v for k, v in request.headers.items() if not k.startswith(incidental)}
        return request.path, headers, request.body

    ours, theirs = server.requests
    assert meant(ours) == meant(theirs)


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


@BOTH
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
    monkeypatch.setenv(f"{spec.split(':')[0].upper()}_API_KEY", "topsecret123")
    script = [error(status, f"{complaint}\n\x1b[2J topsecret123")]
    with Scripted(script) as server, pytest.raises(kind, match=remedy) as caught:
        model(spec, server).complete(ask())
    assert not isinstance(caught.value, Transient)
    assert str(caught.value).isprintable() and "topsecret" not in str(caught.value)
    assert len(server.requests) == 1


@BOTH
@pytest.mark.parametrize(
    "body", [b"", b"<html>", b"[]", b'{"choices": []}', b'{"error": {"code": 503}}', b"[" * 9999]
)
def test_a_reply_that_is_none_is_worth_another_try(spec, body):
    with Scripted([raw(body)]) as server, pytest.raises(Transient):
        model(spec, server).complete(ask())


@BOTH
@pytest.mark.parametrize("answer", [keep_alive(), text("late", delay=600)])
def test_the_deadline_is_total(spec, answer):
    with Scripted([answer]) as server, pytest.raises(Transient, match=r"within 0\.2 s"):
        model(spec, server, request_timeout=0.2).complete(ask())
