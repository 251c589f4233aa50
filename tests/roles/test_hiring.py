"""Ranking, with the real embedding model and without it."""

import numpy as np
import pytest
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.core.task import Task
from arena.roles.importing.adding import add
from arena.roles.library import Library
from arena.roles.search.embedding_model import fetch_encoder
from arena.roles.search.hiring import by_duties, rank, shortlist
from arena.settings import Home
from tests.roles.samples import CRAFTS, added, folder, library, role

SLOW = "This slow SQL query does a sequential scan of a large table"


def hired(roles, text):
    return [match.id.rpartition("/")[2] for match in shortlist(roles, Task.of(text)).matches]


@pytest.fixture(scope="module")
def crafts(tmp_path_factory):
    root = tmp_path_factory.mktemp("hiring")
    home = Home(root, root, root)
    assert add(home, str(folder(root / "crafts", CRAFTS))).vectors
    return Library.load(home, {})


@pytest.mark.model
@pytest.mark.parametrize(
    ("text", "stem"),
    [
        (SLOW, "database-tuner"),
        ("数据库查询太慢，要不要加索引", "database-tuner"),
        ("帮我审一下这份合同的违约条款有没有法律风险", "contract-lawyer"),
        ("招聘后端工程师，筛简历、安排面试", "recruiter"),
        ("Plan our corporate income tax and file the VAT return", "tax-adviser"),
        ("Design a game level: the map, its enemies and the difficulty", "level-designer"),
    ],
)
def test_the_model_hires_within_a_language_and_across(crafts, text, stem):
    assert hired(crafts, text)[0] == stem


@pytest.mark.model
@pytest.mark.parametrize("text", ["How long should I boil an egg?", "晚上睡不着怎么办", "???"])
def test_nobody_is_hired_where_none_fits(crafts, text):
    assert hired(crafts, text) == []


@pytest.mark.model
def test_a_vector_does_not_depend_on_its_batch():
    encoder = fetch_encoder(Home.find(), print)
    texts = ["cat", "a much longer sentence about tax law " * 60, "猫", "\ud800"]
    together = encoder.encode(texts)
    assert np.allclose(together, [encoder.encode([text])[0] for text in texts], atol=1e-4)
    assert together[0] @ together[2] > together[0] @ together[1] + 0.1


def test_without_the_model_words_are_matched_and_the_user_is_told(tmp_path, monkeypatch):
    monkeypatch.setenv("ARENA_MODELS", str(tmp_path / "models"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    said = []
    result = add(Home.find(), str(folder(tmp_path / "crafts", CRAFTS)), notify=said.append)
    assert not result.vectors and "words only" in said[0]
    assert rank(library(), Task.of(SLOW)).words_only == ("crafts",)
    assert hired(library(), SLOW) == ["database-tuner"]
    assert hired(library(), "增值税申报时发票怎么抵扣") == ["tax-adviser"]
    assert hired(library(), "How long should I boil an egg?") == []


def test_a_role_and_its_translation_count_once_in_the_tasks_language(tmp_path):
    added(tmp_path / "en", CRAFTS)
    chinese = role("数据库调优师", "用索引和执行计划优化慢查询")
    roles = added(tmp_path / "zh", {"database-tuner.md": chinese})
    for text, id in ((SLOW, "en/database-tuner"), ("慢查询的执行计划和索引", "zh/database-tuner")):
        assert [match.id for match in rank(roles, Task.of(text)).matches] == [id]


def test_a_request_is_found_after_a_long_paste(tmp_path):
    log = "12:00:01 INFO ok\n" * 5000
    assert hired(added(tmp_path / "crafts", CRAFTS), log + SLOW) == ["database-tuner"]


def test_a_damaged_index_names_the_remedy(tmp_path):
    roles = added(tmp_path / "crafts", CRAFTS)
    (roles.libraries["crafts"].path / "words.npz").write_bytes(b"PK\x03\x04")
    with pytest.raises(UsageError, match="arena roles remove crafts"):
        hired(roles, SLOW)


@pytest.mark.parametrize(
    ("reason", "reviewer"),
    [
        ("The page is broken on a mobile phone", "evidence-collector"),
        ("页面太丑", "evidence-collector"),
        ("The endpoint returns the wrong status code", "api-tester"),
        ("It allows SQL injection", "security-reviewer"),
    ],
)
def test_a_rejection_finds_the_reviewer_whose_duty_it_was(reason, reviewer):
    reviewers = [role for role in library().own() if role.seat == "reviewer"]
    assert by_duties(reviewers, reason)[0].id == reviewer


def test_any_text_is_ranked_best_first(tmp_path):
    roles = added(tmp_path / "crafts", CRAFTS)

    @given(st.text(), st.sampled_from(["", SLOW, " ".join(CRAFTS.values())]))
    def check(noise, text):
        fits = [match.fit for match in rank(roles, Task.of(f"{noise} {text}"), 3).matches]
        assert fits == sorted(fits, reverse=True) and len(fits) <= 3 and np.isfinite(fits).all()

    check()
