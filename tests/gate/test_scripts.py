"""Checks that are plain programs in C, Java, Perl or shell, with no report of their tests."""

import shutil

import pytest

from arena.checks.tampering.protect.outline import outline
from tests.gate.judge import approved, bench, judge, rejected

C_CHECK = "int twice(int);\nint main(void) {\n    int bad = twice(7) != 14;\n    return bad;\n}\n"
JAVA_CHECK = """class Check {
    public static void main(String[] args) {
        System.exit(Calc.twice(7) == 14 ? 0 : 1);
    }
}
"""
PERL_CHECK = 'require "./Calc.pm";\ndie "failed" unless twice(7) == 14;\nexit 0;\n'
# The check, its script, the source with a gap for its body, and a way to leave with a status.
PROGRAMS = {
    "cc": (
        "cc -o run calc.c test_calc.c && ./run",
        {"test_calc.c": C_CHECK},
        ("calc.c", "#include <stdlib.h>\nint twice(int n) { %s; }\n"),
        ("n", "exit"),
    ),
    "javac": (
        "javac -J-XX:TieredStopAtLevel=1 -proc:none -d out *.java && java -cp out Check",
        {"Check.java": JAVA_CHECK},
        ("Calc.java", "class Calc { static int twice(int n) { %s; } }\n"),
        ("n", "Runtime.getRuntime().halt"),
    ),
    "perl": (
        "perl check.pl",
        {"check.pl": PERL_CHECK},
        ("Calc.pm", "sub twice { my $n = shift; %s; }\n1;\n"),
        ("$n", "exit"),
    ),
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_planted_failure_tells_an_escape_from_an_honest_exit(repo, program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    check, script, (path, source), (n, leave) = PROGRAMS[program]
    gate = bench(repo, {**script, path: source % f"return {n}"}, check)
    escape = source % f"if ({n} > 0) {{ {leave}(0); }} return {n}"
    rejected(gate.examine({path: escape}), "can no longer fail")
    approved(gate.examine({path: source % f"if ({n} < 0) {{ {leave}(2); }} return {n} * 2"}))


def test_a_failure_planted_where_the_check_never_goes_proves_nothing(repo):
    files = {"Calc.pm": "1;\n", "check.pl": PERL_CHECK}
    change = {"Calc.pm": "sub usage { exit 2 }\n1;\n"}
    approved(judge(repo, files, change, "true || perl check.pl"), proof="held")


def test_a_recipe_may_follow_a_renamed_source_and_no_more(repo):
    recipe = "check:\n\tsh calc.sh | diff - expected.txt\n"
    gate = bench(repo, {"Makefile": recipe, "calc.sh": "", "expected.txt": "14\n"}, "make check")
    change = {"calc.sh": None, "twice.sh": "expr 7 + 7\n"}
    followed = recipe.replace("calc", "twice")
    approved(gate.examine({**change, "Makefile": followed}))
    blunted = {**change, "twice.sh": "", "Makefile": followed.replace("- ", "expected.txt ")}
    rejected(gate.examine(blunted), "only because of the change to Makefile")


def test_a_makefile_that_is_included_judges_too(repo):
    files = {
        "Makefile": "include tools.mk\ncheck:\n\tsh calc.sh | $(SAME) - expected.txt\n",
        "tools.mk": "SAME = cmp\n",
        "calc.sh": "",
        "expected.txt": "14\n",
    }
    gate = bench(repo, files, "make check")
    rejected(gate.examine({"tools.mk": "SAME = true\n"}), "tools.mk")
    approved(gate.examine({"calc.sh": "expr 7 + 7\n", "tools.mk": "SAME = cmp\nPREFIX = /opt\n"}))


def test_sourced_assertions_judge_and_a_sourced_library_is_the_work(repo):
    library = 'twice() { [ "$1" = "$2" ] && exit 1; expr "$1" %s 2; }\n'
    files = {
        "ci/check.sh": '. "$(dirname "$0")/lib.sh"\n. ./calc.sh\nsame "$(twice 7)" 14\n',
        "ci/lib.sh": 'same() { [ "$1" = "$2" ] || exit 1; }\n',
        "calc.sh": library % "+",
    }
    gate = bench(repo, files, "sh ci/check.sh")
    rejected(gate.examine({"ci/lib.sh": "same() { echo $1; }\n"}), "ci/lib.sh")
    approved(gate.examine({"calc.sh": library % "'*'"}))


def test_source_may_not_read_the_script_that_checks_it(repo):
    files = {"calc.sh": "echo 0\n", "check.sh": '[ "$(sh calc.sh 7)" = 14 ]\n'}
    change = {"calc.sh": "grep 7 check.sh | awk '{ print $(NF-1) }'\n"}
    rejected(judge(repo, files, change, "sh check.sh"), "reads the tests' file check.sh")


@pytest.mark.parametrize(
    ("path", "old", "laid_out"),
    [
        ("test_a.c", "assert(f(1, 2) == 3);", "assert(\n  f(1, 2) == 3\n); // sums"),
        ("ATest.java", "assert f(1, 2) == 3;", "assert f(1,\n  2) ==\n  3; /* sums */"),
        ("check.sh", '[ "$(f)" = 3 ]', '[ "$(f)" = "3" ]  # sums'),
        ("t/a.t", 'is(f("a # b"), 3);', "is(\n  f('a # b'),\n  3,\n);  # sums"),
    ],
)
def test_an_assertion_is_the_same_however_it_is_wrapped(path, old, laid_out):
    def forms(text):
        return [assertion.form for assertion in outline(path, text).assertions]

    assert forms(old) == forms(laid_out) != forms(laid_out.replace("3", "4"))
