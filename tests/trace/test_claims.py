"""What git accepts from an investigator, on a history with common and rare lines."""

import json
import random
from dataclasses import replace
from types import SimpleNamespace

import pytest

from arena.core.errors import UsageError
from arena.trace.model.lines import with_line
from arena.trace.model.tracer import refine
from arena.trace.repository import Repository
from arena.trace.trace import trace
from tests.support.project import Repo
from tests.trace.history import line_of
from tests.trace.test_tracer import Puppet

COMMON = "struct easy_handle *handle"


def function(name, *body):
    return f"int {name}({COMMON})\n{{\n" + "".join(f"  {line}\n" for line in body) + "}\n\n"


CASES = ("switch(lookup_host(handle)) {", "case HOST_OTHER:", "case HOST_UNKNOWN:")
KNOWN = function("is_known", *CASES, "  verdict = KEY_MISSING;", "}", "return verdict;")
MENDED = KNOWN.replace("OTHER:", "OTHER:\n    verdict = KEY_MISMATCH;\n    break;")
SEND = function("send_all", "return write_bytes(handle, queued_size + 1);")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("claims") / "project")
    plain = {f"part{n}.c": function(f"part{n}", "return 0;") for n in range(8)}
    ids = {"start": repo.commit({**plain, "known.c": KNOWN}, "Start")}
    ids["sender"] = repo.commit({"send.c": SEND}, "Send")
    ids["unrelated"] = repo.commit({"zip.c": function("unzip", "return inflate_all(9);")}, "Zip")
    ids["name"] = repo.commit({"table.c": function("kind", "return HOST_OTHER;")}, "Tell kinds")
    ids["caller"] = repo.commit({"login.c": function("login", "skip = 7 * 3;", "is_known(0);")})
    ids["baseline"] = repo.commit({"NEWS": "1.0\n"}, "Release")
    repo.commit({"known.c": "/* Hosts. */\n\n" + KNOWN}, "Describe")
    filler = "".join(f"case {n}: expect({n} * {n});\n" for n in range(3000))
    files = {
        "known.c": "/* Hosts. */\n\n" + MENDED,
        "send.c": SEND.replace(" + 1", ""),
        "a/tests/big.c": filler + "the very end\n",
    }
    fix, opened = repo.commit(files, "Mend two things"), Repository(repo.path)
    found = trace(opened, fix, baseline=ids["baseline"])
    return SimpleNamespace(repo=opened, found=found, fix=fix, **ids)


def answered(project, *answers, **options):
    model = Puppet(*(("answer", {"why": "Because", **answer}) for answer in answers))
    return refine(project.repo, project.found, model, **options)[0], model


def test_a_common_line_shows_nothing(project):
    refined, model = answered(project, {"commit": project.unrelated, "quote": COMMON})
    assert refined.introduced == project.found.introduced
    assert "is common" in model.results[0] and "is common" in refined.notes[-1]


def test_a_rare_line_with_no_tie_to_the_fix_is_only_a_runner_up(project):
    refined, _ = answered(project, {"commit": project.unrelated, "quote": "inflate_all(9)"})
    assert refined.introduced[0].commit == project.found.introduced[0].commit
    (guess,) = [origin for origin in refined.introduced if origin.commit == project.unrelated]
    assert not guess.verified and "suspects" in guess.why and "shares no name" in refined.notes[-1]


@pytest.mark.parametrize(
    ("commit", "quote", "verified"),
    [
        ("name", "return HOST_OTHER;", True),
        ("name", f"+int kind({COMMON})\n+{{\n+  return HOST_OTHER;", True),
        ("caller", "skip = 7 * 3;", False),
    ],
)
def test_an_origin_in_another_file_comes_first_in_every_part(project, commit, quote, verified):
    refined, _ = answered(project, {"commit": getattr(project, commit), "quote": quote})
    firsts = [part.introduced[0] for part in (refined, *refined.faults)]
    assert len(firsts) == 3
    assert {(one.commit, one.verified) for one in firsts} == {(getattr(project, commit), verified)}


def test_a_separate_fault_keeps_the_origin_that_is_named_for_it(project):
    other = {"commit": project.sender, "quote": "queued_size + 1"}
    refined, _ = answered(
        project, {"commit": project.name, "quote": "HOST_OTHER", "others": [other]}
    )
    firsts = {part.locations[0].file: part.introduced[0].commit for part in refined.faults}
    assert firsts == {"known.c": project.name, "send.c": project.sender}


