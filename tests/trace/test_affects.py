"""`--affects` and `--osv`, on a history with a branch for each thing that maintainers do."""

import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from arena.trace.records import Origin
from arena.trace.repository import Repository
from arena.trace.trace import trace, with_origins
from arena.trace.versions.ancestry import Ancestry
from arena.trace.versions.states import affects, revisions
from tests.support.project import Repo
from tests.trace.history import COPY, HEAD

TAIL = COPY.replace("copy_name", "copy_tail").replace("name_length", "tail_size")
FAULTY = HEAD + COPY + TAIL
MENDED = FAULTY.replace(" + 1", "")
BRANCHES = {
    "v0": ("unaffected", "That is a guess"),
    "v1": ("affected", "not the fix"),
    "v2": ("fixed", "holds the fix"),
    "v1.0.1": ("fixed", "a backport"),
    "adapted": ("fixed", "an adapted backport"),
    "squashed": ("fixed", "the fix's changes"),
    "renamed": ("fixed", "a backport"),
    "untouched": ("affected", "not the fix"),
    "half": ("affected", "only part"),
    "claimed": ("affected", "not the fix"),
    "undone": ("affected", "not the fix"),
    "adapted-undone": ("affected", "not the fix"),
    "reverted": ("affected", "back as it was"),
    "replaced": ("unknown", "beside other changes"),
    "removed": ("fixed", "removed"),
    "rewritten": ("unknown", "another way"),
    "moved": ("affected", "not the fix"),
    "old": ("unaffected", "lacks"),
    "feature": ("affected", "a copy of"),
    "vendored": ("affected", "has the faulty code"),
    "stranger": ("unknown", "no history"),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("affects") / "project")

    def branch(name, start, *steps):
        repo.git("checkout", "-q", "-b", name, start)
        return [repo.commit(files, message) for files, message in steps][-1]

    start = repo.commit({"a.c": HEAD, "NEWS": "0\n"}, "Start")
    origin = repo.commit({"a.c": FAULTY}, "Add names")
    first = repo.commit({"NEWS": "1\n"}, "Release 1")
    fix = repo.commit({"a.c": MENDED, "NEWS": "2\n"}, "Fix a heap buffer overflow")
    picked = f"Mend\n\n(cherry picked from commit {fix})"
    backport = branch("stable", first, ({"a.c": MENDED}, "Stop the overflow"))
    for tag, commit in {"v0": start, "v1": first, "v2": fix, "v1.0.1": backport}.items():
        repo.git("tag", "-a", tag, "-m", tag, commit)
    repo.git("tag", "key", f"{fix}:NEWS")
    older = FAULTY.replace("packet->data + 2", "payload(packet)")
    branch("adapted", first, ({"a.c": older}, "Tidy"), ({"a.c": older.replace(" + 1", "")}, picked))
    branch("adapted-undone", "adapted", ({"a.c": older}, "Back out"))
    branch("squashed", first, ({"a.c": MENDED.replace("KIND_MASK", "15")}, "Several things"))
    branch("renamed", first, ({"a.c": None, "b.c": FAULTY}, "Rename"), ({"b.c": MENDED}, picked))
    branch("untouched", first, ({"a.c": FAULTY.replace("  ", "\t")}, "Use tabs"))
    branch("half", first, ({"a.c": FAULTY.replace(" + 1", "", 1)}, picked))
    branch("claimed", first, ({"NEWS": "Fixed\n"}, picked))
    branch("undone", backport, ({"a.c": FAULTY}, "Back out"))
    branch("reverted", fix, ({"a.c": FAULTY}, "Back out"))
    branch(
        "replaced", fix, ({"a.c": FAULTY.replace("  size_t", "  grow(name);\n  size_t")}, "Redo")
    )
    branch("removed", first, ({"a.c": HEAD}, "Drop names"))
    bounded = FAULTY.replace("name_length + 1", "LIMIT").replace("tail_size + 1", "LIMIT")
    branch("rewritten", first, ({"a.c": bounded}, "Bound them"))
    branch("moved", first, ({"a.c": HEAD, "lib/names.c": COPY + TAIL}, "Split"))
    branch("old", start, ({"NEWS": "0.1\n"}, "Release 0.1"))
    feature = branch("feature", "old", ({"a.c": FAULTY}, "Names, for the old line"))
    for name, text in (("vendored", "/* Ours. */\n" + FAULTY), ("stranger", "int main;\n")):
        repo.git("checkout", "-q", "--orphan", name)
        repo.commit({"a.c": text}, "Import")
    return SimpleNamespace(repo=repo, origin=origin, fix=fix, backport=backport, feature=feature)


@pytest.fixture(scope="module")
def report(project):
    flags = [word for name in BRANCHES for word in ("--affects", name)]
    return project.repo.arena("trace", "v2", "--json", *flags).json


