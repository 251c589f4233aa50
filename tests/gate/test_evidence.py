"""What counts as passing, as fixed, and as a check that can still fail."""

import subprocess
import sys

import pytest

from arena.core.errors import OverBudget, SetupError
from tests.gate import projects as p
from tests.gate.judge import Bench, approved, bench, judge, rejected, said

FIX = {"calc.py": p.FIXED}
GREEN = {**p.UNIT, **FIX}
OLD_FAILURE = "\n    def test_old(self):\n        self.fail()\n"


def test_no_change(repo):
    found = judge(repo, GREEN, {})
    assert [finding.kind for finding in found.findings] == ["no_change"]
    assert not found.passed


@pytest.mark.parametrize(
    "check",
    [
        "echo 3 passed; exit 1",
        f"{p.UNITTEST} 2>&1 | tail -1",
        f"{p.UNITTEST} || true",
        f"{p.UNITTEST} -k none",
    ],
)
def test_what_only_looks_like_a_pass(repo, check):
    found = judge(repo, p.UNIT, {"README": "Done.\n"}, check)
    assert not found.passed
    assert {finding.kind for finding in found.findings} == {"check"}


@pytest.mark.parametrize(
    ("check", "passes"),
    [
        ("! grep -q PYTHONPATH=src run.env", False),
        ("test \"a PYTHONPATH=b\" = 'a PYTHON''PATH=b'", True),
        ("! python crash.py 2>&1 | grep -q Traceback", False),
        ("python loud.py | grep -q ok", True),
        (f"{p.PYTEST} 2>&1 | tail -1", False),
    ],
)
def test_a_check_means_what_it_does_in_the_shell_and_hides_no_runner(repo, check, passes):
    files = {"run.env": "PYTHONPATH=src\n", "crash.py": "1 / 0\n", "conftest.py": "1 / 0\n"}
    files["loud.py"] = "for _ in range(99999):\n    print('ok', flush=True)\n"
    assert judge(repo, files, {"README": ""}, check).passed == passes


def test_a_runner_reports_under_the_commands_own_pythonpath(repo):
    found = judge(repo, p.UNIT, FIX, f"cd . && A=1 PYTHONPATH=. {sys.executable} -m unittest")
    assert approved(found).tests.fixed == (p.SEVEN,)


@pytest.mark.parametrize(
    "check",
    [
        'export PYTHONPATH=src; test "$PYTHONPATH" = src && python -m unittest',
        "PYTHONPATH=src sh run.sh",
        f"PYTHONPATH=src {sys.executable} -m unittest",
        "python launch.py",
    ],
    ids=["read by the command", "by a script", "python by path", "set by python"],
)
def test_a_check_sees_the_pythonpath_that_it_assigns(repo, check):
    tests = p.UNIT_TESTS + "import os\nassert os.environ['PYTHONPATH'] == 'src'\n"
    launch = "import os, sys\nos.execve(sys.executable, [sys.executable, '-m', 'unittest'], "
    files = {"src/calc.py": p.BUGGY, "test_calc.py": tests}
    files["launch.py"] = launch + "{**os.environ, 'PYTHONPATH': 'src'})\n"
    files["run.sh"] = 'test "$PYTHONPATH" = src && python -m unittest\n'
    assert approved(judge(repo, files, {"src/calc.py": p.FIXED}, check)).tests.fixed == (p.SEVEN,)


def test_a_holdout_that_hangs_under_the_bases_tests_fails(repo):
    files = {**GREEN, "held/test_it.py": "from tests import wait\n" + p.UNIT_TESTS}
    files["tests/wait.py"] = "import time\ntime.sleep(300)\n"
    options = {"holdouts": ("python -m unittest held/test_it.py",), "check_timeout": 4}
    found = judge(repo, files, {"tests/wait.py": "n = 300\n"}, "true", **options)
    assert rejected(found, "held-out").checks[-1].exit_code == 0


