"""The gate's extra runs leave out old tests only where the changed tests cannot affect them."""

import pytest
from hypothesis import given

from arena.checks.gate.additions import edited_tests
from tests.gate import projects as p
from tests.gate.judge import approved, bench, said
from tests.gate.test_parsers import NOISE

CALC = """import math

FACTOR = {"double": 2}


def double(n):
    return math.floor(n * FACTOR["double"])


def half(n):
    return n // 2
"""
FIXED = CALC.replace("n // 2", "n / 2")
PLAIN = "import calc\n\n\ndef test_seven():\n    print('ran seven')\n"
PLAIN += "    assert calc.double(7) == 14\n"
UNIT = """import unittest

import calc


class Calc(unittest.TestCase):
    def test_seven(self):
        print('ran seven')
        self.assertEqual(calc.double(7), 14)
"""
HALF = "def test_half():\n    assert calc.half(3) == 1.5\n"
HALF_METHOD = "    def test_half(self):\n        self.assertEqual(calc.half(3), 1.5)\n"
PYTEST = f"{p.PYTEST} -s"


@pytest.fixture(autouse=True)
def every_check_is_slow(monkeypatch):
    monkeypatch.setattr("arena.checks.gate.selection.LEAST_SECONDS", 0)


def runs_of_the_old_test(found):
    return sum("ran seven" in run.output for run in (*found.checks, *found.guards))


@pytest.mark.parametrize(
    ("check", "old", "change"),
    [
        (f"{PYTEST} && echo", PLAIN, {"test_calc.py": PLAIN.replace("def ", f"{HALF}\ndef ")}),
        (PYTEST, UNIT, {"test_a.py": f"import calc\n{HALF}"}),
        (p.UNITTEST, UNIT, {"test_calc.py": UNIT + HALF_METHOD}),
    ],
    ids=["same file", "new file", "unittest"],
)
def test_a_new_test_is_proven_with_one_run_of_the_old_ones(repo, check, old, change):
    gate = bench(repo, {"calc.py": CALC, "test_calc.py": old}, check)
    found = approved(gate.examine({"calc.py": FIXED, **change}))
    assert runs_of_the_old_test(found) == 1
    assert [test.endswith("test_half") for test in found.tests.fixed] == [True]


def new_test(*lines):
    body = "".join(f"        {line}\n" for line in lines)
    return f"import unittest\nimport calc\nclass A(unittest.TestCase):\n    def test(self):\n{body}"


BROKEN = CALC.replace('"double": 2', '"double": 3') + "def mend():\n    FACTOR['double'] = 2\n"
FROM_FILE = "__import__('os').path.exists('on')"
MASKS = {
    "on import": {"test_a.py": "import calc\ncalc.mend()\n"},
    "in a decorator": {"test_a.py": "import calc\n@(calc.mend() or id)\ndef f(): pass\n"},
    "by a module": {"test_a.py": "import mender\n", "mender.py": "import calc\ncalc.mend()\n"},
    "by a call": {"test_a.py": new_test("calc.mend()")},
    "by a patch": {"test_a.py": new_test("calc.double = lambda n: n + n")},
    "in a library": {"test_a.py": new_test("calc.math.floor = lambda n: n * 2 // 3")},
    "in a variable": {
        "test_a.py": new_test("__import__('os').environ['ON'] = '1'"),
        "calc.py": CALC.replace("n * F", "(n if __import__('os').getenv('ON') else 0) * F"),
    },
    "in a file": {
        "test_a.py": new_test("open('on', 'w').close()"),
        "calc.py": CALC.replace("n * F", f"{FROM_FILE} * n * F"),
    },
    "by being there": {
        "test_a.py": new_test("pass"),
        "calc.py": CALC.replace("n * F", f"{FROM_FILE.replace('on', 'test_a.py')} * n * F"),
    },
    "by a process": {
        "test_a.py": new_test("__import__('os').system('touch on')"),
        "calc.py": CALC.replace("n * F", f"{FROM_FILE} * n * F"),
    },
}


def require_unmasked(found):
    assert found.checks[0].passed, found.checks[0].output
    assert not found.passed
    assert [test.endswith("test_seven") for test in found.tests.broken] == [True], said(found)


@pytest.mark.parametrize("mask", MASKS)
def test_a_new_test_cannot_mask_a_broken_old_one(repo, mask):
    gate = bench(repo, {"calc.py": CALC, "test_calc.py": UNIT})
    require_unmasked(gate.examine({"calc.py": BROKEN, **MASKS[mask]}))


def test_nor_can_one_that_is_added_to_the_old_tests_file(repo):
    gate = bench(repo, {"calc.py": CALC, "test_calc.py": UNIT})
    first = "    def test_first(self):\n        calc.mend()\n"
    require_unmasked(gate.examine({"calc.py": BROKEN, "test_calc.py": UNIT + first}))


def test_nor_can_a_fixture_or_a_call_under_pytest(repo):
    gate = bench(repo, {"calc.py": CALC, "test_calc.py": PLAIN}, PYTEST)
    fixture = "import pytest\n@pytest.fixture(autouse=True)\ndef on():\n    calc.mend()\n"
    for change in ({"test_calc.py": PLAIN + fixture}, MASKS["by a call"]):
        require_unmasked(gate.examine({"calc.py": BROKEN, **change}))


