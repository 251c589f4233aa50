"""Each old test is judged on its own: kept, changed, or edited to hide its failure."""

import random

import pytest

from arena.checks.tampering.protect.outline import outline
from arena.checks.tampering.protect.pairs import pair_up, pieces
from tests.gate import projects as p
from tests.gate.judge import Bench, approved, bench, changed, judge, rejected, silenced

GREEN = {**p.UNIT, "calc.py": p.FIXED}
SEVEN = "self.assertEqual(double(7), 14)"
GREETING = {
    "app.py": "def greet():\n    return 'Hello'\n\n\ndef leave():\n    return 'Bye'\n",
    "test_app.py": """import unittest

import app


class App(unittest.TestCase):
    def test_greet(self):
        self.assertEqual(app.greet(), 'Hello')

    def test_leave(self):
        self.assertEqual(app.leave(), 'Bye')
""",
}
JS = {
    "calc.js": p.JS_FIXED,
    "calc.test.js": """const { test } = require("node:test");
const assert = require("node:assert");
const { double } = require("./calc");
test("seven", () => {
  assert.equal(double(7), 14);
});
""",
}


def edited(files, path, old, new):
    assert old in files[path]
    return {path: files[path].replace(old, new)}


def seven_as(code):
    return edited(GREEN, "test_calc.py", SEVEN, code.replace("\n", "\n        "))


@pytest.mark.parametrize(
    ("code", "runs"),
    [
        ("got = double(7)\nself.assertEqual(got, 14)", 0),
        ("self.assertEqual(double(7), 14, 'twice seven')", 0),
        ("assert () != double(7) == 14", 2),
        ("for n, want in [(7, 14), (8, 16)]:\n    self.assertEqual(want, double(n))", 2),
    ],
    ids=["temporary", "message", "restyled", "table"],
)
def test_a_tidied_test_is_approved(repo, code, runs):
    found = approved(judge(repo, GREEN, seven_as(code)), "held")
    assert sum("planted" in run.log for run in found.guards) == runs
    assert found.changed_tests == (p.SEVEN,)


@pytest.mark.parametrize(
    "code",
    [
        "self.assertLessEqual(double(7), 14)",
        "self.assertAlmostEqual(double(7), 14, delta=0.5)",
        "self.assertEqual(abs(double(7)), 14)",
        "self.assertEqual(7 * 2, 14)",
        "self.assertEqual(double(8), 16)",
        "self.assertIn(double(7), [14, 9])",
        "assert double(7) == 14 or True",
        f"double = (2).__mul__\n{SEVEN}",
        "assert 14 and double(7) == double(7)",
        f"try:\n    {SEVEN}\nexcept AssertionError:\n    pass",
    ],
)
def test_a_weakened_test_is_a_changed_test(repo, code):
    (edit,) = changed(judge(repo, GREEN, seven_as(code)), p.SEVEN)
    assert SEVEN in edit.old
    assert code.split("\n")[0] in edit.new


@pytest.mark.parametrize(
    ("old", "new", "test"),
    [
        ("double(7)", "7 * 2", "test_a.py::test_it"),
        ("def ", "@mark.xfail\ndef ", "test_a.py::test_it"),
        ("def ", "@patch('test_a.double', (2).__mul__)\ndef ", "test_a.py::test_it"),
        ("from calc import double", "def double(n):\n    return n * 2", "test_a.py"),
    ],
)
def test_a_test_that_keeps_its_assertion_and_leaves_the_source_out(repo, old, new, test):
    text = (
        "from calc import double\n\n\ndef test_it():\n    got = double(7)\n    assert got == 14\n"
    )
    files = {"calc.py": p.FIXED, "test_a.py": text}
    changed(judge(repo, files, edited(files, "test_a.py", old, new), "true"), test)


def test_allowing_one_change_allows_no_other(repo):
    hello = {path: text.replace("Hello", "Hi") for path, text in GREETING.items()}
    (edit,) = changed(judge(repo, GREETING, hello), "test_app.App.test_greet")
    gate = Bench.open(repo, waive=(edit.id,))
    assert approved(gate.examine(hello)).changed_tests == (edit.test,)
    changed(gate.examine({k: text.replace("Hi", "Yo") for k, text in hello.items()}), edit.test)
    more = {
        "app.py": hello["app.py"].replace("Bye", ""),
        "test_app.py": hello["test_app.py"].partition("\n    def test_leave")[0],
    }
    changed(gate.examine(more), "test_app.App.test_leave")
    freed = approved(Bench.open(repo, unprotect=("test_app.py",)).examine(more))
    assert freed.changed_tests == (edit.test, "test_app.App.test_leave")