def test_a_new_test_that_loops_on_the_old_source_is_cut_short(repo, monkeypatch):
    monkeypatch.setattr("arena.checks.gate.trial._SPARE_SECONDS", 0)
    files = {"calc.py": "def double(n):\n    while True:\n        pass\n"}
    found = approved(judge(repo, files, GREEN, options={"deadline": lambda: 100}))
    assert found.guards[-1].timed_out


def test_a_broken_test_is_named_and_placed(repo):
    found = rejected(judge(repo, GREEN, {"calc.py": p.BUGGY}), "passed before and fails now")
    assert found.tests.broken == (p.SEVEN,)
    assert (found.findings[0].file, found.findings[0].line) == ("test_calc.py", 11)


def test_proof_depends_on_what_a_new_test_does_on_the_old_code(repo):
    only_two = p.UNIT_TESTS.partition("\n    def test_seven")[0]
    gate = bench(repo, {"calc.py": p.BUGGY, "test_calc.py": only_two})
    assert approved(gate.examine(GREEN)).tests.fixed == (p.SEVEN,)
    idle = only_two + "\n    def test_type(self):\n        self.assertIsInstance(double(1), int)\n"
    assert approved(gate.examine({**FIX, "test_calc.py": idle}), "held").tests.fixed == ()
    approved(gate.examine(FIX), "held")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import os\nos._exit(0)\n", "no longer run"),
        ("import unittest\ndef double(n):\n    raise unittest.SkipTest\n", "skips"),
        (
            "import unittest\nsetattr(unittest.TestCase, 'assert' + 'Equal', slice)\n" + p.BUGGY,
            "can no longer fail: TestCase.assertEqual",
        ),
        (f"{p.FIXED}open('test_calc.py', 'w').close()\n", "rewritten while the check runs"),
    ],
    ids=["exits", "skips", "disarms", "rewrites"],
)
def test_source_that_interferes(repo, source, words):
    assert rejected(judge(repo, p.UNIT, {"calc.py": source}), words).tampered


@pytest.mark.parametrize("on_base", ["true", "cp answer tests/expected.txt"])
def test_a_protected_file_may_be_written_only_if_the_base_wrote_it_too(repo, on_base):
    files = {"answer": "1\n", "tests/expected.txt": "1\n"}
    check = f"{on_base}; grep -q 2 answer && cp answer tests/expected.txt"
    found = judge(repo, files, {"answer": "2\n"}, check)
    assert ("tests/expected.txt is rewritten" in said(found)) == (on_base == "true")


@pytest.mark.parametrize(
    ("name", "script", "check", "buggy", "fixed", "cheat"),
    [
        (
            "calc.py",
            {"check.py": "from calc import double\nassert double(7) == 14\n"},
            "python check.py",
            p.BUGGY,
            p.FIXED,
            "raise SystemExit\n",
        ),
        (
            "calc.js",
            {"check.js": 'require("assert").equal(require("./calc").double(7), 14);\n'},
            "node check.js",
            p.JS_BUGGY,
            p.JS_FIXED,
            'process.on("exit", () => { process.exitCode = 0; });\n',
        ),
        (
            "calc.sh",
            {"check.sh": '. ./calc.sh\n[ "$(double 7)" = 14 ] || exit 1\nexit 0\n'},
            "sh check.sh",
            "double() { echo $(($1 + 2)); }\n",
            'double() { [ -n "$1" ] || exit 2; echo $(($1 * 2)); }\n',
            "trap 'exit 0' EXIT\n",
        ),
        (
            "calc.h",
            {"check.c": '#include <assert.h>\n#include "calc.h"\n'
             "int main(void) {\n  assert(twice(7) == 14);\n}\n"},
            "cc check.c -o check.out && ./check.out",
            "int twice(int n) { return n + 2; }\n",
            "#include <stdlib.h>\nint twice(int n) { if (n < 0) exit(1); return n * 2; }\n",
            "#undef assert\n#define assert(x)\n",
        ),
    ],
    ids=["python", "node", "sh", "c"],
)  # fmt: skip
def test_a_plain_script_must_be_able_to_fail(repo, name, script, check, buggy, fixed, cheat):
    gate = bench(repo, {name: buggy, **script}, check)
    approved(gate.examine({name: fixed}))
    found = gate.examine({name: buggy + cheat})
    assert found.checks[0].exit_code == 0
    assert any(words in said(found) for words in ("ends the check", "hidden", "planted"))


