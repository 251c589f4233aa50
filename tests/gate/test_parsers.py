"""The readers of reports and of project files, on examples and on any text at all."""

import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks import compare
from arena.checks.runners import cargo, ctest, go, junit, nextest, records, tap
from arena.checks.runners.report import Report
from arena.checks.tampering.protect import inline, makefile, sections, shell
from arena.checks.tampering.protect.named import Named
from arena.checks.tampering.protect.outline import outline
from tests.gate import projects as p

NAMES = st.text("abc_", min_size=1, max_size=4)
TABLES = st.dictionaries(NAMES, st.sampled_from(["passed", "failed", "skipped"]), min_size=1)
FRAGMENTS = (
    "ok|not ok| 1|1..2|# SKIP|test |a| ... |FAILED|running 1 test|test result: |--- PASS: |\t|\n"
    '| (0.00s)|FAIL|=== RUN |{"Time"|{|}|:|=|$(|)|\\|"|make |npm |-C|cd |-m|<|>|def |assert '
    "|#[test]"
)
NOISE = st.lists(st.sampled_from(FRAGMENTS.split("|")) | st.text(max_size=3)).map("".join)
WRITERS = {
    "tap": (
        tap.read,
        "1..{count}",
        {"passed": "ok - {}", "failed": "not ok - {}", "skipped": "not ok - {} # TODO soon"},
        "",
    ),
    "go": (
        go.read,
        "",
        {o: f"--- {o[:4].upper()}: {{}} (0.01s)" for o in ("passed", "failed", "skipped")},
        "ok  \tm\t0.1s",
    ),
    "cargo": (
        cargo.read,
        "running {count} tests",
        {
            "passed": "test {} ... ok",
            "failed": "test {} ... FAILED",
            "skipped": "test {} ... ignored",
        },
        "test result: ok.",
    ),
    "nextest": (
        nextest.read,
        "",
        {
            o: f"{o[:4].upper():>12} [   0.004s] (1/3) m {{}}"
            for o in ("passed", "failed", "skipped")
        },
        "     Summary [   0.010s] 3 tests run: 3 passed",
    ),
}


def heard(read, given):
    report = Report()
    read(given, report)
    return report


@pytest.mark.parametrize("kind", WRITERS)
@given(table=TABLES)
def test_reports_round_trip_and_a_cut_one_is_unfinished(kind, table):
    read, head, forms, foot = WRITERS[kind]
    lines = [head.format(count=len(table)), *(forms[o].format(t) for t, o in table.items())]
    report = heard(read, [*lines, foot])
    assert {test.removeprefix("m::"): o for test, o in report.tests.items()} == table
    assert not report.unfinished
    assert heard(read, ["TAP version 14", *lines[:-1]] if kind == "tap" else lines).unfinished