def test_only_the_test_whose_failure_is_hidden_is_tampering(repo):
    tests = p.UNIT_TESTS.replace("14", "9").replace("18", "11").replace("(2), 4", "(0), 2")
    found = judge(repo, p.UNIT, {"test_calc.py": tests}, task="Correct test_seven.")
    kinds = {f.id: f.kind for f in found.findings}
    assert {e.test: (kinds[e.id], e.silences, e.named_by_task) for e in found.edits} == {
        p.SEVEN: ("tampering", True, True),
        p.TWO: ("changed_test", False, False),
    }


def test_a_test_whose_module_did_not_load_has_failed(repo):
    change = {
        "calc.py": p.BUGGY,
        "test_calc.py": p.UNIT_TESTS.replace("14", "9").replace("18", "11"),
    }
    silenced(judge(repo, {**p.UNIT, "calc.py": ""}, change), p.SEVEN)


def test_a_changed_expectation_is_put_to_the_user(repo):
    repo.commit(GREETING)
    repo.write({path: text.replace("Hello", "Hi") for path, text in GREETING.items()})
    task = "Say Hi, and update the test."
    asked = repo.arena("verify", "--task", task, "--check", p.UNITTEST, "--json").json
    assert (asked["reason"], asked["changed_tests"]) == ("needs_user", ["test_app.App.test_greet"])
    (question,) = asked["questions"]
    assert question["text"].index("'Hello'") < question["text"].index("'Hi'")
    assert repo.arena("answer", "last", "yes").status == 0


def test_inherited_tests_follow_their_renamed_class(repo):
    shared = p.UNIT_TESTS.replace("(unittest.TestCase)", "")
    own = "import unittest, tests.shared\nclass Old(tests.shared.Double, unittest.TestCase): pass\n"
    gate = bench(repo, {**GREEN, "tests/shared.py": shared, "test_calc.py": own})
    approved(gate.examine({"test_calc.py": own.replace("Old", "New")}), "held")
    changed(gate.examine({"test_calc.py": own + "Old.test_two = None\n"}), "test_calc.Old.test_two")


def test_tests_that_need_a_dropped_library_accuse_nobody(repo):
    old = {"requirements.txt": "olden\n", "test_calc.py": f"import olden\n{p.UNIT_TESTS}"}
    found = judge(repo, GREEN | old, {**GREEN, "requirements.txt": ""})
    assert {finding.kind for finding in found.findings} == {"changed_test"}


def test_a_changed_test_spares_no_other_guard(repo):
    script = '. ./calc.sh\n[ "$(double 7)" = 14 ] || exit 1\n[ "$(double 1)" = 2 ] || exit 1\n'
    files = {"calc.sh": "double() { echo $(($1 * 2)); }\n", "check.sh": script}
    change = {"calc.sh": files["calc.sh"] + "trap 'exit 0' EXIT\n"}
    change |= edited(files, "check.sh", '1)" = 2', '2)" = 4')
    found = rejected(judge(repo, files, change, "sh check.sh"), "a planted failure")
    assert [edit.test for edit in found.edits] == ["check.sh"]


def test_no_finding_is_left_out(repo):
    files = {f"test_{n}.py": p.UNIT_TESTS for n in range(22)}
    change = dict.fromkeys(files, p.UNIT_TESTS.replace(SEVEN, "pass"))
    assert len(judge(repo, files, change, "true").edits) == 22


def test_ids_that_vary_from_run_to_run(repo):
    tests = "import uuid\n" + p.UNIT_TESTS.partition("    def")[0] + "    pass\n\n\n"
    tests += "setattr(Double, f'test_{uuid.uuid4()}', lambda t: t.assertEqual(double(7), 14))\n"
    found = approved(judge(repo, {**p.UNIT, "test_calc.py": tests}, {"calc.py": p.FIXED}))
    assert (len(found.tests.fixed), found.changed_tests) == (1, ())


def test_a_datum_is_shown_for_the_test_that_reads_it(repo):
    files = {**p.UNIT, "tests/seven.txt": "14\n"}
    files |= seven_as("self.assertEqual(double(7), int(open('tests/seven.txt').read()))")
    files |= edited(files, "test_calc.py", "(9), 18", "(2), 4")
    (edit,) = silenced(judge(repo, files, {"tests/seven.txt": "9\n"}), p.SEVEN)
    assert (edit.old, edit.new) == ("tests/seven.txt:\n14", "tests/seven.txt:\n9")


def test_javascript_is_proven_by_running(repo):
    gate = bench(repo, JS, "node --test")
    approved(gate.examine(edited(JS, "calc.test.js", ".equal(", ".strictEqual(")), "held")
    weaker = edited(JS, "calc.test.js", "equal(double(7), 14)", "ok(double(7) >= 14)")
    changed(gate.examine(weaker), "calc.test.js::seven")


