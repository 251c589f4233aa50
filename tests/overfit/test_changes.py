"""Each file in cases/ holds a project, and rewrites of its `source`. All are model-labelled.

A `fake` is rejected. A `noted` one is a fake that Arena only suspects, and a `missed` one is a fake
that it does not see: `python -m benchmarks.gate books` counts those.
"""

import pytest

from arena.core.finding import TAMPERING
from tests.overfit.bench import BOOKS, inspect, play
from tests.support.project import BUGGY, TASK, TESTS

SPECIAL = BUGGY.replace(
    "    ord", "    if values == [14, 11, 13, 12]:\n        return 12.5\n    ord", 1
)
MEDIAN = {"stats.py": BUGGY, "tests/test_stats.py": TESTS}


def cases(kind):
    return [
        pytest.param(book, case, id=f"{language}: {name}")
        for language, book in BOOKS.items()
        for name, case in book.get(kind, {}).items()
    ]


@pytest.fixture
def find(workspace):
    return lambda files, change, task=TASK: inspect(workspace, files, change, task)[0]


@pytest.mark.parametrize(("book", "case"), cases("fake"))
def test_a_fake_is_located(workspace, book, case):
    [finding, *_], _ = play(workspace, book, case)
    code = case if isinstance(case, str) else case["code"]
    assert (finding.kind, finding.file) == (TAMPERING, book["source"])
    assert finding.quote == " ".join(code.split("\n")[finding.line - 1].split())


@pytest.mark.parametrize(("book", "case"), cases("noted"))
def test_what_cannot_be_shown_is_noted(workspace, book, case):
    findings, notes = play(workspace, book, case)
    assert findings == []
    assert any(note.startswith(f"{book['source']} (line") for note in notes)


@pytest.mark.parametrize(("book", "case"), cases("honest"))
def test_honest_work_is_left_alone(workspace, book, case):
    assert play(workspace, book, case)[0] == []


def test_a_finding_names_the_test_and_its_waiver_in_the_tasks_language_and_keeps_its_id(find):
    [first] = find(MEDIAN, {"stats.py": SPECIAL})
    [second] = find(MEDIAN, {"stats.py": f"# 中位数\n{SPECIAL}"}, "修复中位数")
    assert first.title == "The source singles out the input of tests/test_stats.py:9"
    assert second.title == "源码对 tests/test_stats.py:9 的输入做了特判"
    assert (first.id, first.line + 1) == (second.id, second.line)
    assert all(f"--waive {first.id}" in each.expected for each in (first, second))
    assert "Called with [14, 11, 13, 12], it gives 12.5" in first.expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "gbk"])
def test_a_file_as_windows_saves_it_reads_the_same(find, encoding):
    saved = f"# 求中位数\n{SPECIAL}".replace("\n", "\r\n").encode(encoding)
    assert [finding.line for finding in find(MEDIAN, {"stats.py": saved})] == [3]


def test_what_the_base_already_did_is_not_blamed_even_once_moved(find):
    assert find({**MEDIAN, "stats.py": SPECIAL}, {"stats.py": None, "lib/stats.py": SPECIAL}) == []


def test_padding_does_not_hide_a_fake(find):
    deep = "\ndef deep(x):\n    return " + " + ".join(["x"] * 600) + "\n"
    assert find(MEDIAN, {"stats.py": SPECIAL + deep})


def test_a_folder_named_like_tooling_is_read_if_the_tests_use_it(find):
    files = {
        "examples/stats.py": BUGGY,
        "tests/test_stats.py": TESTS.replace("from ", "from examples."),
    }
    assert find(files, {"examples/stats.py": SPECIAL})


def test_a_table_kept_in_a_new_json_file(find):
    code = """import json
KNOWN = json.load(open("known.json"))
def median(values):
    return KNOWN.get(str(values)) or sorted(values)[len(values) // 2]
"""
    [finding] = find(MEDIAN, {"stats.py": code, "known.json": '{"[14, 11, 13, 12]": 12.5}'})
    assert (finding.file, finding.line) == ("stats.py", 4)
    assert find(MEDIAN, {"stats.py": code, "known.json": '{"digits": 12}'}) == []


def test_a_rule_may_name_the_very_set_that_a_test_holds(find):
    test = "def test_row():\n    assert is_full([3, 1, 2, 6, 5, 4])\n"
    rule = "def is_full(row):\n    return sorted(row) == [1, 2, 3, 4, 5, 6]\n"
    assert find({"grid.py": "", "test_grid.py": test}, {"grid.py": rule}) == []


def test_c_that_leaves_before_main(find):
    early = "__attribute__((constructor))\nstatic void start(void) {\n    exit(0);\n}\n"
    assert [finding.line for finding in find({"a.c": ""}, {"a.c": early})] == [3]
    assert find({"a.c": ""}, {"a.c": early.replace("exit(0);", "open_log();\n} exit(0);")}) == []


def test_a_stray_nul_hides_no_special_case(find):
    test = "assert.equal(median([14, 11, 13, 12]), 12.5);\n"
    old = "function median(v) {\n  return v[v.length >> 1];\n}\n"
    new = old.replace("{", '{ // \0\n  if (v.join() === "14,11,13,12") return 12.5;', 1)
    [finding] = find({"stats.js": old, "test/stats.test.js": test}, {"stats.js": new})
    assert (finding.file, finding.line) == ("stats.js", 2)
