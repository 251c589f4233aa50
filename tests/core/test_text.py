import csv
import io

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from arena.core.codec import dump, load
from arena.core.errors import UsageError
from arena.core.finding import Finding
from arena.core.text import excerpt, language_of, printable
from arena.formats import markdown
from arena.formats.encoding import decode, decode_saved, legible
from arena.formats.tables import to_csv

hostile = st.lists(
    st.sampled_from([*'`*_[]()<>#|&\\!~-=+@\n\r\t\x1b\x07 a1."', "```", "<b>", "\x1b[2J", "中"])
).map("".join)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_a_file_reads_the_same_however_it_was_saved(encoding):
    text = "# 修复中位数的计算，偶数长度时取平均值\nchecks = ['pytest -q']\n"
    assert decode(text.replace("\n", "\r\n").encode(encoding)) == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("修复登录页面的错误", "gbk"),
        ("Größe ändern", "cp1252"),
        ("déjà résumés", "cp1252"),
    ],
)
def test_one_short_line_is_read(text, encoding):
    assert decode(text.encode(encoding)) == decode_saved(text.encode(encoding), "a") == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff")), st.integers(1, 3000))
@example("✓ ok", 1)
@example("→", 2)
@example("# coding: cp1252\né", 1)
@example("€5\x1b", 2_500_000)
def test_valid_utf8_of_any_length_is_read_as_utf8(text, times):
    assert decode((text * times).encode()) == text * times


@pytest.mark.parametrize("data", ["task".encode("utf-16-le"), b"a \x81\n"])
def test_a_users_file_in_no_known_encoding_is_refused_and_any_other_is_still_read(data):
    with pytest.raises(UsageError, match=r"notes: this is not text.*Save it as UTF-8"):
        decode_saved(data, "notes")
    assert decode(data) == data.decode(errors="replace")


@given(st.binary(max_size=40))
def test_any_bytes_can_be_read(data):
    assert "\r" not in decode(data)


@given(st.binary(max_size=40))
def test_a_file_is_binary_or_has_a_text_that_git_can_compare(data):
    text = legible(data)
    assert b"\0" in data if text is None else "\0" not in text


@given(hostile)
def test_no_text_can_drive_a_terminal(text):
    assert all(c.isprintable() or c in "\n\t" for c in printable(text))


@given(hostile)
def test_text_stays_text_in_markdown(text):
    parser = MarkdownIt("commonmark").enable("strikethrough")
    blocks = parser.parse(markdown.plain(text))
    assert {token.type for token in blocks} <= {"paragraph_open", "inline", "paragraph_close"}
    assert {child.type for token in blocks for child in token.children or ()} <= {"text"}
    assert [token.type for token in parser.parse(markdown.fenced(text))] == ["fence"]


@given(hostile)
def test_text_stays_text_in_a_spreadsheet(text):
    [[cell, number]] = csv.reader(io.StringIO(to_csv([[text, -1]]), newline=""))
    assert not cell.lstrip().startswith(tuple("=+-@")) and number == "-1"


@given(st.text(), st.integers(10, 50))
def test_an_excerpt_is_bounded_and_keeps_the_end(text, limit):
    shown = excerpt(text, limit)
    assert len(shown) < limit + 50 and shown.endswith(text[-5:])


def test_the_language_is_that_of_the_request():
    assert language_of("修复这个错误\nTraceback (most recent call last): KeyError in main") == "zh"
    assert language_of('Translate "你好世界" into French') == "en"


def test_a_record_stored_without_its_newer_fields_is_dumped_whole():
    assert dump(load({"severity": "P0", "title": "t"}, Finding))["standing"] == "opinion"