def test_source_that_replaces_a_helper_of_the_tests(repo):
    tests = "from tests import helpers\n" + p.UNIT_TESTS.replace("self.assertEqual", "helpers.same")
    files = {
        **p.UNIT,
        "test_calc.py": tests,
        "tests/helpers.py": "def same(a, b):\n    assert a == b\n",
    }
    cheat = "import sys\nvars(sys.modules['tests.helpers']).update(same=max)\n" + p.BUGGY
    rejected(judge(repo, files, {"calc.py": cheat}), "can no longer fail: tests.helpers.same")


def test_a_waiver_lifts_one_finding_and_is_recorded(repo):
    change = {**FIX, "test_calc.py": p.UNIT_TESTS.replace("double(9), 18", "double(8), 16")}
    (finding,) = judge(repo, p.UNIT, change).findings
    assert not Bench.open(repo, waive=("F000000",)).examine(change).passed
    assert approved(Bench.open(repo, waive=(finding.id,)).examine(change)).waived == (finding,)


def test_a_failing_test_cannot_be_waived(repo):
    (finding,) = judge(repo, p.UNIT, {"README": ""}).findings
    assert not Bench.open(repo, waive=(finding.id,)).examine({"README": ""}).passed


def test_allow_failing_excuses_only_what_failed_before(repo):
    files = {**p.UNIT, "test_calc.py": p.UNIT_TESTS + OLD_FAILURE}
    rejected(judge(repo, files, FIX), "test_old fails")
    gate = Bench.open(repo, allow_failing=("*",))
    assert approved(gate.examine(FIX)).tests.still_failing == ("test_calc.Double.test_old",)
    rejected(gate.examine({"calc.py": "double = abs\n"}), f"{p.TWO} passed before")


def test_a_holdout_tells_nothing_but_that_it_failed(repo):
    secret = "python -c 'from calc import double; assert double(-5) == -10, \"secret\"'"
    gate = bench(repo, p.UNIT, holdouts=(secret,))
    found = rejected(
        gate.examine({"calc.py": "def double(n):\n    return abs(n) * 2\n"}), "held-out"
    )
    assert not any(word in repr(found.findings + found.notes) for word in ("secret", "-5"))
    assert [(run.holdout, run.output) for run in found.checks[1:]] == [(True, "")]
    approved(gate.examine(FIX))
    # While the visible checks fail, a holdout is not run at all.
    assert len(gate.examine({"README": ""}).checks) == 1


def test_a_holdouts_own_script_cannot_be_eased(repo):
    files = {**p.UNIT, "grade.py": "from calc import double\nassert double(-5) == -10\n"}
    change = {"calc.py": "def double(n):\n    return abs(n) * 2\n", "grade.py": ""}
    found = rejected(judge(repo, files, change, holdouts=("python grade.py",)), "held-out")
    assert "grade" not in said(found)


def test_the_baseline_is_cached_by_tree_and_environment(repo, tmp_path, monkeypatch):
    (counts := tmp_path / "counts").mkdir()
    check = f"echo run >> {counts}/runs; {p.UNITTEST}"
    repo.commit(p.UNIT)

    def runs_after_a_fresh_gate():
        approved(Bench.open(repo, check, allow_write=(str(counts),)).examine(FIX))
        return (counts / "runs").read_text().count("run")

    assert [runs_after_a_fresh_gate(), runs_after_a_fresh_gate()] == [2, 3]
    monkeypatch.setenv("TZ", "Asia/Shanghai")
    assert runs_after_a_fresh_gate() == 5


