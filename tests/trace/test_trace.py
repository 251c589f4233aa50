import pytest

from arena.core.codec import load
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.trace.trace import trace
from tests.trace.history import COPY, FAULTY, HEAD, MOVED, OTHER, SHIFT, line_of

GUARD = "  if(name_length >= NAME_SIZE)\n    return TOO_LONG;\n"
GUARDED = COPY.replace("  memcpy", GUARD + "  memcpy")
MENDED = COPY.replace("name_length + 1", "name_length")


def traced(repo, fix="HEAD", **options):
    return trace(Repository(repo.path), fix, **options)


def test_the_origin_lies_behind_a_reformat_an_edit_a_rename_and_a_move(history):
    found = traced(history, history.fix)
    line = line_of(SHIFT + OTHER + MOVED, FAULTY)
    assert [(at.file, at.line, at.function) for at in found.locations] == [
        ("names.c", line, "copy_name")
    ]
    assert (
        history.repo.git("blame", "-l", f"-L{line},+1", "v3", "--", "names.c")[:40] == history.move
    )
    first, *others = found.introduced
    assert (first.commit, first.first_tag, first.last_tag) == (history.origin, "v2", "v3")
    assert first.verified and "memcpy" in first.why
    assert not any(other.verified for other in others)
    assert sum(origin.confidence for origin in found.introduced) <= 1
    assert found.cwe[0].id == "CWE-122" and "Heap" in found.cwe[0].name
    assert load(found.as_json(), Trace) == found


@pytest.mark.parametrize(
    ("baseline", "file", "text"),
    [
        ("shift", "names.c", SHIFT + OTHER + MOVED),
        ("move", "names.c", OTHER + MOVED),
        ("rename", "net/wire.c", HEAD + MOVED),
        ("edit", "packet.c", HEAD + MOVED),
        ("origin", "packet.c", HEAD + COPY),
    ],
    ids=lambda value: value[:10],
)
def test_a_line_is_found_at_the_baseline(history, baseline, file, text):
    found = traced(history, history.fix, baseline=getattr(history, baseline))
    first = found.locations[0]
    assert (first.file, first.line, found.in_baseline) == (file, line_of(text, "memcpy"), True)
    assert first.before_fix.file == "names.c" and "memcpy" in first.at_baseline.text
    assert found.introduced[0].in_baseline


@pytest.mark.parametrize(
    ("baseline", "said"), [("v1", "lacks the faulty"), ("v4", "holds the fix")]
)
def test_a_baseline_without_the_fault_is_said_to_lack_it(history, baseline, said):
    found = traced(history, history.fix, baseline=baseline)
    assert found.in_baseline is False and found.locations[0].at_baseline is None
    assert said in " ".join(found.notes)


def test_a_baseline_with_the_line_in_its_safe_form_lacks_the_fault(repo):
    safe = repo.commit({"a.c": HEAD + MENDED})
    origin = repo.commit({"a.c": HEAD + COPY})
    repo.commit({"a.c": HEAD + MENDED})
    found = traced(repo, baseline=safe)
    assert found.in_baseline is False
    assert (found.introduced[0].commit, found.introduced[0].in_baseline) == (origin, False)


def test_a_fix_that_only_adds_points_at_what_it_guards_unless_backported(repo):
    repo.commit({"a.c": HEAD})
    origin = repo.commit({"a.c": HEAD + COPY})
    repo.git("switch", "-qc", "stable")
    backport = repo.commit({"a.c": HEAD + GUARDED}, "Backport")
    repo.git("switch", "-q", "main")
    repo.commit({"a.c": HEAD + GUARDED}, "Reject long names")
    found = traced(repo, baseline=origin)
    first = found.locations[0]
    assert (first.line, first.kind) == (line_of(HEAD + COPY, "memcpy"), "guarded")
    assert found.introduced[0].commit == origin
    assert traced(repo, baseline=backport).in_baseline is False