@pytest.mark.parametrize("name", BRANCHES)
def test_each_branch_has_its_state_and_its_reason(report, name):
    (row,) = [row for row in report["affects"] if row["rev"] == name]
    assert row["state"] == BRANCHES[name][0] and BRANCHES[name][1] in row["why"], row


def test_a_release_with_a_cherry_picked_fix_is_not_the_last_affected(report):
    assert [report["introduced"][0][key] for key in ("first_tag", "last_tag")] == ["v1", "v1"]


def test_a_pattern_and_a_known_origin(project):
    out = project.repo.arena("trace", "v2", "--affects", "v[0-9]*", "--origin", "v0").out
    rows = [line.split()[:2] for line in out.split("Branches and releases\n")[1].splitlines()]
    assert rows == [["v0", "affected"], ["v1", "affected"], ["v1.0.1", "fixed"], ["v2", "fixed"]]


@pytest.mark.parametrize(
    ("likeliest", "older", "state"),
    [(0.6, 0.1, "unknown"), (0.6, 0.01, "unaffected"), (0.85, 0.1, "unaffected")],
)
def test_a_doubtful_origin_does_not_clear_an_older_release(project, likeliest, older, state):
    repo = Repository(project.repo.path)
    old = revisions(repo, ["v0"])
    origins = (Origin(project.origin, likeliest, ""), Origin(old["v0"], older, ""))
    (found,) = affects(repo, replace(trace(repo, project.fix), introduced=origins), old)
    assert found.state == state


def test_the_fix_may_be_given_by_its_backport(project):
    repo = Repository(project.repo.path)
    found = affects(repo, trace(repo, project.backport), revisions(repo, ["v1", "v2"]))
    assert [one.state for one in found] == ["affected", "fixed"]


def test_the_osv_record_has_each_branchs_events_and_no_credential(project):
    project.repo.git("remote", "add", "origin", "https://ann:made-up@example.org/a.git?key=made-up")
    done = project.repo.arena("trace", "v2", "--osv")
    (affected,) = done.json["affected"]
    (span,) = affected["ranges"]
    assert (span["type"], span["repo"]) == ("GIT", "https://example.org/a.git")
    assert affected["versions"] == ["v1"] and done.json["id"].startswith("x_")
    assert span["events"][:3] == [
        {"introduced": project.origin},
        {"introduced": project.feature},
        {"fixed": project.fix},
    ]
    assert {"fixed": project.backport} in span["events"] and "made-up" not in done.out


def test_a_branch_from_before_a_reverted_change_never_had_the_fault(repo):
    repo.commit({"a.c": MENDED}, "Start")
    repo.git("branch", "old")
    origin, fix = repo.commit({"a.c": FAULTY}, "Copy more"), repo.commit({"a.c": MENDED}, "Undo")
    repo.git("checkout", "-q", "old")
    repo.commit({"NEWS": "1\n"})
    opened = Repository(repo.path)
    found = with_origins(opened, trace(opened, fix), [origin])
    (old,) = affects(opened, found, revisions(opened, ["old"]))
    assert (old.state, old.why) == ("unaffected", f"it lacks the origin, {origin[:12]}")
    (old,) = affects(opened, trace(opened, fix), revisions(opened, ["old"]))
    assert old.state == "unaffected" and "as the fix leaves it" in old.why


def test_ancestry_agrees_with_git_on_a_random_graph(repo):
    chance, commits = random.Random(22), [repo.commit({"a": "a\n"})]
    for number in range(25):
        parents = {chance.choice(commits[-6:]) for _ in range(chance.randint(1, 2))}
        flags = [word for parent in sorted(parents) for word in ("-p", parent)]
        commits.append(repo.git("commit-tree", "HEAD^{tree}", "-m", f"{number}", *flags).strip())
    tips = chance.sample(commits, 8)
    ancestry = Ancestry(Repository(repo.path), tips)
    for tip in tips:
        held = {commit for commit in commits if ancestry.holds(tip, commit)}
        assert held == set(repo.git("rev-list", tip).split())


def test_a_function_that_had_another_name_on_a_branch_is_not_taken_as_removed(repo):
    older = (HEAD + COPY).replace("copy_name", "take_name")
    origin = repo.commit({"a.c": older}, "Start")
    repo.git("branch", "old")
    repo.commit({"a.c": HEAD + COPY.replace("  note_name(packet, name);\n", "")}, "Rename")
    fix = repo.commit({"a.c": HEAD + COPY.replace(" + 1);\n  note_name(packet, name", "")}, "Mend")
    repo.git("checkout", "-q", "old")
    repo.commit({"a.c": older.replace("name_length + 1", "WIDE(size)")})
    opened = Repository(repo.path)
    found = with_origins(opened, trace(opened, fix), [origin])
    assert affects(opened, found, revisions(opened, ["old"]))[0].state == "unknown"
