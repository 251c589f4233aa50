import csv
import io
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.batch.results import RowResult, as_csv
from arena.batch.rows import read_rows
from arena.core.errors import UsageError

CSV = 'id,task,check,max_rounds\na,"Fix it, then ""test"" it",make test,3\nb,修复分页错误,,\n'
JSONL = (
    '{"id": "a", "task": "Fix it, then \\"test\\" it", "check": "make test", "max_rounds": 3}\n'
    '{"id": "b", "task": "修复分页错误", "check": null}\n'
)
ROWS = [
    ("a", 'Fix it, then "test" it', {"checks": ("make test",), "max_rounds": 3}),
    ("b", "修复分页错误", {}),
]
AS_OBJECTS = [json.loads(line) for line in JSONL.splitlines()]
words = st.text('ab ,;"\t|\n{}#=任', min_size=1, max_size=12).map(lambda text: f"Do{text}it")


def read(data, name="tasks", **options):
    data = data.encode() if isinstance(data, str) else data
    return read_rows(data, name, Path(), **options)


def texts(data, name="tasks", **options):
    return [row.task.text for row in read(data, name, **options)]


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("t.csv", CSV),
        ("stdin", CSV),
        ("t.CSV", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("t.txt", CSV.replace(",", "\t").replace("it\t then", "it, then").encode("utf-16")),
        ("t.csv", CSV.encode("gb18030")),
        ("t.csv", "sep=;\n" + CSV.replace(",", ";").replace("it; then", "it, then")),
        ("t.csv", f"Tasks\nExported on Monday\n\n{CSV},,,\n\n\x1a"),
        ("t.csv", CSV.replace("id,task,check,max_rounds", "Issue key, Task ,Checks,Max rounds")),
        ("t.csv", CSV.replace("make test,3", "make\xa0test,3.0").replace(",,\n", "")),
        ("t.csv", CSV.replace("\nb,", "\nid,task,check,max_rounds\nb,")),
        ("t.csv", f"Details,,Limits,\n{CSV}"),
        ("t.jsonl", JSONL),
        ("stdin", f"```json\n{JSONL}```\n"),
        ("t.jsonl", f"// mine\n\n{JSONL}".replace("max_rounds", "maxRounds").encode("utf-16")),
        ("t.json", json.dumps(AS_OBJECTS, indent=2)),
        ("t.jsonl", "".join(json.dumps(row, indent=1) for row in AS_OBJECTS)),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_rows(name, data):
    rows = read(data, name)
    assert [(row.id, row.task.text, row.flags) for row in rows] == ROWS
    assert [row.key for row in rows] == [row.key for row in read(CSV)]


def test_a_list_loses_its_heading_comments_and_bullets_and_no_task():
    data = "Tasks:\n# later\n\n- [ ] One, title, two\n2. Three\n#12 crashes\n-1 is returned\n"
    assert texts(data) == ["One, title, two", "Three", "#12 crashes", "-1 is returned"]
    assert texts('{"a": 1} is refused\n', form="lines") == ['{"a": 1} is refused']


@pytest.mark.parametrize(
    ("name", "data", "tasks"),
    [
        ("t.csv", "Project,Summary,Browser\nShop,Fix login,Firefox\n", ["Fix login"]),
        ("t.csv", "概要,描述,状态\n登录失败,点击后无响应,待办\n", ["登录失败\n\n点击后无响应"]),
        ("t.txt", "Update title, description, tags\nFix sub, mul\n", None),
        ("t.txt", "修复登录页面的错误".encode("gbk"), ["修复登录页面的错误"]),
        ("t.txt", "Größe ändern".encode("cp1252"), ["Größe ändern"]),
        ("t.md", "# Night\n\n| id | task |\n|---|---|\n| 1 | One |\n", ["One"]),
        (
            "t.txt",
            "- [ ] Fix the\n  pager\n- [x] Done\n  too\n\n---\n* Two\n",
            ["Fix the pager", "Two"],
        ),
        (
            "t.md",
            "Night\n===\n1. Fix\nPager\n   - both ends\n2. ~~No~~\n",
            ["Fix Pager\n - both ends"],
        ),
        ("t.md", "- 修复分页\n  的错误\n", ["修复分页的错误"]),
    ],
)
def test_tasks_are_read_as_their_writer_meant_them(name, data, tasks):
    assert texts(data, name) == (tasks or data.splitlines())


@given(st.lists(st.tuples(st.booleans(), st.lists(st.sampled_from(["Fix", "it,"]), min_size=1))))
def test_a_wrapped_checklist_gives_its_open_items(items):
    items = [(False, ["First"]), *items]
    data = "".join(f"- [{' x'[done]}] " + "\n      ".join(text) + "\n" for done, text in items)
    assert texts(data) == [" ".join(text) for done, text in items if not done]


def test_one_column_keeps_its_commas_and_rows_that_look_like_a_header():
    rows = ["Add tests", "Fix header, title, description", "Mend it, please"]
    assert texts("\n".join(["task", *rows]), "t.csv") == rows


def test_an_issue_export_joins_title_and_body_and_names_what_is_left_out():
    warnings = []
    data = '[{"number": 7, "title": "Crash", "body": "On start.\\r\\nAlways.", "labels": [{}]}]'
    (row,) = read(data, warn=warnings.append)
    assert (row.id, row.task.text) == ("7", "Crash\n\nOn start.\nAlways.")
    assert warnings == ["Columns that are not used: labels."]


def test_a_row_attaches_files_from_beside_the_batch(tmp_path):
    (tmp_path / "spec.md").write_text("The spec")
    (row,) = read_rows(b"task,file,check,check\nDo it,spec.md,a,b\n", "t.csv", tmp_path)
    assert (row.task.materials[0].text, row.flags) == ("The spec", {"checks": ("a", "b")})


@pytest.mark.parametrize(
    ("name", "data", "said"),
    [
        ("t.jsonl", '"One"\n\n{"task": "Two",}\n', "t.jsonl, line 3: this is not JSON"),
        ("t.jsonl", '{"task": "One\n{"task": "Two"}\n', "line 1: this is not JSON"),
        ("t.json", '[\n"One",\n7]', "line 3: this is neither an object nor a string"),
        ("t.json", '["One",', "the array is never closed"),
        ("t.jsonl", '{"task": ["One"]}', "line 1: `task` is not text"),
        ("t.jsonl", '{"task": "One", "prompt": "Two"}', "gives the task a second time"),
        ("t.jsonl", '{"task": "One", "chek": "x"}', "`chek` is not a column. Write `check`"),
        ("t.jsonl", '{"task": "One", "base_url": "x"}', "a row cannot set `base_url`"),
        ("t.jsonl", '{"task": "One", "solver-cmd": "x"}', "a row cannot set `solver-cmd`"),
        ("t.jsonl", '{"task": "One", "file": "gone.md"}', "line 1: gone.md cannot be read"),
        ("t.csv", 'id,task\n1,"A\nB"\n2,\n3,C\n4,\n', "line 4: the row has no task.*bad: line 6"),
        ("t.csv", "id,task\n1,One, two\n", "line 2: 'two' stands beyond"),
        ("t.csv", 'id,task\n1,One\n2,"Two\n3,Three\n', "line 3: a quoted cell does not end"),
        ("t.csv", "task,attempts\nOne,1.000\n", "line 2: `attempts` cannot be '1.000'"),
        ("t.csv", "One\nTwo\n", "no header row names a `task` column"),
        ("t.csv", "id,task\n", "it holds no task"),
        ("t.txt", "Update title, description\nFix sub, mul\n", "may be a task or a table's header"),
        ("t.md", "- One\n\nAlso two.\n", "line 3: 'Also two.' is not part of the list"),
        ("t.csv", "task,Protetc\nOne,a\n", "`Protetc` is not a column. Write `protect`"),
        ("t.xlsx", b"PK\x03\x04abc", "it is not plain text"),
    ],
)
def test_bad_input_is_named(name, data, said):
    with pytest.raises(UsageError, match=said) as caught:
        read(data, name)
    assert caught.value.remedy


@given(st.lists(words, min_size=1, max_size=5), st.sampled_from(",;\t|"))
def test_whatever_a_writer_writes_is_read_back(tasks, delimiter):
    table = io.StringIO()
    csv.writer(table, delimiter=delimiter).writerows([("id", "task"), *enumerate(tasks)])
    lines = "".join(json.dumps({"task": task}) + "\n" for task in tasks)
    assert texts(table.getvalue()) == texts(lines) == tasks


@given(st.lists(words, min_size=1, max_size=5).flatmap(lambda t: st.permutations(t * 2)))
def test_rows_keep_their_keys_in_any_order_and_twins_are_told_apart(tasks):
    keys = {row.key for row in read(json.dumps(tasks))}
    assert len(keys) == len(tasks)
    assert keys == {row.key for row in read(json.dumps(sorted(tasks)))}


@given(
    st.binary(max_size=30) | st.lists(st.sampled_from([*'{}[]":,;\n\r\\ 1', "task"])).map("".join),
    st.sampled_from(["t", "t.csv", "t.jsonl"]),
)
def test_any_bytes_give_tasks_or_a_message(data, name):
    try:
        assert all(texts(data, name))
    except UsageError as error:
        assert error.cause.startswith(name)


def test_an_export_keeps_text_as_text():
    changed = ["=1+1", "+1", "-x", "@SUM(A1)", " =x", "007", "123e45", "1/2", "MAR-1", "TRUE"]
    kept = ["a1", "修复", 'Say "a,b"\nnow', "3 bugs"]
    data = as_csv([RowResult(id=text, line=1, task=text, answer=text) for text in changed + kept])
    assert data.startswith(b"\xef\xbb\xbfid,")
    rows = list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))
    for column in ("id", "task", "answer"):
        assert [row[column] for row in rows] == [f"'{text}" for text in changed] + kept
    assert rows[0]["line"] == "1"