def test_the_commit_that_took_a_guard_away_is_the_origin(repo):
    repo.commit({"a.c": HEAD})
    repo.commit({"a.c": HEAD + GUARDED}, "Copy names")
    origin = repo.commit({"a.c": HEAD + COPY}, "Drop a check")
    repo.commit({"a.c": SHIFT + HEAD + COPY}, "Describe")
    repo.commit({"a.c": SHIFT + HEAD + GUARDED}, "Reject long ones")
    first = traced(repo).introduced[0]
    assert first.commit == origin and first.verified and "puts back" in first.why


def test_lines_keep_their_numbers_across_a_merge(repo):
    repo.commit({"a.c": HEAD})
    repo.git("switch", "-qc", "side")
    origin = repo.commit({"a.c": HEAD + COPY})
    repo.git("switch", "-q", "main")
    repo.commit({"a.c": SHIFT + HEAD})
    repo.git("merge", "-q", "--no-edit", "side")
    repo.commit({"a.c": SHIFT + HEAD + MENDED})
    assert [one.commit for one in traced(repo).introduced if one.verified] == [origin]


def test_independent_faults_of_one_commit_are_traced_apart(repo):
    repo.commit({"README": "x\n"})
    first = repo.commit({"a.c": HEAD, "b.c": OTHER})
    second = repo.commit({"b.c": OTHER + COPY})
    repo.commit({"a.c": HEAD.replace("packet->size", "packet->used"), "b.c": OTHER + MENDED})
    faults = traced(repo).faults
    assert {f.locations[0].function: f.introduced[0].commit for f in faults} == {
        "packet_checksum": first,
        "copy_name": second,
    }


def test_a_named_origin_is_used_unless_blind_or_refuted(repo):
    repo.commit({"a.c": HEAD})
    origin = repo.commit({"a.c": HEAD + COPY}, "Copy")
    named = repo.commit({"a.c": SHIFT + HEAD + COPY}, "Enlarge zebra quotas")
    repo.git("switch", "-qc", "side")
    unmerged = repo.commit({"b.c": OTHER})
    repo.git("switch", "-q", "main")
    plain = repo.commit({"a.c": SHIFT + HEAD + MENDED}, "Mend")
    hints = f'Fixes: {named[:12]} ("Enlarge zebra\n quotas")\nFixes: {unmerged}\nFixes: 1234567abc'
    repo.git("commit", "-q", "--amend", "-m", f"Mend\n\n{hints}")
    found = traced(repo)
    assert [one.commit for one in found.introduced[:2]] == [named, origin]
    assert not found.introduced[0].verified
    assert "not an ancestor" in found.notes[0] and "lacks" in found.notes[1]
    blind = traced(repo, blind=True)
    assert blind.introduced == traced(repo, plain, blind=True).introduced
    assert blind.introduced[0].commit == origin and not blind.notes


def test_blind_sees_no_tag_on_later_history(repo):
    repo.commit({"a.c": HEAD + COPY})
    repo.git("tag", "v1")
    repo.git("switch", "-qc", "stable")
    repo.commit({"b.c": OTHER})
    repo.git("tag", "v1.1")
    repo.git("switch", "-q", "main")
    repo.commit({"a.c": HEAD + MENDED})
    assert traced(repo).introduced[0].last_tag == "v1.1"
    assert traced(repo, blind=True).introduced[0].last_tag == "v1"


@pytest.mark.parametrize("name", ["a b.c", "模块.c", 'q"uote\t.c', ":(glob)*.c", "-n.c"])
def test_files_as_people_name_and_save_them(repo, name):
    def saved(text):
        return (
            ("/* 拷贝名字，注意长度 */\n" + text).rstrip().replace("\n", "\r\n").encode("gb18030")
        )

    repo.commit({name: saved(HEAD)})
    origin = repo.commit({name: saved(HEAD + COPY)})
    repo.commit({name: saved(HEAD + MENDED)})
    found = traced(repo, baseline=origin)
    first = found.locations[0]
    assert (first.file, first.line) == (name, line_of(HEAD + COPY, "memcpy") + 1)
    assert first.before_fix.text.endswith(";") and found.introduced[0].commit == origin


