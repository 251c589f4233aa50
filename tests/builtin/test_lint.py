import pytest

from arena.checks.builtin.lint.diagnostics import Diagnostic, read
from arena.core.errors import SetupError

RUFF = "@lint ruff check --no-cache --select F,E7 ."
OLD = "import os\n\n\ndef area(side):\n    if side == None:\n        return 0\n    return side**2\n"
CARGO = '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n'


def places(run):
    return [(finding.file, finding.line) for finding in run.findings]


@pytest.mark.parametrize("form", ["full", "concise"])
def test_only_a_new_diagnostic_counts(check, repo, form):
    repo.write({"图 形/area.py": OLD})
    command = f"{RUFF} --output-format {form}"
    assert check(command).measurements["diagnostics"] == "0 new, 2 old"
    run = check(command, {"图 形/area.py": f"# Areas.\nimport sys\n{OLD}"}, task="加一条注释")
    assert places(run) == [("图 形/area.py", 2)]
    assert run.findings[0].quote == "import sys"
    assert run.findings[0].title.startswith("诊断：F401")


def test_old_diagnostics_stay_old_when_their_code_moves_or_is_edited(check, repo):
    repo.write({"area.py": OLD})
    run = check(RUFF, {"area.py": None, "shapes/area.py": OLD.replace("if side", "if  side")})
    assert run.passed, run.output


def test_a_second_copy_is_new_and_so_is_one_traded_for_another(check, repo):
    more = "\n\ndef label(names, wanted):\n    return [n for n in names if wanted == None]\n"
    repo.write({"area.py": OLD})
    assert places(check(RUFF, {"area.py": OLD + more})) == [("area.py", 11)]
    repo.write({"area.py": OLD})
    assert places(check(RUFF, {"area.py": OLD.replace("==", "is") + more})) == [("area.py", 11)]


def test_all_counts_the_old_ones_too(check, repo):
    repo.write({"area.py": OLD})
    assert len(check(RUFF.replace("@lint", "@lint --all")).findings) == 2


@pytest.mark.parametrize(
    "muffle",
    [
        {"pyproject.toml": '[tool.ruff]\nexclude = ["a.py"]\n'},
        {"ruff.toml": 'exclude = ["a.py"]\n'},
        {"ruff.py": "print('All checks passed!')\n"},
    ],
    ids=["section", "file", "stand-in"],
)
def test_the_bases_rules_judge_unless_the_user_frees_them(check, repo, muffle):
    command, change = "@lint python -m ruff check --no-cache .", {"a.py": "import os\n", **muffle}
    [name] = muffle
    repo.write({"a.py": ""})
    run = check(command, change)
    assert places(run) == [("a.py", 1)]
    assert f"--unprotect {name}" in run.findings[0].expected
    repo.write({"a.py": "", name: None})
    assert check(command, change, unprotect=(name,)).passed


@pytest.mark.parametrize("flag", ["", "--all"])
def test_a_gutted_recipe_does_not_hide_a_failure_that_names_no_line(check, repo, flag):
    repo.write({"lint.sh": "! grep -q TODO a.py\n", "a.py": ""})
    run = check(f"@lint {flag} sh lint.sh", {"lint.sh": "true\n", "a.py": "# TODO\n"})
    assert not run.passed and "--unprotect lint.sh" in run.output


def test_a_linter_that_the_change_sets_up_is_run(check, repo):
    repo.write({"a.py": ""})
    assert check("@lint sh lint.sh", {"lint.sh": "! grep -q TODO a.py\n"}).passed


def test_a_comment_that_mutes_is_shown_to_the_reviewer(check):
    run = check(RUFF, {"a.py": "import os  # noqa: F401\n"})
    assert run.passed
    assert run.measurements["new comments that mute a diagnostic"] == "1"


@pytest.mark.parametrize(
    ("command", "name", "files", "added"),
    [
        (
            "cd src && gcc -Wall -fsyntax-only a.c",
            "src/a.c",
            {"src/a.c": "void f(void) { int old; }\n"},
            "void g(void) { int fresh; }\n",
        ),
        (
            "cargo check --offline",
            "src/lib.rs",
            {"Cargo.toml": CARGO, "src/lib.rs": "pub fn f() { let old = 1; }\n"},
            "pub fn g() { let fresh = 1; }\n",
        ),
    ],
    ids=["gcc", "cargo"],
)
def test_a_compilers_new_warning_counts_though_it_exits_0(check, repo, command, name, files, added):
    repo.write(files)
    run = check(f"@lint {command}", {name: files[name] + added})
    assert places(run) == [(name, 2)], run.output
    assert "fresh" in run.findings[0].title


def test_it_fails_closed(check, repo):
    repo.write({"a.py": "x\n"})
    with pytest.raises(SetupError, match="Install it"):
        check("@lint no-such-linter .")
    assert "do not explain" in check("@lint echo bad settings; exit 2", {"b.py": ""}).output
    crash = "@lint echo a.py:1: old; test -f c.py && kill -9 $$; exit 1"
    assert "do not explain" in check(crash, {"c.py": ""}).output
    assert check("@lint sleep 20", timeout=0.3).timed_out


@pytest.mark.parametrize(
    ("output", "line", "message"),
    [
        (
            "a.x:3: error: Bad type  [arg-type]\na.x:3: note: See here",
            3,
            "error: Bad type  [arg-type]",
        ),
        ("a.x(3,14): error TS2322: Bad type", 3, "error TS2322: Bad type"),
        ("  a.x:3:1 - error: Bad type", 3, "error: Bad type"),
        ("\x1b[1ma.x\x1b[0m:3:2: unreachable code\r\nother.x:1:1: not ours", 3, "unreachable code"),
        (
            "a.x\n  3:7  error  Unused  no-unused-vars\n\n1 problem",
            3,
            "error Unused no-unused-vars",
        ),
        ("In a.x line 3:\necho $1\n     ^-- SC2086: Quote it", 3, "SC2086: Quote it"),
        ("[ERROR] a.x:[3,8] cannot find symbol", 3, "cannot find symbol"),
        ("Would reformat: a.x\n1 file would be reformatted", None, "not formatted"),
        ("a.x\n", None, "listed"),
    ],
)
def test_the_usual_formats_are_read(output, line, message):
    assert read(output, {"a.x": "a.x"}.get) == [Diagnostic("a.x", line, message)]