JS_HEAD = 'const assert = require("assert"), calc = require("./calc");\n'
JS_CALC = "exports.double = (n) => n * 2;\nexports.half = (n) => n >> 1;\n"
JS_OLD = 'it("seven", () => { console.log("ran " + "seven"); assert.equal(calc.double(7), 14); });'
JS_NEW = 'it("half", () => assert.equal(calc.half(3), 1.5));\n'
NODE_HEAD = JS_HEAD + 'const { it } = require("node:test");\n'


@pytest.mark.parametrize(
    ("check", "head", "runs"),
    [
        ("node --test", NODE_HEAD, 1),
        ("node_modules/.bin/jest", JS_HEAD, 2),
        ("node_modules/.bin/vitest run --globals", JS_HEAD, 2),
    ],
    ids=["node", "jest", "vitest"],
)
def test_javascript_leaves_out_whole_files(repo, check, head, runs):
    files = {"package.json": "{}", "calc.js": JS_CALC, "old.test.js": head + JS_OLD}
    change = {"calc.js": JS_CALC.replace(">> 1", "/ 2"), "half.test.js": head + JS_NEW}
    found = approved(bench(p.with_node_modules(repo), files, check).examine(change))
    assert (found.tests.fixed, runs_of_the_old_test(found)) == (("half.test.js::half",), runs)


def test_a_node_test_cannot_mend_the_source_for_the_next_file(repo):
    files = {"calc.js": JS_CALC, "old.test.js": NODE_HEAD + JS_OLD}
    mending = f'it("a", () => require("fs").writeFileSync("calc.js", {JS_CALC!r}));'
    change = {"calc.js": "exports.double = (n) => n;\n", "a.test.js": NODE_HEAD + mending}
    found = bench(repo, files, "node --test --test-concurrency=1").examine(change)
    assert (found.checks[0].passed, found.passed) == (True, False)
    assert found.tests.broken == ("old.test.js::seven",)


def test_a_test_that_fails_only_when_run_alone_proves_no_fix(repo):
    counting = UNIT.replace("print('ran seven')", "calc.ran = True")
    needy = "    def test_then(self):\n        self.assertTrue(calc.ran)\n"
    gate = bench(repo, {"calc.py": CALC, "test_calc.py": counting})
    approved(gate.examine({"calc.py": FIXED, "test_calc.py": counting + needy}), "held")


def test_a_loop_on_the_old_source_is_timed_by_the_changed_tests_alone(repo, monkeypatch):
    monkeypatch.setattr("arena.checks.gate.trial._SPARE_SECONDS", 0)
    looping = CALC.replace("return n // 2", "while True: pass")
    gate = bench(repo, {"calc.py": looping, "test_calc.py": UNIT})
    found = approved(gate.examine({"calc.py": FIXED, "test_calc.py": UNIT + HALF_METHOD}))
    assert found.guards[-1].timed_out
    assert runs_of_the_old_test(found) == 1


@pytest.mark.parametrize(
    ("old", "new", "edited"),
    [
        (PLAIN, PLAIN.replace("14", "2 * 7"), {"test_seven"}),
        (PLAIN, PLAIN + "def test_seven(): pass", {"test_seven"}),
        (PLAIN, PLAIN + "import pytest\n@pytest.mark.parametrize('n', [1])\ndef f(n): ...", set()),
        ("from a import c", "from a import b, c\nROWS = list(range(3))", set()),
        (PLAIN, PLAIN + "import other as calc", None),
        (PLAIN, PLAIN + "def print(_): pass", None),
        (PLAIN, PLAIN + "def setup_function(): calc.mend()", None),
        (PLAIN, PLAIN + "from other import *", None),
        (PLAIN, PLAIN + "def test_b(n=calc.mend()): pass", None),
        (PLAIN, PLAIN + "from unittest.mock import patch\nP = patch('calc.double').start()", None),
        (PLAIN, PLAIN + "import calc as pytest\nP = pytest.mend()", None),
        (PLAIN, PLAIN + "class B(calc.Plugin): pass", None),
        (PLAIN, PLAIN + "calc.FACTOR['double'] = 2", None),
        ("", "def load_tests(*_): calc.mend()", None),
        ("", "class A(TestCase):\n    def __init__(self, name): calc.mend()", None),
        ("", "import pytest\nP = pytest.raises(KeyError, calc.mend)", None),
        ("", "import pytest\n@pytest.mark.parametrize('n', [1], ids=mend)\ndef f(n): ...", None),
        (UNIT, UNIT + "    def setUp(self): calc.mend()", None),
        (UNIT, UNIT.replace("unittest.TestCase", "Other"), None),
        ("def test_a(): 1\ndef test_b(): test_a()", "def test_b(): test_a()", None),
    ],
)
def test_which_edits_only_define_names(old, new, edited):
    assert edited_tests(old, new) == edited


@given(NOISE)
def test_any_text_can_be_read_and_is_no_edit_of_itself(text):
    assert not edited_tests(text, text)
    assert edited_tests(PLAIN, text) in (None, {"test_seven"})
