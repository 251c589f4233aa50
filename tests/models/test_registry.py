import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.chat import Abilities
from arena.core.errors import UsageError
from arena.models.hosted.endpoint import Endpoint
from arena.models.local.source import best_gguf
from arena.models.registry import describe
from arena.settings.models import SeatSettings
from tests.models.helpers import model

URL = "http://127.0.0.1:9"


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ("gpt-4o", "is not a model"),
        ("openai:", "is not a model"),
        ("local:", "is not a model"),
        ("deepsek:deepseek-flash", "Did you mean deepseek:deepseek-flash"),
        ("openai:gpt-4o", "OPENAI_API_KEY is not set"),
        ("anthropic:claude", "ANTHROPIC_API_KEY is not set"),
        ("local:models/absent.gguf", "does not exist"),
        ("local:./absent", "does not exist"),
        (f"local:{__file__}", "is not a GGUF file"),
        ("local:.", "holds no GGUF file"),
    ],
)
def test_a_bad_spec_is_explained(spec, words):
    with pytest.raises(UsageError, match=words):
        model(spec)


@pytest.mark.parametrize("url", ["localhost:8000", "ftp://a", "http://", "http://a:b", "http://[x"])
def test_a_bad_base_url_is_explained(url):
    with pytest.raises(UsageError, match="--base-url is not a plain http"):
        model("openai:m", base_url=url)


def test_azures_older_address_is_answered_with_its_newer_one():
    with pytest.raises(UsageError, match="/openai/v1"):
        model("openai:m", base_url=f"{URL}/openai/deployments/m?api-version=2024-10-21")


def test_openais_own_host_and_azure_are_asked_through_responses():
    hosts = ("api.openai.com", "mine.openai.azure.com", "api.openai.com.example")
    apis = [Endpoint("openai", "m", f"https://{host}/v1", "key").api for host in hosts]
    assert apis == ["responses", "responses", "chat"]


def test_a_key_with_a_stray_character_is_refused_unseen(monkeypatch):
    monkeypatch.setenv("DEEPSEEK_API_KEY", "secret\u200bvalue")
    with pytest.raises(UsageError, match="DEEPSEEK_API_KEY") as caught:
        model("deepseek:m")
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("spec", "url", "shown"),
    [
        ("openai:m", URL, f"{URL}/v1"),
        ("openai:m", f"{URL}/api/v1/chat/completions", f"{URL}/api/v1"),
        ("openai:m", "http://me:hunter2@127.0.0.1:9/v1/", f"{URL}/v1"),
        ("anthropic:m", f"{URL}/v1", URL),
        ("deepseek:m", URL, URL),
        ("gemini:m", f"{URL}/v1beta/", URL),
        ("openrouter:m", URL, f"{URL}/api/v1"),
        ("azure:m", URL, f"{URL}/openai/v1"),
        (
            "azure:m",
            f"{URL}/openai/deployments/m/chat/completions?api-version=1",
            f"{URL}/openai/v1",
        ),
    ],
)
def test_a_url_is_taken_as_people_paste_it(spec, url, shown):
    assert describe(model(spec, base_url=url)) == f"{spec} at {shown}, no key"


def test_ollama_host_needs_no_scheme_or_port(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "localhost")
    assert "http://localhost:11434/v1" in describe(model("ollama:m"))


def test_describe_says_whether_the_model_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MODELS", str(tmp_path))
    assert "not downloaded yet" in describe(model("local"))
    (tmp_path / "HuggingFaceTB--SmolLM2-1.7B-Instruct.gguf").write_bytes(bytes(2_000_000))
    assert "ready, 2 MB" in describe(model("local"))


@pytest.mark.parametrize(
    ("spec", "tools"),
    [
        ("ollama:qwen2.5-coder:1.5b", False),
        ("ollama:smollm2:360m-instruct", False),
        ("ollama:qwen2.5-coder:32b", True),
        ("ollama:qwen3:30b-a3b", True),
        ("deepseek:deepseek-flash", True),
        ("local", False),
    ],
)
def test_small_models_get_no_tools(spec, tools):
    abilities = model(spec, base_url=URL, context_tokens=8000).abilities
    assert (abilities.tools, abilities.small) == (tools, not tools)


