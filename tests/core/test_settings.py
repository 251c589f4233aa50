import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.settings import Home, load, restore
from arena.settings.trust import Untrusted


def settings(project=None, flags=None, name="arena.toml", warnings=None):
    data = project.encode() if isinstance(project, str) else project
    warn = [].append if warnings is None else warnings.append
    return load(flags or {}, home=Home.find(), read={name: data}.get, warn=warn)


def test_flags_outrank_the_environment_the_project_and_the_user(home, monkeypatch):
    (home / "arena.toml").write_text('model = "ollama:user"\nmax_rounds = 3')
    assert settings().model == "ollama:user"
    assert settings('model = "local:project"').model == "local:project"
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


def among(files, flags=None, warnings=None, **options):
    read = {name: text.encode() for name, text in files.items()}.get
    warn = [].append if warnings is None else warnings.append
    return load(flags or {}, home=Home.find(), read=read, warn=warn, **options)


def test_the_users_lists_add_up_for_a_project_and_its_folder(home, tmp_path):
    (home / "arena.toml").write_text(
        f'holdouts = ["a"]\nallow_env = ["A"]\n[project."{tmp_path}/"]\nholdout = "b"\n'
        f'[project."{tmp_path}/web"]\nholdouts = ["c"]\n[project."/elsewhere"]\nholdouts = ["d"]'
    )
    got = among({}, {"holdouts": ("e",), "allow_env": ("B",)}, root=tmp_path, folder="web")
    assert (got.holdouts, got.allow_env) == (("a", "b", "c", "e"), ("A", "B"))


@pytest.mark.parametrize(
    "files",
    [
        {"arena.toml": 'check = "a"\nchecks = ["b"]\nmax_cost = 1'},
        {"arena.toml": 'max_cost = 1\nchecks = ["a"]\n[tool.arena]\nchecks = ["b"]'},
        {"pyproject.toml": '[tool.arena]\ncheck = "a"\nmax-cost = 1', "arena.toml": 'check = "b"'},
        {"pyproject.toml": '[tool]\narena = {checks = ["a", "b"], max_cost = 1}', "arena.toml": ""},
        {"arena.toml": 'check = "a"\nmax_cost = 2', "web/arena.toml": 'check = "b"\nmax_cost = 1'},
        {"arena.toml": 'check = "a"\nmax_cost = 1', "web/app/arena.toml": 'check = "b"'},
    ],
)
def test_nothing_written_in_two_places_is_dropped(files):
    got = among(files, folder="web/app")
    assert (got.checks, got.max_cost) == (("a", "b"), 1)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"arena.toml": "max_cost = 1\nmax-cost = 2"}, "`max_cost` is given twice"),
        ({"arena.toml": "tester = true\nno-tester = true"}, "`tester` is given twice"),
        (
            {"arena.toml": "max_cost = 1", "pyproject.toml": "[tool.arena]\nmax_cost = 2"},
            "pyproject.toml and arena.toml: `max_cost`",
        ),
        ({"pyproject.toml": "max_cost = 1\n[tool.arena]"}, "`max_cost` is outside"),
        ({"arena.toml": "[tool.arean]\nmax_cost = 1"}, "arena.toml: `tool`"),
        ({"arena.toml": "checks = " + "[" * 5000 + "]" * 5000}, "arena.toml holds a value"),
        ({"arena.toml": "max_rounds = " + "9" * 5000}, "arena.toml"),
        ({"arena.toml": "checks" + ".a" * 900 + " = 1"}, "arena.toml"),
    ],
)
def test_what_cannot_be_merged_is_refused_by_name(files, said):
    with pytest.raises(UsageError, match=said):
        among(files)


@given(
    st.sampled_from(["max_cost", "max_tokens", "max_rounds", "max_time", "check_timeout"]),
    st.integers(1, 99),
    st.integers(1, 99),
)
def test_a_project_lowers_the_users_limit_and_never_raises_it(home, name, mine, theirs):
    (home / "arena.toml").write_text(f"{name} = {mine}")
    warnings = []
    got = among({"arena.toml": f"{name} = {theirs}"}, warnings=warnings)
    assert getattr(got, name) == min(mine, theirs)
    assert bool(warnings) == (theirs > mine)
    assert getattr(among({"arena.toml": f"{name} = {theirs}"}, {name: 100}), name) == 100


def test_a_project_does_not_raise_the_default_spending_of_a_paid_seat():
    files = {"arena.toml": "max_cost = 9999"}
    assert among(files).max_cost == 9999
    assert among(files, {"model": "openai:x"}).max_cost == 5
    assert among(files, {"agent": "claude"}).max_cost == 5


@pytest.mark.parametrize(
    "name", ["model", "reviewer_model", "tester_model", "referee_model", "strong_model", "setup"]
)
def test_only_those_very_values_are_trusted_and_only_in_that_project(name, tmp_path):
    files = {"arena.toml": f'{name} = " OpenAI:x"'}
    with pytest.raises(Untrusted, match="arena trust") as refusal:
        among(files, root=tmp_path)
    assert getattr(among(files, {name: "openai:mine"}, root=tmp_path), name) == "openai:mine"
    refusal.value.trust.grant(refusal.value.proposals)
    assert getattr(among(files, root=tmp_path), name) == " OpenAI:x"
    for other, root in (
        ({"arena.toml": f'{name} = "openai:y"'}, tmp_path),
        (files, tmp_path / "b"),
    ):
        with pytest.raises(Untrusted):
            among(other, root=root)


def test_verify_needs_no_trust_for_a_model_that_it_does_not_use():
    assert among({"arena.toml": 'model = "openai:x"'}, verifying=True).model is None
    with pytest.raises(Untrusted):
        among({"arena.toml": 'model = "openai:x"\nreviewer = "reviewer"'}, verifying=True)
