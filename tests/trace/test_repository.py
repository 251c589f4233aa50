import subprocess

import pytest

from arena.core.errors import SetupError, UsageError
from arena.trace.repository import Repository
from arena.trace.sift import read_commits
from arena.trace.trace import trace
from tests.support.project import Repo
from tests.trace.history import COPY, HEAD


def clone(source, path, *flags):
    source.git("clone", "-q", *flags, f"file://{source.path}", str(path))
    return Repo(path, git=False)


def contents(path):
    return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in path.rglob("*")}


def test_commits_files_and_ancestry(history):
    repo = Repository(history.path / "net")
    assert repo.resolve("v2") == history.origin
    assert repo.commits("v3", "v4") == [history.fix]
    assert repo.commits(None, history.reformat) == [history.start, history.origin, history.reformat]
    assert repo.file("v1", "packet.c") == HEAD and repo.file("v1", "none.c") is None
    assert repo.is_ancestor("v1", "v2") and not repo.is_ancestor("v2", "v1")
    (renamed,) = repo.commit(history.rename).files
    assert (renamed.old_path, renamed.new_path) == ("packet.c", "net/wire.c")
    assert repo.commit(history.origin).files[0].added == COPY.splitlines()


def test_many_commits_read_at_once_equal_those_read_singly(history):
    repo = Repository(history.path)
    ids = repo.commits(None)
    assert read_commits(repo, ids) == [repo.commit(one) for one in ids]


def test_the_patch_id_is_gits_own(history):
    patch = history.repo.git("show", history.origin) + "\n"
    own = subprocess.run(
        ["git", "patch-id", "--stable"], input=patch, text=True, capture_output=True
    )
    assert Repository(history.path).patch_ids([history.origin]) == {
        history.origin: own.stdout.split()[0]
    }


@pytest.mark.parametrize(
    "name", ["nothing", "", "--all", "v1..v2", "^v1", "v1:packet.c", "a\0b", "0" * 40]
)
def test_what_names_no_commit_is_refused(history, name):
    with pytest.raises(UsageError, match="names no commit"):
        Repository(history.path).resolve(name)


def test_nothing_is_written_and_no_configured_program_runs(history, tmp_path, home):
    copy = clone(history.repo, tmp_path / "copy")
    program = f"touch {tmp_path / 'ran'}; cat"
    for key in (
        "diff.external",
        "diff.x.textconv",
        "diff.x.command",
        "core.fsmonitor",
        "core.pager",
    ):
        copy.git("config", key, program)
    copy.git("config", "diff.noprefix", "true")
    copy.write({".git/info/attributes": "* diff=x\n"})
    before = contents(copy.path)
    for _ in range(3):  # The commit-graph grows on the first two.
        found = trace(Repository(copy.path), history.fix, baseline=history.edit)
        assert found.introduced[0].commit == history.origin
    assert contents(copy.path) == before and not (tmp_path / "ran").exists()
    assert list((home / "cache" / "history").glob("*/objects/info/commit-graph*"))


def test_a_bare_clone_under_a_hooks_environment_without_a_cache(
    history, tmp_path, home, monkeypatch
):
    bare = clone(history.repo, tmp_path / "bare.git", "--bare")
    (home / "cache").write_text("not a folder")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    assert trace(Repository(bare.path), "v4").introduced[0].commit == history.origin


def test_a_sha256_repository(tmp_path):
    repo = Repo(tmp_path / "long", git=False)
    repo.git("init", "-q", "--object-format=sha256")
    origin = repo.commit({"a.c": COPY})
    repo.commit({"a.c": COPY.replace(" + 1", "")})
    assert trace(Repository(repo.path), "HEAD").introduced[0].commit == origin


def test_a_shallow_clone_does_not_pass_its_edge_off_as_the_origin(history, tmp_path):
    repo = Repository(clone(history.repo, tmp_path / "shallow", "--depth=3").path)
    found = trace(repo, history.fix)
    assert found.introduced[0].commit == history.shift and not found.introduced[0].verified
    assert "--unshallow" in found.notes[-1]
    for revision in (history.shift, history.origin):
        with pytest.raises(UsageError, match="--unshallow"):
            trace(repo, revision)


def test_missing_blobs_are_reported_and_never_fetched(history, tmp_path):
    source = clone(history.repo, tmp_path / "source")
    source.git("config", "uploadpack.allowFilter", "true")
    partial = clone(source, tmp_path / "partial", "--filter=blob:none")
    before = contents(partial.path)
    with pytest.raises(SetupError, match=r"lacks the content of names\.c"):
        trace(Repository(partial.path), history.fix)
    assert contents(partial.path) == before


def test_a_missing_old_version_limits_the_answer(repo):
    repo.commit({"a.c": HEAD})
    blob = repo.git("rev-parse", "HEAD:a.c")
    repo.commit({"a.c": "\n" + HEAD})
    origin = repo.commit({"a.c": HEAD + COPY})
    repo.commit({"a.c": HEAD + COPY.replace(" + 1", "")})
    (repo.path / ".git" / "objects" / blob[:2] / blob[2:]).unlink()
    found = trace(Repository(repo.path), "HEAD")
    assert found.introduced[0].commit == origin and "a.c are missing" in found.notes[0]
