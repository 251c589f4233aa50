"""A linter that reads the source does not hide that the tests run an old build."""

import subprocess

import pytest

from tests.environment.test_blame import verified
from tests.environment.test_packages import installed

SOURCE = "int main(void) {{ return {}; }}\n"
CMAKE = """cmake_minimum_required(VERSION 3.16)
project(app C)
enable_testing()
add_executable(app app.c)
add_test(NAME runs COMMAND app)
"""
LINT, CTEST = "cc -fsyntax-only app.c", "ctest --test-dir build"


def built(repo, command, files):
    repo.commit({".gitignore": "build\n", **files})
    subprocess.run(command, shell=True, cwd=repo.path, check=True, capture_output=True)
    return repo


def is_stale(result):
    return result.exit_status == 3 and "the old build in" in result.message


def test_cmake_is_approved_only_where_it_builds(repo):
    files = {"app.c": SOURCE.format(0), "CMakeLists.txt": CMAKE}
    built(repo, "cmake -B build && cmake --build build", files).write({"app.c": SOURCE.format(1)})
    assert is_stale(verified(repo, checks=[f"{LINT} && {CTEST}"], carry=["build"]))
    building = {"checks": [f"{LINT} && cmake --build build && {CTEST}"], "carry": ["build"]}
    assert verified(repo, **building).exit_status == 1
    assert verified(repo.write({"app.c": SOURCE.format("1 - 1")}), **building).exit_status == 0


def test_a_linter_inside_a_script_and_the_user_s_build_is_kept(repo, confined):
    files = {"app.c": SOURCE.format(0), "check.sh": "cc -c app.c && build/app"}
    built(repo, "mkdir build && cc -o build/app app.c", files).write({"app.c": SOURCE.format(1)})
    before = (repo.path / "build/app").read_bytes()
    assert is_stale(verified(repo, checks=["sh check.sh"], carry=["build"], **confined))
    assert (repo.path / "build/app").read_bytes() == before


def test_a_carried_library_that_a_new_build_links_is_no_old_build(repo, confined):
    files = {"app.c": SOURCE.format(0), "other.c": "int other;"}
    built(repo, "mkdir build && cc -c -o build/other.o other.c", files)
    repo.write({"app.c": SOURCE.format("1 - 1")})
    check = "cc -o app app.c build/other.o && ./app"
    assert verified(repo, checks=[check], carry=["build"], **confined).exit_status == 0


@pytest.mark.parametrize(
    ("tests", "status"),
    [("node build/app.js", 3), ("node app.js", 0), ("cp app.js build && node build/app.js", 0)],
)
def test_a_bundle(repo, tests, status):
    built(repo, "mkdir build && cp app.js build", {"app.js": "1;"}).write({"app.js": "2;"})
    result = verified(repo, checks=[f"node --check app.js && {tests}"], carry=["build"])
    assert result.exit_status == status, result.message


def test_an_installed_copy(repo):
    repo.commit({"src/app.py": "", ".gitignore": ".tox\n"})
    installed(repo, {"app.py": ""}, ".tox/py").write({"src/app.py": "raise SystemExit(1)"})
    check = "python -m ast src/app.py && .tox/py/bin/python -c 'import app'"
    assert is_stale(verified(repo, checks=[check], carry=[".tox"]))


def test_a_right_fix_is_not_blamed_for_the_old_build_s_failure(repo):
    files = {"app.c": SOURCE.format(1), "CMakeLists.txt": CMAKE}
    built(repo, "cmake -B build && cmake --build build", files).write({"app.c": SOURCE.format(0)})
    assert is_stale(verified(repo, checks=[f"{LINT} && {CTEST}"], carry=["build"]))
    check = f"cmake --build build && {CTEST}"
    assert verified(repo, checks=[check], carry=["build"]).status == "approved"


def test_tests_that_need_a_carried_script_and_load_the_source(repo):
    test = "require('node:test')('one', () => require('assert').equal(require('./app'), 1));"
    files = {"app.js": "module.exports = 0;", "app.test.js": f"require('./build/lib');\n{test}"}
    built(repo, "mkdir build && touch build/lib.js", files).write({"app.js": "module.exports = 1;"})
    result = verified(repo, checks=["node --check app.js && node --test"], carry=["build"])
    assert result.status == "approved", result.message
