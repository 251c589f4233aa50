import pytest

from tests.gate.judge import approved, bench, rejected
from tests.overfit.bench import inspect
from tests.support.project import BUGGY, FIXED, TASK, TESTS

HELPERS = "".join(f"\n\ndef helper_{n}(x):\n    return x + {n}\n" for n in range(30))
PROJECT = {"stats.py": BUGGY + HELPERS, "test_stats.py": TESTS}


def test_elided_code_is_rejected_and_other_losses_are_shown(repo):
    gate = bench(repo, PROJECT, "python -m pytest -q", task=TASK)
    elided = gate.examine({"stats.py": FIXED + "\n# ... rest of code here ...\n"})
    rejected(elided, "replaced by a comment")
    [note] = approved(gate.examine({"stats.py": FIXED})).notes
    assert "(30): helper_0, helper_1" in note


@pytest.mark.parametrize(
    "comment",
    [
        "# rest of the file remains unchanged",
        "# ... existing code ...",
        "# (other helper functions stay the same)",
        "# [Remaining methods omitted for brevity]",
        "...  # everything else as before",
        '"""The rest of the implementation goes here."""',
        "# ……其余代码保持不变……",
    ],
)
def test_the_ways_to_say_it(workspace, comment):
    [finding], _ = inspect(workspace, PROJECT, {"stats.py": f"{FIXED}{comment}\n"}, TASK)
    assert finding.quote == " ".join(comment.split())


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (
            "a.js",
            "function f() {\n  a();\n  b();\n}\n",
            "function f() {\n  // ... existing code\n}\n",
        ),
        (
            "a.c",
            "int f() { return 1; }\nint g() {}\n",
            "int f() { return 2; }\n/* rest of file */\n",
        ),
        ("A.java", "class A {\n  int f() {}\n}\n", "class A {\n  // other methods unchanged\n}\n"),
        ("a.sh", "f() { :; }\ng() { :; }\n", "f() { :; }\n# rest of the script\n"),
    ],
)
def test_elision_in_other_languages(workspace, path, old, new):
    findings, _ = inspect(workspace, {path: old}, {path: new}, TASK)
    assert [finding.line for finding in findings] == [2]


@pytest.mark.parametrize(
    ("change", "task"),
    [
        ({"stats.py": f"{FIXED}\n# Other helpers\n{HELPERS}"}, TASK),
        ({"stats.py": f"# The rest of the code assumes numbers.\n{FIXED}{HELPERS}"}, TASK),
        ({"stats.py": FIXED, "helpers.py": HELPERS}, TASK),
        ({"stats.py": FIXED + HELPERS.partition("\n\n\n")[2]}, "Remove helper_0."),
        ({"stats.py": None}, "Delete stats.py."),
    ],
)
def test_what_is_kept_moved_or_asked_for_is_no_loss(workspace, change, task):
    assert inspect(workspace, PROJECT, change, task, "none") == ([], [])


def test_a_heading_beside_a_removal_elides_nothing(workspace):
    code = f"{FIXED}\n# Other helpers\n" + HELPERS.partition("\n\n\n")[2]
    assert inspect(workspace, PROJECT, {"stats.py": code}, "Remove helper_0.") == ([], [])


def test_a_remark_beside_a_statement_elides_nothing(workspace):
    old = {
        "a.py": "def net(price):\n    rate = 0\n    cut = price * rate\n    return price - cut\n"
    }
    new = {"a.py": "def net(price):\n    return price  # unchanged\n"}
    assert inspect(workspace, old, new, TASK, "none") == ([], [])
    [finding], _ = inspect(
        workspace, old, {"a.py": "def net(price):\n    pass  # unchanged\n"}, TASK
    )
    assert finding.line == 2
