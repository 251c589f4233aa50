"""Settings are added to a file without a loss, however the user saved it."""

import tomllib
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.init.writing import with_own_settings, with_settings
from arena.settings.parsing import file_values, parse

WORDS = st.lists(st.text(min_size=1).filter(str.strip), min_size=1, unique=True).map(tuple)
FILES = [
    "",
    "# 我们的设置，请勿删除\nmax_rounds = 3 # few",
    'carry = "a.ini"\n',
    'carry = [\n  "a.ini", # ours\n]\n',
    '[tool.arena]\n# Ours.\ncarry = ["a.ini"]\n',
]


@given(
    st.sampled_from(FILES),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "gb18030"]),
    st.sampled_from(["\n", "\r\n"]),
    WORDS,
    WORDS,
)
def test_nothing_is_lost_and_each_value_reads_back(text, encoding, line_end, checks, carry):
    saved = text.replace("\n", line_end).encode(encoding)
    old = file_values(parse(saved, "old"), "old")
    data = with_settings(saved, "arena.toml", {"checks": checks, "carry": carry})
    new = file_values(parse(data, "new"), "new")
    assert set(new.pop("carry")) == {*old.pop("carry", ()), *carry}
    assert new == old | {"checks": checks}
    assert all(line.partition("#")[2] in data.decode() for line in text.splitlines())


@pytest.mark.parametrize(
    "text",
    [
        'model = "local"\n',
        'model = "local"\n[project."/a"]\nallow_network = true\n[seats.solver]\nvision = true\n',
        'model = "local"\n[project."/my \\"app\\"/"]\nallow-env = ["A"]\n',
        'model = "local"\nproject = { "/other" = { allow_network = true } }\n',
    ],
)
def test_the_users_own_file_gains_values_for_one_project_only(text):
    data = with_own_settings(text.encode(), "own", Path('/my "app"'), {"allow_env": ("A", "B")})
    old, new = tomllib.loads(text), tomllib.loads(data.decode())
    key = next(key for key in new["project"] if key.startswith("/my"))
    assert list(new["project"].pop(key).values()) == [["A", "B"]]
    old.setdefault("project", {}).pop(key, None)
    assert new == old
