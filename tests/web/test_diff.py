import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from arena.core.finding import Finding
from arena.formats.diff import removed_lines
from arena.web import diff
from tests.support.project import Repo

# Lines that a careless parser takes for the diff's own.
TRICKY = ["", "a", "b", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ No", "数"]
NAMES = ["a.py", "a b/c d.py", 'say "hi".txt', "数据.txt", "tab\there", "b/ b/x", "back\\slash"]


def change(repo, before, after, context=3):
    trees = []
    for files in (before, after):
        repo.write(files).git("add", "-A")
        trees.append(repo.git("write-tree"))
    return repo.git("diff-tree", "-r", "-p", "-M", f"-U{context}", *trees, "--", ".") + "\n"


def finding(**place):
    return Finding(severity="P2", title="Wrong", **place)


@settings(max_examples=25)
@given(st.sampled_from(NAMES), *[st.lists(st.sampled_from(TRICKY), max_size=14)] * 2)
def test_each_row_holds_the_line_that_its_number_names(name, old, new):
    old, new = [*old, "old end"], [*new, "new end"]
    with tempfile.TemporaryDirectory() as folder:
        text = change(Repo(Path(folder)), {name: "\n".join(old)}, {name: "\n".join(new)}, 1)
    [file] = diff.annotated(text).files
    assert file.path == name
    assert file.added - file.removed == len(new) - len(old)
    for line in file.lines:
        assert "".join(line.parts) == line.text
        assert line.old is None or old[line.old - 1] == line.text
        assert line.new is None or new[line.new - 1] == line.text


def test_new_deleted_renamed_and_binary_files(repo):
    same = "line\n" * 20
    before = {"gone": "x\n", "old 名": same}
    after = {"gone": None, "old 名": None, "new 名": same, "logo.png": b"\0\1", "empty": ""}
    files = diff.annotated(change(repo, before, after)).files
    assert [(f.path, f.change, f.was, f.binary) for f in files] == [
        ("empty", "added", "", False),
        ("gone", "deleted", "", False),
        ("logo.png", "added", "", True),
        ("new 名", "renamed", "old 名", False),
    ]


def test_every_finding_has_one_place(repo):
    rest = "".join(f"line {n}\n" for n in range(20))
    text = change(repo, {"a.py": f"guard()\nx = 1\n{rest}"}, {"a.py": f"x = 2\n{rest}"})
    on_line, on_removed = finding(file="a.py", line=1), finding(file="a.py", quote="guard()")
    far, elsewhere = finding(file="a.py", line=19), finding(file="b.py", line=1)
    shown = diff.annotated(text, [on_line, on_removed, far, elsewhere])
    [file] = shown.files
    placed = {line.text: line.findings for line in file.lines if line.findings}
    assert placed == {"guard()": [on_removed], "x = 2": [on_line]}
    assert (file.findings, shown.findings) == ([far], [elsewhere])


def test_the_edit_is_marked_and_hidden_characters_are_shown(repo):
    text = change(repo, {"a": "if admin: go()\r\nend\n"}, {"a": "if \u202eadmin: go()\r\nend\n"})
    assert diff.annotated(text).files[0].lines[2].parts == ("if ", "<U+202E>", "admin: go()")


def test_a_huge_change_is_cut_and_keeps_its_findings(repo):
    late = finding(file="big", line=4999)
    shown = diff.annotated(change(repo, {"a": ""}, {"big": "x\n" * 5000}), [late])
    [file] = shown.files
    assert (len(file.lines), file.left_out, shown.added) == (diff.MOST_FILE_LINES, 4001, 5000)
    assert file.findings == [late]


def test_removed_lines_are_told_from_headers_that_look_like_them(repo):
    before = {"q.sql": "-- a/b\n-- /dev/null\nkeep\n", "中.txt": "diff --git a b\n@@ -1 +1 @@\n"}
    text = change(repo, before, {"q.sql": "keep\n", "中.txt": "new\n"})
    assert removed_lines(text) == ["-- a/b", "-- /dev/null", "diff --git a b", "@@ -1 +1 @@"]
