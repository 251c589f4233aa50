import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.chat import Abilities
from arena.core.errors import UsageError
from arena.models.local.source import best_gguf
from arena.models.registry import describe
from arena.settings import Home, Settings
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
    ],
)
def test_a_url_is_taken_as_people_paste_it(spec, url, shown):
    assert describe(spec, Settings(base_url=url), Home.find()) == f"{spec} at {shown}, no key"


def test_ollama_host_needs_no_scheme_or_port(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "localhost")
    assert "http://localhost:11434/v1" in describe("ollama:m", Settings(), Home.find())


def test_describe_says_whether_the_model_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MODELS", str(tmp_path))
    assert "not downloaded yet" in describe("local", Settings(), Home.find())
    (tmp_path / "HuggingFaceTB--SmolLM2-1.7B-Instruct.gguf").write_bytes(bytes(2_000_000))
    assert "ready, 2 MB" in describe("local", Settings(), Home.find())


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
    assert model(spec, base_url=URL).abilities.tools is tools


def test_settings_override_abilities():
    chosen = model("ollama:m:1b", context_tokens=9000, tool_calls=True, vision=True)
    assert chosen.abilities == Abilities(9000, tools=True, vision=True)


def test_opening_a_model_imports_nothing_heavy():
    code = f"""
import sys
from tests.models.helpers import model
for spec in ("local", "openai:m", "anthropic:m"):
    model(spec, base_url="{URL}")
print(*sys.modules)"""
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "arena.models.local.model" in loaded
    heavy = {"openai", "anthropic", "httpx2", "xllamacpp", "numpy", "genai_prices", "rich"}
    assert not heavy & loaded


def test_the_best_file_of_a_repository_is_a_whole_four_bit_model():
    names = ["m-f16.gguf", "m-q4_0-00001-of-00002.gguf", "mmproj-q4_0.gguf", "m-Q4_K_M.gguf"]
    assert best_gguf(names) == "m-Q4_K_M.gguf"
    assert best_gguf([*names, "m-q4_0.gguf"]) == "m-q4_0.gguf"
    assert best_gguf(["README.md"]) is None


@given(st.sampled_from(["", "local:", "openai:", "ollama:"]), st.text(), st.text())
def test_any_spec_and_url_open_or_are_a_usage_error(prefix, name, host):
    try:
        assert model(prefix + name, base_url=f"http://{host}").abilities.context_tokens > 0
    except UsageError as error:
        assert error.remedy
