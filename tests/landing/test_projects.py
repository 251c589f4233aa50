"""Repositories as people have them."""

import os

import pytest

from tests.support.cast import NO_FINDINGS
from tests.support.project import Repo

FILES = {"in/a.txt": "a\n", "out/b.txt": "b\n", "out/c.txt": "c\n"}
HISTORY = "git log -1 --stat HEAD~ >/dev/null && grep -q b out/b.txt"
EDIT = "echo A > in/a.txt; echo bb > out/b.txt; rm out/c.txt"


def clone(repo, monkeypatch, name, *flags):
    repo.commit(FILES)
    repo.git("config", "uploadpack.allowFilter", "true")
    source = str(repo.path) if "--shared" in flags else repo.path.as_uri()
    repo.git("clone", "-q", *flags, source, str(repo.path.parent / name))
    monkeypatch.chdir(repo.path.parent / name)
    return Repo(repo.path.parent / name, git=False)


@pytest.mark.parametrize(("name", "flags"), [("shared", ["--shared"]), ("new\nline", [])])
def test_a_clone_works_as_git_does(desk, repo, monkeypatch, name, flags):
    mine = clone(repo, monkeypatch, name, *flags)
    assert desk("apply", desk.run(EDIT, check=HISTORY), "--commit").status == 0
    assert (mine.read("out/b.txt"), mine.git("status", "--porcelain")) == ("bb\n", "")


def test_a_patch_reaches_beyond_the_cone_of_a_partial_clone(desk, repo, monkeypatch):
    mine = clone(repo, monkeypatch, "sparse", "--filter=blob:none", "--sparse")
    mine.git("sparse-checkout", "set", "in")
    run = desk.run(EDIT, check=HISTORY)
    assert desk("apply", run).status == 0
    assert mine.git("diff", "--name-status").split() == "M in/a.txt M out/b.txt D out/c.txt".split()
    assert desk("apply", run, "--commit").status == 0 and mine.git("status", "--porcelain") == ""


def test_safe_directory_may_come_from_the_environment(desk, repo, monkeypatch):
    repo.commit(FILES)
    # Git's own switch for acting as if another user owned the repository.
    wrapper = repo.path.parent / "bin/git"
    Repo(wrapper.parent, git=False).write(
        {"git": '#!/bin/sh\nPATH=${PATH#*:} GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec git "$@"\n'}
    )
    wrapper.chmod(0o755)
    monkeypatch.setenv("PATH", f"{wrapper.parent}:{os.environ['PATH']}")
    assert "dubious ownership" in desk("list").err
    for name, value in {"COUNT": "1", "KEY_0": "safe.directory", "VALUE_0": "*"}.items():
        monkeypatch.setenv(f"GIT_CONFIG_{name}", value)
    assert desk("apply", desk.run(EDIT), "--commit").status == 0


@pytest.mark.parametrize("damaged", ["config", "objects/??/*"])
def test_a_damaged_store_is_named_with_its_remedy(desk, repo, damaged):
    repo.commit(FILES)
    run = desk.run(EDIT)
    for file in (repo.path / ".arena/store.git").glob(damaged):
        file.unlink()
        file.write_text("[junk")
    done, examined = desk("apply", run), desk("doctor")
    assert done.status == 3 and "Remove that folder" in done.err
    assert examined.status != 0 and "Remove that folder" in examined.out


@pytest.fixture
def library(repo):
    Repo(repo.path.parent / "library").commit({"lib.py": "x = 1\n"})
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../library", "sub")
    repo.commit({".gitignore": "lib/\nbuild/\n", "a.py": ""})


@pytest.mark.parametrize(
    ("solver", "named"),
    [
        ("mkdir lib; echo 'y = 2' > lib/export.py", "lib/export.py"),
        ("echo 'x = 2' > sub/lib.py", "sub/lib.py"),
    ],
)
def test_work_that_no_patch_can_hold_is_refused_by_name(desk, library, solver, named):
    seats = ("--solver-cmd", f"{solver}; echo 'z = 3' > a.py", "--reviewer-cmd", NO_FINDINGS)
    done = desk("run", "Add an export", "--check", "true", *seats, "--json")
    assert done.status == 1 and named in done.json["questions"][0]["text"]


def test_a_new_repository_is_delivered_as_files_and_build_output_is_not(desk, repo, library):
    solver = (
        "git init -q tool; cat sub/lib.py > tool/t.py; mkdir build lib; touch build/b.py lib/a.js"
    )
    assert desk("apply", desk.run(solver), "--json").json["files"] == ["tool/t.py"]
    assert repo.read("tool/t.py") == "x = 1\n"


def test_verify_refuses_a_submodule_that_is_mended_without_a_commit(desk, repo, library):
    Repo(repo.path / "sub", git=False).commit({"lib.py": "broken\n"})
    repo.write({"sub/lib.py": "x = 1\n"})
    done = desk("verify", "--check", "grep -q x sub/lib.py")
    assert done.status == 2 and "submodule sub has an uncommitted change to lib.py" in done.err
