import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.settings import Home, load, restore


def settings(project=None, flags=None, name="arena.toml", warnings=None):
    data = project.encode() if isinstance(project, str) else project
    warn = [].append if warnings is None else warnings.append
    return load(flags or {}, home=Home.find(), read={name: data}.get, warn=warn)


def test_flags_outrank_the_environment_the_project_and_the_user(home, monkeypatch):
    (home / "arena.toml").write_text('model = "ollama:user"\nmax_rounds = 3')
    assert settings().model == "ollama:user"
    assert settings('model = "ollama:project"').model == "ollama:project"
    monkeypatch.setenv("ARENA_MODEL", "ollama:environment")
    assert settings('model = "ollama:project"').model == "ollama:environment"
    given = settings(flags={"model": "local"})
    assert (given.model, given.max_rounds) == ("local", 3)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_settings_saved_by_notepad_read_as_clean_ones(encoding):
    text = '# 项目的检查命令\n[tool.arena]\nchecks = ["pytest -q"]\nmax-rounds = 4\n'
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert settings(saved, name="pyproject.toml") == settings(text)
    assert settings(text).checks == ("pytest -q",)


def test_a_project_cannot_name_endpoints_holdouts_or_a_wider_sandbox():
    warnings = []
    text = 'base_url = "http://127.0.0.1:9"\nmodel = "openai:x"\nholdouts = ["a"]\nsandbox = false'
    assert settings(text + "\nallow_network = true", warnings=warnings) == settings()
    assert "base_url" in warnings[0] and "allow_network" in warnings[0]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("checks = [", "not valid TOML"),
        ("max_round = 3", "Did you mean `max_rounds`"),
        ("max_rounds = 0", "cannot be 0"),
        ("max_time = nan", "cannot be nan"),
        ('checks = [""]', "not empty"),
        ('tier = "hard"', "simple, medium or complex"),
    ],
)
def test_a_bad_setting_is_named_with_its_remedy(text, said):
    with pytest.raises(UsageError, match=said):
        settings(text)


@given(
    st.sampled_from(["checks", "max_rounds", "tool", "tier", "prices", "attempts", "no_sandbox"]),
    st.sampled_from(["1", "-1", '"a"', "[1]", '["a"]', "{a = 1}", "true", "1979-05-27", "inf", ""]),
)
def test_any_value_is_taken_or_refused_as_bad_usage(key, value):
    with contextlib.suppress(UsageError):
        assert settings(f"{key} = {value}").max_rounds >= 1


def test_a_later_source_replaces_whoever_fills_a_seat(home, tmp_path):
    own = f'agent = "claude"\nreviewer_cmd = "a"\n[project."{tmp_path}"]\nreviewer_agent = "codex"'
    (home / "arena.toml").write_text(own)
    given = load({"solver_cmd": "b"}, home=Home.find(), root=tmp_path)
    assert (given.solver_cmd, given.agent) == ("b", None)
    assert (given.reviewer_cmd, given.reviewer_agent) == (None, "codex")
    resumed = restore(given.for_journal(), {"agent": "gemini"}, given)
    assert (resumed.solver_cmd, resumed.agent, resumed.reviewer_agent) == (None, "gemini", "codex")
    with pytest.raises(UsageError, match="same seat"):
        restore(given.for_journal(), {"agent": "gemini", "solver_cmd": "c"}, given)