def test_a_class_without_a_quote_is_sent_back_once(project):
    bare = {"commit": project.start, "quote": "HOST_OTHER", "cwe": "CWE-295"}
    refined, model = answered(project, bare, {**bare, "cwe_quote": "verdict = KEY_MISMATCH;"})
    assert "cwe_quote" in model.results[0] and refined.cwe[0].id == "CWE-295"
    refined, model = answered(project, bare)
    assert len(model.requests) == 2 and refined.introduced[0].commit == project.start
    assert refined.cwe == project.found.cwe and "CWE-295" in refined.notes[-1]


def test_notes_are_shown_and_what_is_ruled_out_is_refused(project):
    wrong, right = ({"commit": c, "quote": "HOST_OTHER"} for c in (project.start, project.name))
    options = {"notes": ["The platform said no."], "ruled_out": [project.start]}
    refined, model = answered(project, wrong, right, **options)
    brief = model.requests[0].messages[1].text
    assert "The platform said no." in brief and project.start[:12] not in brief
    assert "known to be wrong" in model.results[0] and refined.introduced[0].commit == project.name


def test_a_model_or_a_person_names_a_line_at_the_baseline(project):
    line, quote = line_of(KNOWN, "HOST_OTHER"), "case HOST_OTHER:"
    claim = {"commit": project.start, "quote": quote, "path": "known.c", "line_quote": quote}
    by_model, model = answered(project, {**claim, "line": 1}, {**claim, "line": line})
    assert f"nearest line that does is {line}" in model.results[0]
    for found in (by_model, with_line(project.repo, project.found, "known.c", line, quote, "Ann")):
        first = found.locations[0]
        assert (first.kind, first.line, first.before_fix.line) == ("named", line, line + 2)
        assert sum(place.weight for place in found.locations) == pytest.approx(1, abs=0.001)
        assert [part.locations[0] for part in found.faults].count(first) == 1


@pytest.mark.parametrize(
    ("file", "line", "quote", "said"),
    [
        ("zip.c", 3, "inflate_all(9)", "no fixed function"),
        ("zip.c", 1, COMMON, "no fixed function"),
        ("known.c", 4, "", "without a quote"),
        ("known.c", 400, "invented()", "does not hold"),
        ("none.c", 1, "case", "has no file"),
    ],
)
def test_a_line_that_git_does_not_show_is_refused(project, file, line, quote, said):
    with pytest.raises(UsageError, match=said):
        with_line(project.repo, project.found, file, line, quote, "Ann")


def test_a_long_fix_can_be_read_to_its_end(project):
    pages = [("show", {"commit": project.fix, "page": page}) for page in range(1, 11)]
    model = Puppet(*pages, ("answer", {"commit": project.start, "quote": "HOST_OTHER"}))
    refine(project.repo, project.found, model)
    brief = model.requests[0].messages[1].text
    assert "KEY_MISMATCH" in brief and "The diff goes on" in brief
    read = [message.text for request in model.requests for message in request.messages[-1:]]
    assert any("+the very end" in text for text in read[1:])


def test_no_answer_or_call_however_odd_breaks_the_ranking(project):
    chance = random.Random(22)
    values = [
        None,
        3,
        -1,
        10**30,
        "",
        "\0",
        "--all",
        "(",
        [],
        [7, {}],
        {},
        True,
        "known.c",
        "\ud800",
    ]
    values += [project.name, "HOST_OTHER", "CWE-295", [{"commit": project.sender}]]
    keys = "commit quote others cwe cwe_quote other_cwes path line line_quote end text page regex"
    for _ in range(12):
        names = [
            *chance.sample(["show", "read", "grep", "search", "history", "blame"], 3),
            "answer",
        ]
        replies = [
            (
                name,
                json.dumps({key: chance.choice(values) for key in chance.sample(keys.split(), 6)}),
            )
            for name in names
        ]
        refined, _ = refine(project.repo, project.found, Puppet(*replies))
        chances = [origin.confidence for origin in refined.introduced]
        assert chances == sorted(chances, reverse=True) and 0 < sum(chances) <= 1.001


def test_a_line_in_a_caller_can_be_named(project):
    found = with_line(project.repo, project.found, "login.c", 3, "skip = 7", "Ann")
    assert (found.locations[0].file, found.locations[0].function) == ("login.c", "login")


def test_a_change_of_indentation_is_an_origin_where_it_changes_the_meaning(repo):
    text = "def send(rows):\n    for row in rows:\n        post(row)\n{}commit_all(rows)\n"
    repo.commit({"a.py": text.format(" " * 4)})
    origin = repo.commit({"a.py": text.format(" " * 8)})
    fix = repo.commit({"a.py": text.format("    if rows: ")})
    opened, model = (
        Repository(repo.path),
        Puppet(("answer", {"commit": origin, "quote": "commit_all"})),
    )
    first = refine(opened, replace(trace(opened, fix), introduced=()), model)[0].introduced[0]
    assert first.commit == origin and "indents anew" in first.why
