import codecs
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.textfile import EditError, TextFile
from arena.formats.encoding import is_utf8
from tests.agents.stage import Folder, Script, fenced, small, uses

TEXT = "# 求和，两个数  \nLIMIT = 3\n\n\ndef add(a, b):\n    return a - b"
SAVED = {
    "gbk": lambda text: (text + "\n").encode("gbk"),
    "bom and crlf": lambda text: (text + "\n").replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda text: codecs.BOM_UTF16_LE + text.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16 big": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "no final newline": str.encode,
    "old mac": lambda text: text.replace("\n", "\r").encode(),
}
NEW = "    # 相加\n    return a + b"
MENDED = TEXT.replace("    return a - b", NEW)
RETYPED = MENDED.replace("  \n", "\n") + "\n"
WAYS = {
    "edit": lambda: Script(
        uses("edit", path="a.py", hunks=[{"old": "    return a - b\n", "new": NEW + "\n"}]), "Done."
    ),
    "write": lambda: Script(uses("write", path="a.py", content=RETYPED), "Done."),
    "final reply": lambda: Script(fenced(RETYPED)),
    "small function": lambda: small(fenced(f"def add(a, b):\n{NEW}\n")),
    "small file": lambda: small(fenced(RETYPED)),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("saved", SAVED)
def test_every_byte_outside_the_edit_is_kept(tmp_path, saved, way):
    desk = Folder(tmp_path, {"a.py": SAVED[saved](TEXT)})
    (tmp_path / "a.py").chmod(0o751)
    desk.solve(WAYS[way](), "add() subtracts.")
    assert (tmp_path / "a.py").read_bytes() == SAVED[saved](MENDED)
    assert (tmp_path / "a.py").stat().st_mode & 0o777 == 0o751
    assert [path.name for path in tmp_path.iterdir()] == ["a.py"]


def test_mixed_line_ends_and_bytes_of_another_encoding_stay():
    file = TextFile.of(b"a\r\nb \xe9\n\x0cc\r\nd\ne\r\n")
    assert file.holding(file.text.replace("d", "D")) == b"a\r\nb \xe9\n\x0cc\r\nD\ne\r\n"


def test_western_text_is_not_taken_for_chinese():
    assert TextFile.of("déjà résumés\n".encode("cp1252")).text == "déjà résumés\n"


def test_blanks_and_the_ending_change_when_nothing_else_does():
    assert TextFile.of(b"a  \nb\n").holding("a\nb\n", retyped=True) == b"a\nb\n"
    assert TextFile.of(b"a\r\nb").holding("a\nb\n") == b"a\r\nb\r\n"


def test_a_character_that_the_encoding_lacks_is_refused(tmp_path):
    Folder(tmp_path, {"a.txt": "café\n".encode("cp1252"), "b.txt": "b\n"})
    with pytest.raises(EditError, match="cp1252"):
        CheckoutFiles(tmp_path).write({"b.txt": "changed\n", "a.txt": "咖啡\n"})
    assert (tmp_path / "b.txt").read_text() == "b\n"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.txt", "b.txt"]


@given(st.binary(max_size=60) | st.text(max_size=40).map(str.encode), st.booleans())
def test_a_file_given_its_own_text_is_unchanged(data, retyped):
    try:
        file = TextFile.of(data)
    except EditError as error:
        assert "save it as UTF-8" in str(error) and (b"\0" in data or not is_utf8(data))
    else:
        assert file.holding(file.text, retyped=retyped) == data


@given(
    st.lists(st.tuples(st.text("ab 中", min_size=1), st.sampled_from(["\n", "\r\n"])), min_size=1),
    st.sampled_from(["utf-8", "gbk"]),
    st.data(),
)
def test_changing_one_line_changes_only_its_bytes(rows, encoding, data):
    def saved():
        return "".join(line + end for line, end in rows).encode(encoding)

    file = TextFile.of(saved())
    at = data.draw(st.integers(0, len(rows) - 1))
    rows[at] = ("new", rows[at][1])
    # A character or two of GBK may be shown as Windows-1252. Their bytes must be kept even so.
    lines = [*file.lines[:at], "new", *file.lines[at + 1 :]]
    assert file.holding("".join(line + "\n" for line in lines)) == saved()


@pytest.fixture
def linked(tmp_path):
    outside = Folder(tmp_path / "outside", {"secret.txt": "secret\n"}).path
    root = Folder(tmp_path / "root", {"a.txt": "a\n", ".git/config": "secret\n"}).path
    links = {"out": outside, "file.txt": outside / "secret.txt", "git": ".git", "loop": "loop"}
    for name, target in (links | {"dangling": outside / "new", "inner.txt": "a.txt"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    return root


@pytest.mark.parametrize(
    "name",
    [
        "../outside/secret.txt",
        "out/secret.txt",
        "file.txt",
        "dangling",
        ".git/config",
        "sub/.GIT/x",
        "git/config",
        "loop",
        "loop/../out/secret.txt",
        "pipe",
        "a\0b",
        "x" * 300,
        "a.txt/under",
        ".",
    ],
)
def test_a_path_cannot_leave_the_checkout_or_reach_git(linked, name):
    with pytest.raises(EditError):
        CheckoutFiles(linked).read(name)
    with pytest.raises(EditError):
        CheckoutFiles(linked).write({name: "mine\n"})
    outside = linked.parent / "outside"
    assert [path.read_text() for path in outside.iterdir()] == ["secret\n"]


def test_search_does_not_follow_links_out(linked):
    model = Script(uses("search", text="secret"), "Done.")
    Folder(linked).solve(model)
    assert model.heard().startswith("No line")


def test_a_link_is_edited_through_and_deleted_itself(linked):
    files = CheckoutFiles(linked)
    files.write({"inner.txt": "b\n"})
    assert (linked / "inner.txt").is_symlink()
    assert (linked / "a.txt").read_text() == "b\n"
    files.delete("file.txt")
    with pytest.raises(EditError):
        files.delete("out/secret.txt")
    assert not (linked / "file.txt").is_symlink()
    assert (linked.parent / "outside/secret.txt").exists()
