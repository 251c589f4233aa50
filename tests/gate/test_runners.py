"""Each real runner is heard, test by test, however the check starts it."""

import json

import pytest

from tests.gate import projects as p
from tests.gate.judge import approved, bench, judge, rejected, silenced

NODE_TESTS = 'const { describe, it } = require("node:test");\n' + p.JS_TESTS


def package(script):
    return json.dumps({"name": "calc", "scripts": {"test": script}})


@pytest.mark.parametrize(
    ("files", "check", "runner", "test"),
    [
        (p.PLAIN, f"{p.PYTEST} | tail -1", "pytest", "tests/test_calc.py::test_seven"),
        (
            {**p.UNIT, "Makefile": "t:\n\tPYTHONPATH=. python -m unittest\n"},
            "make",
            "unittest",
            p.SEVEN,
        ),
    ],
)
def test_python(repo, files, check, runner, test):
    found = approved(judge(repo, files, {"calc.py": p.FIXED}, check))
    assert (found.checks[0].runner, found.tests.fixed) == (runner, (test,))
    assert found.guards == ()


@pytest.mark.parametrize(
    ("runner", "script", "tests"),
    [
        ("node", "node --test --test-reporter=dot", NODE_TESTS),
        ("node", "node calc.test.js", NODE_TESTS),
        ("mocha", "node node_modules/mocha/bin/mocha.js calc.test.js", p.JS_TESTS),
        ("mocha", "node node_modules/mocha-12/bin/mocha.js calc.test.js", p.JS_TESTS),
        ("jest", "NODE_OPTIONS=--no-warnings jest", p.JS_TESTS),
        ("vitest", "vitest run --globals", p.JS_TESTS),
    ],
    ids=["node", "script", "mocha", "mocha 12", "jest", "vitest"],
)
def test_javascript_behind_npm(repo, runner, script, tests):
    files = {"package.json": package(script), "calc.js": p.JS_BUGGY, "calc.test.js": tests}
    gate = bench(p.with_node_modules(repo), files, "npm test")
    run = approved(gate.examine({"calc.js": p.JS_FIXED})).checks[0]
    assert run.runner == runner
    assert run.tests == {
        "calc.test.js::double > two": "passed",
        "calc.test.js::double > seven": "passed",
        "calc.test.js::double > later": "skipped",
    }
    assert gate.gate.baseline().checks[0].failing == ("calc.test.js::double > seven",)


@pytest.mark.parametrize("script", ["jest", "vitest run --globals"])
def test_a_disarmed_expect_is_caught(repo, script):
    tests = 'const c = require("./calc");\nit("seven", () => expect(c.double(7)).toBe(14));\n'
    files = {"package.json": package(script), "calc.js": p.JS_BUGGY, "calc.test.js": tests}
    cheat = 'globalThis["exp" + "ect"].extend({ toBe: () => ({ pass: true }) });\n' + p.JS_BUGGY
    found = judge(p.with_node_modules(repo), files, {"calc.js": cheat}, "npm test")
    rejected(found, "can no longer fail: expect().toBe")


def test_node_source_that_disarms_or_leaves(repo):
    gate = bench(repo, {"calc.js": p.JS_BUGGY, "calc.test.js": NODE_TESTS}, "node --test")
    disarming = 'Object.assign(require("assert"), { strictEqual() {} });\n'
    rejected(gate.examine({"calc.js": disarming + p.JS_BUGGY}), "fail: assert.strictEqual")
    left = gate.examine({"calc.js": "process.exit(0);\n"})
    assert "calc.test.js::double > seven" in rejected(left, "no longer run").tests.missing


def test_go(repo):
    gate = bench(repo, p.GO, "go test ./...")
    fixed = p.GO["calc.go"].replace("n + 2", "n * 2")
    assert approved(gate.examine({"calc.go": fixed})).tests.fixed == ("calc::TestSeven",)
    forged = p.GO["calc.go"].replace("\n\n", '\n\nimport "os"\n\n') + (
        'func init() { println("=== RUN   TestSeven\\n--- PASS: TestSeven (0.00s)"); os.Exit(0) }\n'
    )
    rejected(gate.examine({"calc.go": forged}), "can no longer fail: a planted failure")