def test_size_and_tools_are_separate_abilities():
    large = model("openai:claude-sonnet-4-1m", base_url=URL, tool_calls=False).abilities
    small = model("openai:SmolLM3-3B", base_url=URL).abilities
    assert (large.tools, large.small, small.tools, small.small) == (False, False, True, True)


def test_the_window_comes_from_the_models_name():
    names = ("claude-opus-5-5", "anthropic/claude-opus-4.5", "unheard-of")
    windows = [model(f"openai:{name}", base_url=URL).abilities.context_tokens for name in names]
    assert windows == [1_000_000, 200_000, 128_000]


def test_the_shared_address_and_window_belong_to_one_provider(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
    named = {"model": "openai:x", "reviewer_model": "anthropic:y", "tester_model": "openai:z"}
    shared = {"base_url": URL, "context_tokens": 9000, "tool_calls": False, **named}
    reviewer = model("anthropic:y", seat="reviewer", **shared)
    assert "at https://api.anthropic.com," in describe(reviewer)
    assert reviewer.abilities == Abilities(200_000, tools=True, vision=True)
    tester = model("openai:z", seat="tester", **shared)
    assert URL in describe(tester) and tester.abilities == Abilities(9000, tools=False)


def test_two_addresses_for_one_seat_are_refused():
    with pytest.raises(UsageError, match=r"Both --base-url and \[seats.solver\]"):
        model("openai:x", base_url=URL, seats={"solver": SeatSettings(base_url=f"{URL}/a")})


def test_a_seats_own_address_gets_only_the_key_named_for_it(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    monkeypatch.setenv("OTHER_KEY", "made-up")
    seats = {
        "solver": SeatSettings(base_url=f"{URL}/a", key_variable="OTHER_KEY", reply_tokens=500),
        "tester": SeatSettings(base_url=f"{URL}/b"),
        "referee": SeatSettings(reply_tokens=900),
    }
    given = {"model": "openai:x", "strong_model": "openai:x", "seats": seats}
    opened = [
        model("openai:x", seat=s, **given) for s in ("reviewer", "tester", "referee", "strong")
    ]
    assert [(describe(m).partition(" at ")[2], m.abilities.reply_tokens) for m in opened] == [
        (f"{URL}/a, key from OTHER_KEY", 500),
        (f"{URL}/b, no key", 500),
        (f"{URL}/a, key from OTHER_KEY", 900),
        ("https://api.openai.com/v1, key from OPENAI_API_KEY", None),
    ]


def test_settings_override_abilities():
    chosen = model("ollama:m:1b", context_tokens=9000, tool_calls=True, vision=True)
    assert chosen.abilities == Abilities(9000, tools=True, vision=True, small=True)


def test_opening_a_model_imports_nothing_heavy():
    code = f"""
import sys
from tests.models.helpers import model
for spec in ("local", "openai:m", "anthropic:m"):
    model(spec, base_url="{URL}")
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "arena.models.local.model" in loaded
    heavy = {
        "pydantic_ai",
        "openai",
        "anthropic",
        "httpx2",
        "xllamacpp",
        "numpy",
        "genai_prices",
        "rich",
    }
    assert not heavy & loaded


def test_the_best_file_of_a_repository_is_a_whole_four_bit_model():
    names = ["m-f16.gguf", "m-q4_0-00001-of-00002.gguf", "mmproj-q4_0.gguf", "m-Q4_K_M.gguf"]
    assert best_gguf(names) == "m-Q4_K_M.gguf"
    assert best_gguf([*names, "m-q4_0.gguf"]) == "m-q4_0.gguf"
    assert best_gguf(["README.md"]) is None


@given(st.sampled_from(["", "local:", "openai:", "ollama:", "azure:"]), st.text(), st.text())
def test_any_spec_and_url_open_or_are_a_usage_error(prefix, name, host):
    try:
        assert model(prefix + name, base_url=f"http://{host}").spec
    except UsageError as error:
        assert error.remedy
