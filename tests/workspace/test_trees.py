"""Snapshots, pooled checkouts and `apply` hold exactly the tree that they name."""

import os
from pathlib import Path, PurePosixPath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import SetupError
from arena.languages.paths import suffix_of
from arena.workspace.apply import changes_on_disk
from arena.workspace.merge import merge
from arena.workspace.snapshot import tree_at
from arena.workspace.store import FILE, LINK, SUBMODULE, Entry, TreeListing
from arena.workspace.transaction import carry_out
from tests.support.bench import open_workspace
from tests.support.project import Repo

FILES = {"a.txt": "a\n", "data/deep/b.txt": "b\n", "data/c.txt": "c\n"}
STEP = st.text("ab. \t\n中", min_size=1, max_size=4).filter(lambda step: step != ".")
PATH = st.lists(STEP, min_size=1, max_size=4).map("/".join)


def contents(folder):
    found = {}
    for parent, folders, files in os.walk(folder):
        if parent == str(folder):
            folders[:] = [name for name in folders if name not in (".git", ".arena")]
        for path in (Path(parent, name) for name in files):
            found[path.relative_to(folder).as_posix()] = path.read_text("latin-1")
    return found


def apply(store, base, tree):
    carry_out(store, changes_on_disk(store, base, tree), None, {}, lambda _: None)


@given(st.dictionaries(PATH, st.sampled_from([FILE, LINK, SUBMODULE])))
def test_a_listing_gives_back_what_git_printed(modes):
    listing = TreeListing("".join(f"{m} kind 1f\t{path}\0" for path, m in modes.items()).encode())
    assert dict(listing) == {path: Entry(mode, "1f") for path, mode in modes.items()}
    assert listing.submodules == [path for path in modes if modes[path] == SUBMODULE]
    assert listing.folders == {str(up) for p in modes for up in PurePosixPath(p).parents[:-1]}


@given(PATH.filter(lambda path: not path.endswith(".") and ".." not in path))
def test_a_suffix_is_what_pathlib_says(path):
    assert suffix_of(path) == PurePosixPath(path).suffix


@pytest.mark.parametrize(
    "litter",
    [
        "mv data moved && ln -s moved data",
        "mkdir data/deep/.git && echo seen > data/deep/.git/mark",
        "echo seen > library/mark",
        "echo z > a.txt && rm data/c.txt && echo new > data/new.txt",
    ],
)
def test_nothing_of_one_check_reaches_the_next(repo, litter):
    repo.commit(FILES)
    workspace, base = open_workspace(repo.path)
    tree = workspace.store.compose(base, {"library": Entry(SUBMODULE, "1" * 40)})
    with workspace.checkout(tree) as checkout:
        assert checkout.run(litter, timeout=60).ok
    with workspace.checkout(tree) as checkout:
        assert contents(checkout.path) == FILES


def test_with_no_sandbox_a_reused_checkout_leaves_the_users_nested_repository_alone(repo):
    repo.commit(FILES)
    Repo(repo.path / "library").commit({"own.txt": "mine"})
    before = contents(repo.path)
    workspace, base = open_workspace(repo.path, sandbox=False)
    edits = ({"library": Entry(SUBMODULE, "1" * 40)}, {"library/own.txt": b"other"}, {})
    for edit in edits * 2:
        with workspace.checkout(workspace.store.compose(base, edit)) as checkout:
            assert (checkout.path / "library").is_symlink()
    assert contents(repo.path) == before


def test_a_folder_may_become_a_link_and_a_file_a_folder(repo):
    repo.commit(FILES)
    workspace, base = open_workspace(repo.path)
    change = "mv data moved && ln -s moved data && rm a.txt && mkdir a.txt && echo d > a.txt/d"
    with workspace.checkout(base, for_agent=True) as checkout:
        assert checkout.run(change, timeout=60).ok
        tree, wanted = checkout.capture(), contents(checkout.path)
    assert list(workspace.store.files(tree)) == [
        "a.txt/d",
        "data",
        "moved/c.txt",
        "moved/deep/b.txt",
    ]
    (repo.path / "data/empty/inner").mkdir(parents=True)
    apply(workspace.store, base, tree)
    assert contents(repo.path) == wanted and open_workspace(repo.path)[1] == tree


def test_a_link_that_cannot_be_made_costs_no_file(repo):
    repo.commit(FILES)
    workspace, base = open_workspace(repo.path)
    store = workspace.store
    too_long = Entry(LINK, store.blob(b"x" * 5000))
    tree = store.compose(base, {"a.txt": b"changed\n", "data/c.txt": too_long})
    with pytest.raises(OSError, match="too long"):
        apply(store, base, tree)
    assert contents(repo.path) == FILES


def test_a_file_that_the_repository_lacks_is_one_clear_message(repo):
    workspace, base = open_workspace(repo.path)
    tree = workspace.store.compose(base, {"gone.txt": Entry(FILE, "1" * 40)})
    with pytest.raises(SetupError, match="partial clone"):
        workspace.store.read(tree, "gone.txt")


@pytest.mark.parametrize(("trusted", "changed"), [("false", ["b.py"]), ("true", ["a.py", "b.py"])])
def test_an_executable_bit_that_git_does_not_trust_is_no_edit(repo, trusted, changed):
    repo.commit({"a.py": "a = 1\n", "b.py": "b = 1\n"})
    repo.git("config", "core.fileMode", trusted)
    repo.write({"b.py": "b = 2\n"})
    for name in ("a.py", "b.py"):
        (repo.path / name).chmod(0o777)
    workspace, current = open_workspace(repo.path)
    base = tree_at(workspace.store, None, current)
    assert [change.path for change in workspace.store.changes(base, current)] == changed


def test_markers_that_a_file_holds_neither_hide_a_conflict_nor_make_one(repo):
    store = open_workspace(repo.path)[0].store
    marked = b"<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n"

    def conflicts(*texts):
        return merge(store, *(store.compose(store.empty, {"f": text}) for text in texts)).conflicts

    assert conflicts(marked, b"a\n", b"b\n") == ("f",)
    assert conflicts(b"1\n2\n", marked + b"1\n2\n", b"1\n2\n" + marked) == ()


def test_a_secret_is_masked_in_a_repository_that_an_agent_made(repo, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "shop_7Qm2Xv9Lk4")
    workspace, base = open_workspace(repo.path)
    with workspace.checkout(base, for_agent=True) as checkout:
        Repo(checkout.path / "app").write({"key.txt": "shop_7Qm2Xv9Lk4"})
        assert workspace.store.text(checkout.capture(), "app/key.txt") == "[secret:SHOP_API_KEY]"


def test_files_are_found_by_whole_words_taken_literally(repo):
    files = {
        "a": "NAME_TWO\n",
        "b": "x = NAME\n",
        "c": "NAMES axb\n",
        "d": "a.b (c|d)\n",
        "e": "名字\n",
    }
    repo.commit(files)
    workspace, base = open_workspace(repo.path)
    assert workspace.store.mentioning(base, "NAME", "NAME_TWO", "a.b") == ["a", "b", "d"]
    assert workspace.store.mentioning(base, "(c|d)", "名字", "[", "\\") == ["d", "e"]