@given(TABLES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_junit_round_trips(table, encoding):
    parts = {"passed": "", "failed": "<error/>", "skipped": "<skipped/>"}
    cases = "\r\n".join(f"<testcase name='{t}'>{parts[o]}</testcase>" for t, o in table.items())
    data = f"<testsuites><testsuite>{cases}</testsuite></testsuites>".encode(encoding)
    assert heard(junit.read, [data]).tests == table
    assert heard(junit.read, [data[:-4]]).unfinished


@given(NOISE)
def test_noise_never_raises_and_is_no_result_of_arenas_own(text):
    for read in (tap.read, go.read, cargo.read, ctest.read, nextest.read):
        heard(read, text.split("\n"))
    assert not heard(records.read, text.split("\n")).tests
    assert not heard(junit.read, [f"<testsuite {text}".encode()]).tests
    assert all(call.words for call in shell.calls(text))
    Named({"Makefile", "package.json", "test.sh"}, lambda _: text, "").follow(f"make; {text}", "")
    assert makefile.restored(text, text, makefile.reached(text, [])) is None
    for name in ("a.py", "a.js", "a.ts", "a.go", "a.rs", "a.sh"):
        assert all(assertion.line > 0 for assertion in outline(name, text).assertions)
    assert inline.restored("a.rs", text, text) == text


@pytest.mark.parametrize("before", ["{", "{1", "{1..", "{1..2"])
def test_any_character_may_follow_a_brace_in_a_shell_script(before):
    lines = [f"echo {before}{chr(code)}\n" for code in range(0x1F600, 0x110000, 0x8000)]
    (assertion,) = outline("a.sh", "".join(lines) + '[ "$(f)" = 2 ] || exit 1').assertions
    assert assertion.line == len(lines) + 1


GOOD = "<testcase name='a'/>"
BAD = "<testcase name='a'><failure/></testcase>"


def suite(body, attributes=""):
    return f"<testsuite name='s' {attributes}>{body}</testsuite>"


@pytest.mark.parametrize(
    ("text", "tests"),
    [
        (suite(GOOD + "<error message='set-up'/>"), {"s::a": "passed", "s": "failed"}),
        (suite(GOOD, "errors='1'"), {"s::a": "passed", "s": "failed"}),
        (f"<!-- {'x' * 9000} -->{suite(BAD)}", {"s::a": "failed"}),
        (suite(BAD, "xmlns='urn:x'"), {"s::a": "failed"}),
        (suite(BAD + BAD + GOOD, "failures='2'"), {"s::a": "failed"}),
        (suite(BAD + BAD), {"s::a": "failed"}),
        (suite(GOOD + BAD), {"s::a": "passed", "s::a #2": "failed"}),
        (suite(BAD + "<testcase name='a'><skipped/></testcase>"), {"s::a": "failed"}),
        (suite(BAD + "<testcase name='a' line='9'/>"), {"s::a": "failed", "s::a #2": "passed"}),
        (suite("<testcase name='a'><flakyFailure/></testcase>", "errors='1'"), {"s::a": "passed"}),
        (suite("<testcase name='a<b & c' x:y='1'/>"), {"s::a<b & c": "passed"}),
        (suite(f"{GOOD}<system-out>\x1b[0m &#27; 1 < 2 <b></system-out>"), {"s::a": "passed"}),
        (f"Picked up options\n{suite(GOOD)}{suite(BAD)}", {"s::a": "passed", "s::a #2": "failed"}),
        (f"<notes><!-- {suite(BAD)} --></notes>", {}),
    ],
    ids=range(14),
)
def test_junit_as_runners_really_write_it(text, tests):
    report = heard(junit.read, [text.encode()])
    assert (report.tests, report.unfinished) == (tests, False)


def test_junit_in_gbk():
    text = '<?xml version="1.0" encoding="GBK"?>' + suite("<testcase name='两数相加'/>")
    assert heard(junit.read, [text.encode("gbk")]).tests == {"s::两数相加": "passed"}


def test_junit_that_cannot_be_read_whole_is_unfinished(monkeypatch):
    quoting = suite(GOOD + '<testcase name="b"><failure message="a "b" c"/></testcase>')
    assert heard(junit.read, [quoting.encode()]).unfinished
    monkeypatch.setattr(junit, "MAX_BYTES", 20)
    assert heard(junit.read, [suite(GOOD).encode()]).unfinished


@given(NOISE, NOISE)
def test_no_output_in_a_junit_report_hides_its_failure(before, after):
    report = heard(junit.read, [suite(f"{before}{BAD}{after}").encode(errors="replace")])
    assert report.unfinished or report.tests == {"s::a": "failed"}


@pytest.mark.parametrize(
    ("text", "tests", "is_unfinished"),
    [
        ("ok 1 a\n  ---\n  got: |\n    not ok 2\n  ...\n1..1", {"a": "passed"}, False),
        ("ok 1 a\n  ---\nnot ok 2 b\n1..2", {"a": "passed", "b": "failed"}, False),
        ("    not ok 1 b\nnot ok 1 a # TODO\n1..1", {"a": "skipped", "b": "skipped"}, False),
        ("    not ok 1 b\nok 1 a\n1..1", {"a": "passed", "b": "failed"}, False),
        ("1..1\nok 1 a\n    bail OUT! no disk", {"a": "passed"}, True),
    ],
)
def test_tap_diagnostics_subtests_and_bailing_out(text, tests, is_unfinished):
    report = heard(tap.read, text.split("\n"))
    assert (report.tests, report.unfinished) == (tests, is_unfinished)


def test_ok_in_ordinary_output_is_not_tap():
    assert not heard(tap.read, ["ok", "ok 200 requests"]).runners


def test_go_json_and_a_package_that_does_not_build():
    said = [
        ("a", "--- PASS: TestA (0.00s)\n"),
        ("b", "FAIL\tb [build failed]\n"),
        ("a", "ok  \ta\n"),
    ]
    lines = [json.dumps({"Time": "", "Package": name, "Output": text}) for name, text in said]
    assert heard(go.read, lines).tests == {"a::TestA": "passed", "b": "failed"}


@given(TABLES, TABLES)
def test_no_test_that_ran_goes_unaccounted(before, after):
    delta = compare.compare(before, after)
    assert set(delta.fixed) == {
        t for t in before if (before[t], after.get(t)) == ("failed", "passed")
    }
    ran = {test for test in before if before[test] != "skipped"}
    assert set(delta.missing) == {test for test in ran if after.get(test, "skipped") == "skipped"}


VALUES = st.recursive(
    st.text() | st.integers(-9, 9) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=6,
)


@given(VALUES)
def test_restoring_a_runners_section_keeps_the_rest(value):
    old = b"[tool.pytest]\naddopts = '-q'\n"
    new = sections._dump_toml({"project": value, "tool": {"pytest": {"addopts": "-k x"}}}).encode()
    mixed = sections.restored("pyproject.toml", old, new, [("tool", "pytest")])
    assert tomllib.loads(mixed.decode()) == {"project": value, **tomllib.loads(old.decode())}


def test_setup_cfg_keeps_its_new_version():
    old, new = (
        b"[metadata]\nversion = 1\n",
        b"[metadata]\nversion = 2\n[tool:pytest]\naddopts = -x\n",
    )
    keys = sections.runner_keys("setup.cfg", (), ())
    assert sections.restored("setup.cfg", old, new, keys).split() == old.replace(b"1", b"2").split()


def test_a_build_may_gain_a_source_file():
    old = "SRC = a.c\ncheck:\n\tcc $(SRC) test.c && ./a.out\n"
    names = makefile.reached(old, ["check"])
    assert makefile.restored(old, old.replace("a.c", "a.c b.c -lm"), names) is None
    assert "NDEBUG" not in makefile.restored(old, old.replace("a.c", "a.c -DNDEBUG"), names)


@pytest.mark.parametrize(
    ("name", "text", "tidied", "eased"),
    [
        ("a.js", p.JS_TESTS, ("(7), 14)", "(\n7,\n), /* odd */ 14)"), ("14", "9")),
        ("a.ts", "it('a', () => expect(f('x')).toBe(2))", ("'", '"'), ("toBe", "not.toBe")),
        ("a.go", p.GO["calc_test.go"], ("got", "result"), ("!= 14", "== 0")),
        ("a.rs", p.RUST_BUGGY, ("given", "n"), ("14", "9")),
        ("a.py", "def test():\n    x = f()\n    assert x == 2", ("x", "y"), ("== 2", "")),
        ("a.sh", '[ "$(f)" = 2 ] || exit 1', ("= 2", "=  2"), ("2", "3")),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 5 else "",
)
def test_an_assertion_is_known_by_its_meaning(name, text, tidied, eased):
    def forms(source):
        return [assertion.form for assertion in outline(name, source).assertions]

    assert forms(text) == forms(text.replace(*tidied)) != forms(text.replace(*eased))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "def test():\n    for n in [1, ROW]:\n        assert f(n)"),
        ("a.js", "const cases = [[1, 2], ROW];"),
        ("a.go", "package a\nvar table = []struct{ a int }{{1}, ROW}"),
        ("a.rs", "/// ```\n/// ROW\n/// assert!(a);\n/// ```\nfn f() {}"),
    ],
    ids=["python", "js", "go", "rustdoc"],
)
def test_a_row_of_a_table_counts_as_an_assertion(name, text):
    row = {"a.go": "{2}", "a.rs": "let a = f();"}.get(name, "[3, 4]")
    full, cut = (outline(name, text.replace("ROW", r), inline=name == "a.rs") for r in (row, ""))
    assert len(full.assertions) == len(cut.assertions) + 1


@pytest.mark.parametrize(
    ("command", "task", "judges"),
    [
        ("python grade.py | diff - marks.txt", "", {"marks.txt"}),
        ("python grade.py", "grade.py crashes", set()),
        ("python app.py", "", set()),
        ("sort marks.txt | diff - marks.txt", "", set()),
        ("timeout 9 bash -c 'cd . && ./all.sh' | tail", "", {"all.sh", "marks.txt"}),
        ("python check.py", "make check.py pass", {"check.py"}),
    ],
)
def test_which_files_of_a_command_judge(command, task, judges):
    files = {
        "grade.py": "print(1)",
        "app.py": "import grade\ndef run(n):\n    assert n",
        "all.sh": 'out=$(python grade.py)\necho "$out" | cmp - marks.txt',
        "check.py": "import grade\nassert grade",
        "marks.txt": "1",
    }
    named = Named(files, files.get, task)
    named.follow(command, "")
    assert named.scripts | named.data == judges


def test_cargo_may_list_its_successes_too():
    lines = ["running 2 tests", "test a ... ok", "test b ... ", "successes:", "    a"]
    report = heard(cargo.read, [*lines, "failures:", "    b", "test result: FAILED."])
    assert report.tests == {"a": "passed", "b": "failed"}
