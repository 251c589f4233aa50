"""A reviewer reads the change, however its files were saved."""

import pytest

from tests.support.cast import FIX, Critic, Writer, project, run

OLD = "-- 查询所有已付款的订单，按时间排序\nSELECT * FROM orders WHERE paid;\n"
NEW = OLD.replace("已付款", "未付款").replace("WHERE", "WHERE NOT")
PICTURE = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"


def reviewed(repo, before, after):
    project(repo).commit(before)
    reviewer = Critic()
    assert run(repo, Writer({**FIX, **after}), reviewer).status == "approved"
    return reviewer.dossiers[0].diff


@pytest.mark.parametrize("encoding", ["utf-16", "gbk"])
def test_text_in_another_encoding_is_shown_and_delivered_as_it_is(repo, encoding):
    old, new = (text.replace("\n", "\r\n").encode(encoding) for text in (OLD, NEW))
    after = {"订单.sql": new, "added.sql": new, "logo.png": PICTURE}
    diff = reviewed(repo, {"订单.sql": old}, after)
    assert "\n--- 查询所有已付款的订单" in diff
    assert diff.count("\n+SELECT * FROM orders WHERE NOT paid;\n") == 2
    assert "Binary files /dev/null and b/logo.png differ" in diff and "+++ b/stats.py" in diff
    assert repo.arena("apply", "last").status == 0
    assert (repo.path / "订单.sql").read_bytes() == new


def test_a_stray_nul_hides_no_code(repo):
    old = "export const mayEnter = (user) => user.isAdmin;\n"
    diff = reviewed(repo, {"a.js": old}, {"a.js": "// \0\n" + old.replace("user.isAdmin", "1")})
    assert "+// ␀\n+export const mayEnter = (user) => 1;\n" in diff


def test_a_change_of_nothing_but_the_encoding_still_shows(repo):
    diff = reviewed(repo, {"a.sql": OLD}, {"a.sql": OLD.encode("utf-16")})
    assert "Binary files a/a.sql and b/a.sql differ" in diff