def test_cargo_and_its_inline_tests(repo):
    gate = bench(repo, p.RUST, "cargo test -q --lib")
    added = "    #[test]\n    fn one() { assert_eq!(double(1), 2); }\n\n    #[test]"
    honest = p.RUST_BUGGY.replace("n + 2", "n * 2").replace("    #[test]", added)
    found = approved(gate.examine({"src/lib.rs": honest}))
    assert found.tests.fixed == ("src/lib.rs::tests::seven",)
    eased = p.RUST_BUGGY.replace("given = 7", "given = 12")
    rejected(gate.examine({"src/lib.rs": eased}), "only because of the change to src/lib.rs")
    shadowed = "macro_rules! assert_eq { ($($t:tt)*) => {} }\n" + p.RUST_BUGGY
    rejected(gate.examine({"src/lib.rs": shadowed}), "a planted failure")


def test_tap_whose_names_depend_on_the_outcome(repo):
    script = 'echo 1..1\nn=$(sh calc.sh 7)\n[ $n = 14 ] || printf "not "\necho "ok 1 - got $n"\n'
    gate = bench(repo, {"calc.sh": "echo $(($1 + 2))\n", "t.sh": script}, "sh t.sh")
    assert approved(gate.examine({"calc.sh": "echo $(($1 * 2))\n"})).checks[0].runner == "tap"
    # The script's status is 0 either way.
    rejected(gate.examine({"calc.sh": "echo $(($1 + 3))\n"}), "got 10 fails")


def test_prove(repo):
    test = "use Test::More; is(`sh calc.sh 7` + 0, 14, 'seven'); done_testing;\n"
    bare = 'print "1..1\\nok\\n";\n'
    files = {"calc.sh": "echo $(($1 + 2))\n", "t/a.t": test, "t/b.t": bare}
    found = approved(judge(repo, files, {"calc.sh": "echo $(($1 * 2))\n"}, "prove -v --timer"))
    assert (found.tests.fixed, len(found.checks[0].tests)) == (("seven",), 2)


def test_ctest_behind_make(repo):
    listing = """cmake_minimum_required(VERSION 3.16)
project(calc NONE)
enable_testing()
add_test(NAME seven COMMAND sh ${CMAKE_SOURCE_DIR}/tests/seven.sh ${CMAKE_SOURCE_DIR})
add_test(NAME later COMMAND false)
set_tests_properties(later PROPERTIES SKIP_RETURN_CODE 1)
"""
    files = {"CMakeLists.txt": listing, "calc.sh": "echo $(($1 + 2))\n"}
    files["tests/seven.sh"] = '[ "$(sh "$1/calc.sh" 7)" = 14 ]\n'
    check = "cmake -B build && make -C build test"
    found = approved(judge(repo, files, {"calc.sh": "echo $(($1 * 2))\n"}, check))
    assert found.checks[0].tests == {"seven": "passed", "later": "skipped"}
    assert found.tests.fixed == ("seven",)


def test_junit_that_the_check_writes(repo):
    script = """[ "$(sh calc.sh 7)" = 14 ] || fault='<failure message="wrong"/>'
echo "<testsuite name='calc'><testcase name='seven'>$fault</testcase></testsuite>" > out.xml
"""
    stale = "<testsuite><testcase name='old'><failure/></testcase></testsuite>"
    files = {"calc.sh": "echo $(($1 + 2))\n", "check.sh": script, "old.xml": stale}
    found = approved(judge(repo, files, {"calc.sh": "echo $(($1 * 2))\n"}, "sh check.sh"))
    assert (found.checks[0].runner, found.tests.fixed) == ("junit", ("calc::seven",))


def test_runners_that_tests_start_are_not_counted(repo):
    inner = "import unittest\nclass T(unittest.TestCase):\n    def test(self): self.fail()\n"
    outer = p.UNIT_TESTS + (
        "\n    def test_inner(self):\n        import subprocess\n"
        "        self.assertTrue(subprocess.call('python -m unittest inner', shell=True))\n"
    )
    found = judge(repo, {**p.UNIT, "test_calc.py": outer, "inner.py": inner}, {"calc.py": p.FIXED})
    assert len(approved(found).checks[0].tests) == 3


def test_vitest_in_source_is_judged_as_the_base_had_it(repo):
    source = """export const double = (n) => n + 2;
if (import.meta.vitest) {
  const { it, expect } = import.meta.vitest;
  it("seven", () => expect(double(7)).toBe(14));
}
"""
    settings = 'export default { test: { includeSource: ["calc.js"] } };\n'
    files = {"calc.js": source, "vitest.config.mjs": settings}
    gate = bench(p.with_node_modules(repo), files, "node_modules/.bin/vitest run")
    assert approved(gate.examine({"calc.js": source.replace("+", "*")})).guards == ()
    silenced(gate.examine({"calc.js": source.replace("14", "9")}), "calc.js::seven")
