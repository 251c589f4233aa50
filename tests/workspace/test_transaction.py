"""A change to the user's files, cut short or crossed by a save at each rename that it makes."""

import itertools
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.workspace import replacement, swap
from arena.workspace.merge import holds_edit
from arena.workspace.project import Project
from arena.workspace.replacement import Moved
from arena.workspace.snapshot import snapshot
from arena.workspace.store import Store
from arena.workspace.transaction import Conflict, carry_out, recover
from tests.workspace.test_trees import contents

BODY = "1\n2\n3\n4\n"
ODD = os.fsdecode(b"caf\xe9.txt")
OLD = {"a.txt": f"old\n{BODY}", "dir/gone.txt": "gone\n", "f": "file\n", ODD: f"old\n{BODY}"}
NEW = {"a.txt": f"new\n{BODY}", "dir": "file\n", "f/inner.txt": "inner\n", ODD: f"new\n{BODY}"}


class Scene:
    def __init__(self, repo):
        self.root = repo.write(OLD).path
        self.store = Store(Project.find(repo.path))
        self.old = snapshot(self.store)
        self.new = self.store.compose(self.store.empty, {p: t.encode() for p, t in NEW.items()})
        self.records = []

    def apply(self):
        carry_out(self.store, self.store.changes(self.old, self.new), None, {}, self.records.append)

    def killed(self, number):
        """Die at a rename, in a child process. False if there are not that many."""
        if (child := os.fork()) == 0:
            try:
                at_rename(pytest.MonkeyPatch(), number, lambda: os._exit(9))
                self.apply()
            finally:
                os._exit(0)
        return os.waitpid(child, 0)[1] != 0

    def recover(self):
        return recover(self.store.project, self.records.append)

    def reset(self):
        self.store.git("read-tree", "--reset", "-u", self.old, **self._place())
        self.store.git("clean", "-fdq", "-e", ".arena", **self._place())

    def _place(self):
        (index := self.store.path / "reset").unlink(missing_ok=True)
        self.store.git("read-tree", self.old, index=index)
        return {"work": self.root, "index": index}


@pytest.fixture(params=["exchange", "plain renames"])
def scene(repo, request, monkeypatch):
    if request.param != "exchange":
        monkeypatch.setattr(swap, "_LIBC", None)
    return Scene(repo)


def at_rename(monkeypatch, number, act):
    calls = itertools.count()

    def counted(real):
        def rename(*words):
            if next(calls) == number:
                act()
            return real(*words)

        return rename

    monkeypatch.setattr(swap, "_rename", counted(swap._rename))
    monkeypatch.setattr(Path, "rename", counted(Path.rename))


def test_after_a_kill_at_any_rename_the_next_command_finishes(scene):
    for number in itertools.takewhile(scene.killed, itertools.count()):
        assert "finished" in scene.recover()
        assert contents(scene.root) == NEW and len(scene.records) == number + 1
        scene.reset()
    assert len(scene.records) >= len({*OLD, *NEW}) and scene.recover() == ""


def test_a_save_after_a_kill_is_kept_whichever_way_it_ends(scene):
    endings = set()
    for _ in itertools.takewhile(scene.killed, itertools.count()):
        if (file := scene.root / "a.txt").exists():
            file.write_text(file.read_text() + "mine\n")
            endings.add(said := scene.recover())
            side = NEW if "finished" in said else OLD
            assert contents(scene.root) == {**side, "a.txt": f"{side['a.txt']}mine\n"}
        scene.recover()
        scene.reset()
    assert len(endings) == 2


def test_a_first_half_that_the_user_threw_away_is_not_completed(repo):
    scene = Scene(repo)
    assert scene.killed(4) and repo.read("a.txt") == NEW["a.txt"]
    repo.write({"a.txt": OLD["a.txt"]})
    assert snapshot(scene.store) == scene.old and scene.records == []


@pytest.mark.parametrize("is_replaced", [False, True])
def test_a_save_at_the_last_instant_stops_it(repo, monkeypatch, is_replaced):
    scene, real = Scene(repo), replacement.swap

    def save_first(path, spare):
        if path.name == ODD:
            monkeypatch.setattr(replacement, "swap", real)
            path.unlink() if is_replaced else None
            repo.write({ODD: "mine\n", "a.txt": f"{NEW['a.txt']}mine\n"})
        real(path, spare)

    monkeypatch.setattr(replacement, "swap", save_first)
    with pytest.raises(Moved):
        scene.apply()
    assert contents(scene.root) == {**OLD, ODD: "mine\n", "a.txt": f"{OLD['a.txt']}mine\n"}


def test_two_saves_that_cannot_be_merged_are_both_kept(repo, monkeypatch):
    scene, real = Scene(repo), replacement.swap

    def save_around(path, spare):
        path.write_text("first\n") if path.name == "a.txt" else None
        real(path, spare)
        path.write_text("second\n") if path.name == "a.txt" else None

    monkeypatch.setattr(replacement, "swap", save_around)
    with pytest.raises(Conflict, match=r"a\.txt\.saved"):
        scene.apply()
    assert contents(scene.root) == {**OLD, "a.txt": "second\n", "a.txt.saved": "first\n"}


def test_a_file_that_is_open_for_writing_is_not_taken_away(repo, monkeypatch):
    scene = Scene(repo)
    monkeypatch.setattr(replacement, "_WRITER_SECONDS", 0)
    with (repo.path / "a.txt").open("a") as file:
        with pytest.raises(Moved):
            scene.apply()
        file.write("mine\n")
    assert contents(scene.root) == {**OLD, "a.txt": f"{OLD['a.txt']}mine\n"}


TEXTS = st.lists(st.sampled_from([b"a\n", b"b\n", b"c\n"]), max_size=5).map(b"".join)


@given(TEXTS, TEXTS)
def test_an_edit_is_seen_under_a_later_one_and_not_in_the_old_text(before, after):
    assert holds_edit(before, after, after + b"mine\n")
    is_reordered = sorted(before.split()) == sorted(after.split())
    assert holds_edit(before, after, before + b"mine\n") == is_reordered
