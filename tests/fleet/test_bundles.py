import random

import pytest

from arena.core.errors import SetupError, UsageError
from arena.core.record import Event
from arena.engine.storage.bundles import FileTransfer, TreeTransfer, fetch_files
from arena.fleet import histories
from arena.fleet.environments import store_of
from arena.journal.journal import Journal
from arena.journal.keys import Keys
from arena.journal.log import Altered
from arena.trace.repository import Repository
from arena.workspace.project import Project
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store
from tests.support.project import Repo

BULK = random.Random(1).randbytes(200_000)


@pytest.fixture
def database(home):
    return Journal.open(home / "journal.db", Keys(home)).database


def size(database):
    return database.query("SELECT SUM(length(data)) FROM blobs")[0][0]


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_tree_travels_whole_once_and_then_only_what_is_lacking(database, tmp_path, hashes):
    repo = Repo(tmp_path / "project", git=False)
    repo.git("init", "-q", f"--object-format={hashes}")
    repo.commit({"bulk.bin": BULK, "汉 字.txt": "a\r\n"})
    (repo.path / "link").symlink_to("bulk.bin")
    store, trees = Store(Project.find(repo.path)), []
    for number in range(3):
        repo.write({"new.txt": str(number)})
        trees.append(snapshot(store))
        TreeTransfer(database, store).send_base(trees[-1])
    assert len(BULK) < size(database) < len(BULK) + 5000
    theirs = store_of(tmp_path / "worker", trees[0])
    worker = TreeTransfer(database, theirs)
    assert [worker.fetch(trees[n]) for n in (1, 2, 0)] == [2, 1, 0]
    assert theirs.files(trees[2]) == store.files(trees[2])
    worker.send(candidate := theirs.compose(trees[2], {"fix.txt": b"fix"}), trees[2])
    assert TreeTransfer(database, store).fetch(candidate) == 1
    assert store.read_many(candidate, ["fix.txt", "bulk.bin"]) == {
        "fix.txt": b"fix",
        "bulk.bin": BULK,
    }


def test_a_long_line_of_bundles_starts_anew(database, repo, tmp_path, monkeypatch):
    monkeypatch.setattr("arena.engine.storage.bundles._DEEPEST", 2)
    store = Store(Project.find(repo.path))
    for number in range(5):
        TreeTransfer(database, store).send_base(
            tree := store.compose(store.empty, {"a": b"%d" % number})
        )
    assert TreeTransfer(database, store_of(tmp_path / "worker", tree)).fetch(tree) == 2


def test_a_swapped_or_lost_bundle_is_noticed(database, repo, tmp_path):
    store = Store(Project.find(repo.path))
    honest, other = (store.compose(store.empty, {"a": data}) for data in (b"honest", b"other"))
    TreeTransfer(database, store).send(other, None)
    worker = TreeTransfer(database, store_of(tmp_path / "worker", honest))
    with pytest.raises(SetupError, match="neither on this machine nor in the journal"):
        worker.fetch(honest)
    database.query("UPDATE bundles SET tree = ?", honest)
    with pytest.raises(Altered, match="holds another"):
        worker.fetch(honest)


def test_files_are_stored_as_they_change_and_land_only_in_the_runs_folder(database, tmp_path):
    (logs := tmp_path / "there/logs").mkdir(parents=True)
    (tmp_path / "private").write_text("private")
    (logs / "link").symlink_to(tmp_path / "private")
    files, events = FileTransfer(database, logs.parent, []), []
    for data in (b"\x89PNG\xff", b"\x89PNG\xff and more"):
        (logs / "a").write_bytes(data)
        events.append(Event("run", 1, 0, "stored", None, {"files": files.store().files}))
        assert (list(events[-1].data["files"]), files.store()) == (["logs/a"], None)
        fetch_files(database, events, tmp_path / "here")
        assert (tmp_path / "here/logs/a").read_bytes() == data
    events[-1].data["files"]["../private"] = events[-1].data["files"]["logs/a"]
    with pytest.raises(Altered, match="outside its run"):
        fetch_files(database, events, tmp_path / "here")


def test_a_history_travels_with_its_tags_and_then_only_its_news(database, repo, tmp_path):
    first = repo.commit({"bulk.bin": BULK})
    history = histories.History()
    for change, bundles in (
        (lambda: repo.git("tag", "v1"), 1),
        (lambda: repo.git("tag", "v1.1"), 1),
        (lambda: repo.git("tag", "-a", "-m", "Annotated", "v1.2"), 2),
        (lambda: repo.commit({"a.txt": "a"}), 3),
    ):
        change()
        tips = [repo.git("rev-parse", "HEAD"), first]
        history = histories.send(database, Repository(repo.path), tips, history)
        theirs = Repo(histories.fetch(database, history, tmp_path / "worker"), git=False)
        assert len(history.bundles) == bundles
        for words in (("show-ref", "--tags", "-d"), ("log", "--format=%H", "--stat")):
            assert theirs.git(*words) == repo.git(*words)
    assert size(database) < len(BULK) + 5000
    repo.git("clone", "-q", "--depth", "1", f"file://{repo.path}", tmp_path / "shallow")
    with pytest.raises(UsageError, match="shallow"):
        histories.send(database, Repository(tmp_path / "shallow"), tips, history)