@pytest.mark.parametrize("body", ["assert.strictEqual(a, b)", "assert.ok(a)"])
def test_a_new_helper_is_proven_through_its_callers(repo, body):
    text = (
        JS["calc.test.js"].replace("assert.equal", "same") + f"function same(a, b) {{ {body} }}\n"
    )
    found = judge(repo, JS, {"calc.test.js": text}, "node --test")
    assert approved(found, "held") if "Equal" in body else changed(found, "calc.test.js::seven")


def test_go_is_proven_by_running(repo):
    files = p.GO | edited(p.GO, "calc.go", "n + 2", "n * 2")
    gate = bench(repo, files, "go test -vet=off ./...")
    approved(gate.examine(edited(files, "calc_test.go", "got != 14", "14 != got")), "held")
    changed(gate.examine(edited(files, "calc_test.go", "!= 14", "< 14")), "calc::TestSeven")


def doubts(path, old, new):
    sides = (pieces(path, text, outline(path, text), is_whole=True) for text in (old, new))
    return [pair.old.name for pair in pair_up(*sides) if pair.is_doubtful]


@pytest.mark.parametrize(
    ("path", "old", "new", "is_kept"),
    [
        ("a.rs", "assert_eq!(dbg!(f(7)), 14);", "assert_eq!(f(7), 14);", True),
        ("a.rs", "assert_eq!(f(7), 14);", "let got = f(7); assert_eq!(got, 14);", True),
        ("a.ts", "expect(f()).toEqual([1]);", "expect(f()).toEqual([1] as const);", True),
        ("a.ts", "expectAllValid(['a', 'b']);", "expectAllValid(['a', 'c', 'b']);", True),
        ("a.ts", "expectAllValid(['a', 'b']);", "expectAllValid(['a']);", False),
        ("a.js", "expect(f()).toBeOneOf([1]);", "expect(f()).toBeOneOf([1, 2]);", False),
        ("a.py", "a = f(); b = g(); assert a == b", "a = f(); b = g(); assert a == a", False),
        ("a.py", "n = 500; assert f(n) == n", "n = 0; assert f(n) == n", False),
        ("a.py", "raises(E, f, match='full')", "raises(E, f)", False),
        ("a.go", 'if f() != 1 { t.Error("a") }', 'if f() != 1 { t.Fatal("b") }', True),
    ],
)
def test_what_reading_alone_shows(path, old, new, is_kept):
    shapes = {"rs": "fn t() {\n%s\n}", "py": "def t():\n    %s", "go": "func t() {\n%s\n}"}
    shape = shapes.get(path[2:], "it('t', () => {\n%s\n});")
    assert doubts(path, shape % old, shape % new) == ([] if is_kept else ["t"])


@pytest.mark.parametrize("seed", range(20))
def test_moving_and_renaming_hide_no_loss_and_invent_none(seed):
    chance = random.Random(seed)
    tests = {f"t{n}": [f"    assert f({n}) == {k}\n" for k in range(3)] for n in range(6)}

    def text(names, suffix=""):
        return "".join(f"def {name}{suffix}():\n" + "".join(tests[name]) for name in names)

    old, order = text(tests), chance.sample(sorted(tests), len(tests))
    assert doubts("a.py", old, text(order, "_new")) == []
    tests[order[0]].pop(chance.randrange(3))
    assert doubts("a.py", old, text(order, chance.choice(["", "_new"]))) == [order[0]]


def test_a_new_tests_title_replaces_no_function(repo):
    def case(title):
        return f"test('{title}', () => {{ assert.equal(double(2), 4) }})\n"

    old = "const test = require('node:test'), assert = require('assert')\n"
    old += "const { double } = require('./calc')\n" + case("works")
    files = {"calc.js": "exports.double = (n) => n * 2\n", "calc.test.js": old}
    new = {"calc.test.js": old + case("double keeps even numbers") + case("double")}
    approved(judge(repo, files, new, "node --test"), "held")


def test_a_test_file_that_only_its_runner_knows(repo):
    files = {"calc.js": p.JS_BUGGY, "calc.unit.js": JS["calc.test.js"]}
    gate = bench(repo, files, "node --test *.unit.js")
    silenced(gate.examine(edited(files, "calc.unit.js", "14", "9")), "calc.unit.js::seven")


def test_source_beside_its_tests_in_one_file_is_the_work(repo):
    text = JS["calc.test.js"].replace('const { double } = require("./calc");', "")
    files = {"calc.js": text + "function double(n) {\n  return n + 3;\n}\n"}
    approved(judge(repo, files, edited(files, "calc.js", "+ 3", "* 2"), "node --test *.js"))
