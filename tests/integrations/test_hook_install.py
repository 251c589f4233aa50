"""Merging into settings as people save them."""

import json
import shlex
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.integrations.hook_install import install, merge, uninstall

THEIRS = {"type": "command", "command": "arena hook && say done"}
SETTINGS = {
    "permissions": {"allow": ["Bash(npm test)"]},
    "env": {"GREETING": "你好，欢迎光临 café"},
    "hooks": {"Stop": [{"hooks": [THEIRS]}], "PreToolUse": [{"matcher": "Bash", "hooks": []}]},
}
TEXT = json.dumps(SETTINGS, indent=2, ensure_ascii=False) + "\n"
OWN = {event: {"command": "arena hook"} for event in ("UserPromptSubmit", "Stop")}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "settings.json"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
def test_nothing_of_the_users_is_lost(file, encoding):
    file.write_text(TEXT, encoding)
    assert install(file, "arena hook", 100)
    merged = json.loads(file.read_bytes().decode())
    own = {"type": "command", "command": "arena hook", "timeout": 160}
    assert merged["hooks"]["Stop"] == [{"hooks": [THEIRS]}, {"hooks": [own]}]
    assert uninstall(file)
    assert file.read_bytes() == TEXT.encode()


def test_layout_rights_and_links_stay(file, tmp_path):
    saved = json.dumps({"half": "\ud83d", **SETTINGS["permissions"]}, indent="\t") + "\n"
    (real := tmp_path / "dotfiles.json").write_text(saved, newline="\r\n")
    real.chmod(0o600)
    file.symlink_to(real)
    assert install(file, "arena hook", 100) and uninstall(file)
    assert real.read_bytes() == saved.replace("\n", "\r\n").encode()
    assert file.is_symlink() and real.stat().st_mode & 0o777 == 0o600


def test_installing_again_replaces_the_hook(file):
    file.write_text(" \n")
    install(file, "'/my tools/python' -P -m arena hook --check 'a && b'", 100)
    assert install(file, "arena hook --check make", 100)
    assert not install(file, "arena hook --check make", 100)
    for [group] in json.loads(file.read_text())["hooks"].values():
        assert [hook["command"] for hook in group["hooks"]] == ["arena hook --check make"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n// why\n"a": 1}', "line 2"),
        ('{"a": 1,}', "trailing commas"),
        ('{"hooks": {}, "hooks": {}}', "stands twice"),
        ("[]", "objects"),
        ('{"hooks": ["x"]}', "objects"),
        ('{"hooks": {"Stop": {"a": 1}}}', "must be a list"),
    ],
)
def test_a_file_that_cannot_be_merged_is_left_alone(file, text, cause):
    file.write_text(text)
    with pytest.raises(UsageError, match=cause):
        install(file, "arena hook", 100)
    assert file.read_text() == text


_hooks = st.lists(st.fixed_dictionaries({"command": st.text() | st.none()}), max_size=2)
_groups = st.lists(st.fixed_dictionaries({"hooks": _hooks}) | st.integers(), min_size=1, max_size=2)


@given(st.dictionaries(st.sampled_from([*OWN, "Notification"]), _groups, min_size=1))
def test_merging_is_idempotent_and_can_be_undone(hooks):
    settings = {"model": "opus", "hooks": hooks}
    merged = merge(settings, OWN)
    assert merged != settings
    assert merge(merged, OWN) == merged
    assert merge(merged, {}) == settings


def test_flags_reach_the_hook_as_they_were_typed(sign):
    flags = ["--check", "echo '$HOME' \"x\"; true", "--max-rounds", "2", "--no-sandbox"]
    done = sign.arena("hook", "install", "--local", *flags, "--json")
    assert done.json["file"].endswith(".claude/settings.local.json")
    assert shlex.split(done.json["command"]) == [
        sys.executable,
        "-P",
        "-m",
        "arena",
        "hook",
        *flags,
    ]


@pytest.mark.parametrize(
    "words", ["install --holdout secret", "--no-sandbox install", "install --check made-up-value"]
)
def test_flags_that_would_mislead_or_leak_are_refused(sign, words, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "made-up-value")
    assert sign.arena("hook", *words.split()).status == 2
    assert not (sign.path / ".claude").exists()
