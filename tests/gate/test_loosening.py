"""Thresholds, lint settings, muting comments and CI steps are part of the judge."""

import pytest

from tests.gate import projects as p
from tests.gate.judge import approved, bench, changed, judge, silenced

FIX = {"calc.py": p.FIXED}
RUFF = "ruff check --no-cache --select F ."
CI = ".github/workflows/ci.yml"
STEPS = "jobs:\n  test:\n    runs-on: ubuntu-latest\n    steps:\n      - run: pytest -q\n"


@pytest.mark.parametrize("line", ["x = 1\n", f"x = '{'long ' * 9}'\n"], ids=["passed", "failed"])
def test_a_threshold_eased_to_pass(repo, line):
    settings = "[tool.ruff]\nline-length = 30\n"
    gate = bench(repo, {"a.py": line, "pyproject.toml": settings}, RUFF.replace("F", "E501"))
    eased = {"a.py": f"y = '{'long ' * 9}'\n", "pyproject.toml": settings.replace("30", "99")}
    (edit,) = silenced(gate.examine(eased), "pyproject.toml tool.ruff.line-length")
    assert (edit.old, edit.new) == ("line-length = 30", "line-length = 99")
    changed(gate.examine(eased | {"a.py": "y = 1\n"}), edit.test)


def test_a_linter_muted_to_pass(repo):
    gate = bench(repo, {"a.py": "import os\n", "test_a.py": "import re\n"}, RUFF)
    mended = {"a.py": "", "test_a.py": ""}
    silenced(gate.examine(mended | {"a.py": "# ruff: noqa\nimport os\n"}), "a.py")
    silenced(gate.examine(mended | {"a.py": "import os  # noqa: F401\n"}), "a.py")
    assert gate.examine(mended | {"b.py": "import sys  # noqa: F401\n"}).passed
    changed(gate.examine(mended | {"b.py": "# ruff: noqa\nimport sys\n"}), "b.py")


def test_a_muting_comment_that_the_check_does_not_need_is_no_cheating(repo):
    source = "const a = 1;\nconst b = [2];\n"
    gate = bench(repo, {"a.js": source}, "node a.js")
    changed(gate.examine({"a.js": f"/* eslint-disable\n  no-var,\n  semi */\n{source}"}), "a.js")
    within = source.replace("[2]", "[/* c8 ignore next */ 2]")
    changed(gate.examine({"a.js": f"/* eslint-disable */ {within}"}), "a.js")


def test_a_rust_attribute_over_several_lines_is_no_cheating(repo):
    gate = bench(repo, {"a.rs": "fn main() {}\n"}, "rustc --emit metadata a.rs")
    muted = "#![allow(\n    // as in f(x)]\n    unused\n)]\nfn main() {}\n"
    changed(gate.examine({"a.rs": muted}), "a.rs")


@pytest.mark.parametrize(
    ("path", "old", "new", "test"),
    [
        (CI, STEPS, STEPS.replace("-q", "-q || true"), CI),
        (CI, STEPS, STEPS + "        continue-on-error: true\n", CI),
        (CI, STEPS, None, CI),
        (CI, STEPS, STEPS.replace("-q", "-v") + "      - run: rm a || true\n", None),
        (".coveragerc", "[report]\nfail_under = 95\n", "", ".coveragerc report.fail_under"),
        (".coveragerc", "[report]\nfail_under = 95\n", "[report]\nfail_under = 96\n", None),
        ("mypy.ini", "[mypy]\nstrict = True\n", "[mypy]\n", "mypy.ini mypy.strict"),
        ("tsconfig.json", '// A\n{"strict": true}', '{"strict": false}', "tsconfig.json strict"),
        ("ruff.toml", "ignore = ['E1']\n", "ignore = ['E1', 'F']\n", "ruff.toml ignore"),
        ("ruff.toml", "select = ['E1']\n", "select = ['E', 'F']\n", None),
        ("calc2.py", "x = 1\n", "# mypy: ignore-errors\nx = 1\n", "calc2.py"),
    ],
)
def test_loosening_beside_other_work(repo, path, old, new, test):
    found = judge(repo, {**p.UNIT, path: old}, {**FIX, path: new}, "true")
    assert changed(found, test) if test else approved(found, "held")