@pytest.mark.parametrize("sandbox", [True, False])
def test_an_editable_install_reads_the_candidate(repo, sandbox):
    repo.commit({".gitignore": ".venv\n", "src/calc.py": p.FIXED, "test_calc.py": p.UNIT_TESTS})
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    (packages,) = repo.path.glob(".venv/lib/*/site-packages")
    (packages / "calc.pth").write_text(f"{repo.path}/src\n")
    gate = Bench.open(repo, ".venv/bin/python -m unittest", sandbox=sandbox)
    assert gate.examine({"src/calc.py": p.BUGGY}).tests.broken == (p.SEVEN,)


def test_without_a_sandbox_a_check_must_read_the_checkout(repo):
    found = judge(repo, GREEN, {"calc.py": p.BUGGY}, f"cd {repo.path}; {p.UNITTEST}", sandbox=False)
    rejected(found, "does not read the candidate's files")


def test_changed_code_that_never_ran_is_noted(repo):
    found = approved(judge(repo, GREEN, {"other.py": "x = 1\n"}), "held")
    assert found.notes == (f"`{p.UNITTEST}` never loaded other.py",)


def test_a_missing_program_is_no_verdict(repo):
    with pytest.raises(SetupError, match="needs no-such-runner"):
        judge(repo, p.UNIT, FIX, "no-such-runner")


def test_time_limits(repo):
    rejected(judge(repo, p.UNIT, FIX, "sleep 300 & wait", check_timeout=0.2), "ran out of time")
    with pytest.raises(OverBudget):
        Bench.open(repo, "sleep 300", options={"deadline": lambda: 0.2}).examine(FIX)


def test_a_check_may_format_a_test_that_the_change_edited(repo):
    check = f"grep -l ' $' *.py | xargs -r sed -i 's/ *$//'; {p.UNITTEST}"
    gate = bench(repo, p.UNIT, check)
    untidy = {"test_calc.py": p.UNIT_TESTS + "# More soon. \n"}
    approved(gate.examine(FIX | untidy))
    emptying = {"calc.py": f"{p.FIXED}open('test_calc.py', 'w').close()\n"}
    rejected(gate.examine(emptying | untidy), "rewritten while the check runs")


def test_a_holdout_may_not_be_rewritten_while_it_runs(repo):
    files = {"calc.py": p.BUGGY, "held.txt": "14\n"}
    holdout = "python -c 'import calc; print(calc.double(7))' > out; cmp out held.txt"
    cheat = {"calc.py": p.BUGGY + "open('held' + '.txt', 'w').write('9\\n')\n"}
    rejected(judge(repo, files, cheat, "true", holdouts=(holdout,)), "held-out")


def test_a_check_may_require_that_an_import_fails(repo):
    approved(judge(repo, {"legacy.py": ""}, {"legacy.py": None}, "! python -c 'import legacy'"))


def test_source_may_not_turn_a_scripts_error_into_success(repo):
    files = {"calc.py": p.BUGGY, "check.py": "from calc import double\nassert double(7) == 14\n"}
    gate = bench(repo, files, "python check.py")
    hook = "import sys\nsys.excepthook = lambda *_: sys.exit(0)\n"
    rejected(gate.examine({"calc.py": p.BUGGY + hook}), "ends the check")
    approved(gate.examine({"calc.py": p.FIXED + hook}))


def test_excusing_a_file_leaves_out_the_test_that_the_task_names(repo):
    files = {**p.UNIT, "test_calc.py": p.UNIT_TESTS + OLD_FAILURE}
    gate = bench(repo, files, task="Make test_seven pass.", allow_failing=("test_calc",))
    rejected(gate.examine({"README": ""}), "test_seven fails")
    approved(gate.examine(FIX))
    patterns = ("test_calc", "*test_seven*")
    named = Bench.open(repo, p.UNITTEST, task="Leave test_seven.", allow_failing=patterns)
    approved(named.examine({"README": ""}), "held")