def test_a_commit_that_changes_no_old_text_has_only_guesses(repo):
    repo.commit({"logo.png": b"\0\1"}, "Start")
    origin = repo.commit({"model.py": "zebra = 1\n"}, "Count zebras")
    repo.commit({"other.py": "x = 1\n"}, "Other work")
    repo.commit({"logo.png": b"\0\2", "migration.py": "add(zebra)\n"}, "Migrate the zebra count")
    found = traced(repo)
    first = found.introduced[0]
    assert (found.locations, found.cwe, found.faults) == ((), (), ())
    assert first.commit == origin and first.confidence < 0.5 and not first.verified
    assert "no existing text" in found.notes[0]


def test_a_fix_of_comments_alone_is_traced(repo):
    repo.commit({"a.c": HEAD})
    origin = repo.commit({"b.py": "import os\n"})
    repo.commit({"b.py": "# noqa: unused\nimport os\n"})
    found = traced(repo)
    assert (found.locations[0].file, found.introduced[0].commit) == ("b.py", origin)


def test_a_feature_in_another_file_is_a_candidate_by_its_subject(repo):
    repo.commit({"a.c": HEAD + COPY}, "Start")
    feature = repo.commit({"zebra.c": OTHER}, "Add zebra support")
    for number in range(6):
        repo.commit({"other.c": f"int x = {number};\n"}, "Count")
    repo.commit({"a.c": HEAD + GUARDED}, "Reject the long names of zebras")
    (found,) = [origin for origin in traced(repo).introduced if origin.commit == feature]
    assert "first whose subject has `zebra`" in found.why and not found.verified


def test_renaming_an_argument_of_a_line_that_the_fix_deletes_is_not_shown_as_its_start(repo):
    line = "  cache_shortcut(thread, entry, limit);\n"
    repo.commit({"a.c": COPY})
    origin = repo.commit({"a.c": COPY.replace("  note", line + "  note")})
    repo.commit({"a.c": COPY.replace("  note", line.replace("thread", "env") + "  note")})
    repo.commit({"a.c": COPY})
    assert [one.commit for one in traced(repo).introduced if one.verified] == [origin]


@pytest.mark.parametrize(("early", "late"), [(0, 5), (5, 0)])
def test_lines_that_left_a_path_which_another_fixed_file_took_over(repo, early, late):
    repo.commit({"wire.c": HEAD, "names.c": SHIFT, "limit.c": OTHER})
    origin = repo.commit({"wire.c": HEAD + COPY}, "Add support for names")
    for number in range(early):
        repo.commit({"wire.c": f"int early{number};\n{HEAD}{COPY}"})
    repo.commit({"wire.c": HEAD, "names.c": SHIFT + COPY}, "Move names")
    repo.commit({"wire.c": None})
    for number in range(late):
        repo.commit({"limit.c": f"int late{number};\n{OTHER}"})
    limit = repo.commit({"limit.c": OTHER.replace("NAME_LIMIT", "NAME_LIMIT + 1")}, "Raise it")
    repo.git("mv", "limit.c", "wire.c")
    repo.commit(message="Reuse a name")
    repo.commit({"names.c": SHIFT + MENDED, "wire.c": OTHER}, "Mend two lengths")
    assert {fault.introduced[0].commit for fault in traced(repo).faults} == {origin, limit}


@pytest.mark.parametrize("by_file", [False, True])
def test_history_that_is_joined_by_a_graft_is_followed(repo, by_file):
    repo.commit({"a.c": HEAD}, "Start")
    origin = repo.commit({"a.c": HEAD + COPY}, "Add names")
    repo.git("checkout", "-q", "--orphan", "imported")
    imported = repo.commit({}, "Import from the old system")
    fix = repo.commit({"a.c": HEAD + COPY.replace(" + 1", "")}, "Fix an overflow")
    assert trace(Repository(repo.path), fix).introduced[0].commit == imported
    if by_file:
        (repo.path / ".git/info").mkdir(exist_ok=True)
        (repo.path / ".git/info/grafts").write_text(f"{imported} {origin}\n")
    else:
        repo.git("replace", "--graft", imported, origin)
    assert trace(Repository(repo.path), fix).introduced[0].commit == origin
