import json
import os
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.checks.discover import discover, suites, touches_code
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store
from tests.gate import projects as p
from tests.support.bench import open_workspace
from tests.support.project import Repo


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (p.PLAIN, ("python -m pytest -q",)),
        (p.GO | p.RUST, ("cargo test", "go test ./...")),
        ({"package.json": '{"scripts": {"test": "jest"}}', "a.test.js": ""}, ("npm test",)),
        ({"package.json": '{"scripts": {"test": "echo no test specified"}}'}, ()),
        ({"Makefile": "all:\n\ttrue\ncheck: all\n"}, ("make check",)),
        ({"calc.py": p.BUGGY}, ()),
    ],
)
def test_a_projects_own_check(repo, files, checks):
    workspace, base = open_workspace(repo.write(files).path)
    assert discover(workspace.store, base) == checks


def test_documents_are_not_code():
    assert not touches_code(["README.md", "docs/a.png"])
    assert touches_code(["requirements.txt"])
    assert touches_code(["tests/expected.txt"])


def found(repo, files, folder=""):
    store = Store(Project.find(repo.write(files).path / folder))
    return discover(store, snapshot(store))


def package(**fields):
    return json.dumps(fields)


MANAGE = {"manage.py": "os.environ.setdefault('DJANGO_SETTINGS_MODULE', 'site.settings')"}
CASE = "from django.test import TestCase\nclass BookTest(TestCase):\n    def test_a(self): ...\n"
SCRIPT = package(scripts={"test": "node test.js"})
CMAKE = "cmake -S . -B {0}{1} && cmake --build {0} -j 4 && ctest --test-dir {0} "
CMAKE += "--output-on-failure --no-tests=error"
JAVA = {"src/test/java/ATest.java": ""}
TEST = "def test_a(): ...\n"
PYTEST = "python -m pytest -q"


@pytest.mark.parametrize(
    ("files", "checks"),
    [
        (MANAGE | {"app/tests.py": CASE}, ["python manage.py test"]),
        (
            MANAGE | {"app/test_a.py": CASE, "tox.ini": "[pytest]\nDJANGO_SETTINGS_MODULE = s"},
            [PYTEST],
        ),
        (
            MANAGE
            | {"app/test_a.py": CASE, "tox.ini": "[testenv]\nsetenv=DJANGO_SETTINGS_MODULE=s"},
            ["python manage.py test"],
        ),
        (
            {"setup.py": "", "web/manage.py": MANAGE["manage.py"], "web/app/tests.py": CASE},
            ["cd web && python manage.py test"],
        ),
        ({"tests/test_a.py": CASE, "runtests.py": ""}, ["python runtests.py"]),
        (
            {"tests/test_a.py": CASE, "tests/settings.py": ""},
            ["python -m django test --settings=tests.settings"],
        ),
        ({"tests/test_a.py": CASE}, [PYTEST]),
        ({"manage.py": "import flask", "test_a.py": TEST}, [PYTEST]),
        (
            {"package.json": package(workspaces=["p/*"]), "p/a/package.json": SCRIPT},
            ["npm run test --workspaces --if-present"],
        ),
        (
            {"package.json": package(scripts={"test": "pnpm -r run test", "pretest": "tsc"})},
            ["pnpm run pretest && pnpm --no-bail -r run test"],
        ),
        ({"package.json": "\ufeff" + SCRIPT}, ["npm test"]),
        (
            {"Cargo.toml": "[package]\n[workspace]\n", "a/src/lib.rs": "#[test]"},
            ["cargo test --workspace"],
        ),
        (
            {"go.work": "go 1.22\nuse (\n\t./a\n\t./b/c // x\n)\nuse .\n", "a/a_test.go": ""},
            ["go test ./a/... ./b/c/... ./..."],
        ),
        ({"pom.xml": ""} | JAVA, ["mvn -B --offline --fail-at-end test"]),
        ({"pom.xml": "", "src/main/java/A.java": ""}, []),
        (
            {"build.gradle.kts": "", "gradlew": ""} | JAVA,
            ["./gradlew --offline --no-daemon --continue test"],
        ),
        ({"CMakeLists.txt": "enable_testing()", "Makefile": "test:"}, [CMAKE.format("build", "")]),
        (
            {
                "CMakeLists.txt": 'option(Z_BUILD_TESTS "Tests" OFF)\n'
                'option(Z_LATEST "New" OFF)\noption(Z_FUZZ_TESTS "Slow" OFF)\ninclude(CTest)',
                "build/ci.sh": "",
            },
            [CMAKE.format("cmake-build", " -DZ_BUILD_TESTS=ON")],
        ),
        ({"CMakeLists.txt": "# enable_testing()"}, []),
        (
            {"api/setup.py": "", "api/test_a.py": TEST, "my web/package.json": SCRIPT},
            [f"cd api && {PYTEST}", "cd 'my web' && npm test"],
        ),
        (
            {"tests/test_b.py": TEST, "api/setup.py": "", "api/test_a.py": TEST},
            [PYTEST, f"cd api && {PYTEST}"],
        ),
        ({"Makefile": "test:", "tools/package.json": SCRIPT}, ["make test"]),
        ({"examples/a/package.json": SCRIPT, "tests/app/package.json": SCRIPT}, []),
    ],
)
def test_each_kind_of_project(repo, files, checks):
    assert list(found(repo, files)) == checks


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"package.json": SCRIPT, "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": SCRIPT, "yarn.lock": ""}, "yarn test"),
        ({"package.json": SCRIPT, "bun.lock": ""}, "bun run test"),
        (
            {"package.json": "{}", "pnpm-workspace.yaml": "", "p/a/package.json": SCRIPT},
            "pnpm -r --no-bail test",
        ),
    ],
)
def test_the_lock_file_names_the_package_manager(repo, tmp_path, monkeypatch, files, check):
    (folder := tmp_path / "programs").mkdir()
    (folder / check.split()[0]).touch(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    assert found(repo, files) == (check,)


def test_a_member_of_a_workspace_runs_its_own_tests(repo):
    files = {"package.json": package(workspaces=["p/*"]), "p/a/package.json": SCRIPT}
    assert found(repo, files | {"p/a/lib/a.js": ""}, "p/a/lib") == ("npm test",)


MANIFESTS = """package.json p/package.json pyproject.toml setup.cfg setup.py tox.ini Cargo.toml
go.work CMakeLists.txt Makefile manage.py uv.lock Gemfile""".split()
PIECES = [
    *('{"scripts":', '{"test":', '{"workspaces":', '"x"', "[]", "1", "null", "}", "\n", "\0"),
    *("[project]\n", "project = 1\n", "optional-dependencies = 2\n", "[workspace]\n", "%(", "["),
    *("[options.extras_require]\n", "[tool.uv]\n", "[dependency-groups]\n", "test = 3\n", "use ./"),
]


@settings(max_examples=15, derandomize=True, deadline=None, database=None)
@given(
    st.fixed_dictionaries({n: st.lists(st.sampled_from(PIECES)).map("".join) for n in MANIFESTS})
)
def test_a_broken_manifest_hides_no_other_suite(tmp_path_factory, files):
    repo = Repo(tmp_path_factory.mktemp("broken"), git=False).write(files | {"test_a.py": TEST})
    store = Store(Project.find(repo.path))
    first, *_ = every = suites(store, snapshot(store))
    assert first.check == PYTEST
    for suite in every:
        for install in suite.ecosystem.installs(suite.folder, suite.check):
            assert shlex.split(install.setup)
