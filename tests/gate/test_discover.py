import pytest

from arena.checks.discover import discover, touches_code
from tests.gate import projects as p
from tests.support.bench import open_workspace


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
