import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from arena.contest import review, service
from arena.contest.records import Rules, Sifted
from arena.contest.scanning import leases, scan
from arena.contest.scanning.findings import faults_of
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import list_commits, scan_batch
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.store import Contest
from arena.core.errors import UsageError
from arena.core.record import records
from arena.journal.journal import Journal
from arena.models.hosted.endpoint import PROVIDERS
from arena.settings import Settings
from arena.settings.models import SeatSettings
from arena.trace.cwe import NO_SIGNAL, UNSPECIFIC
from arena.trace.model.adoption import adopt
from arena.trace.model.claims import Checked
from arena.trace.records import Weakness
from arena.trace.repository import Repository
from arena.trace.sift import read_commits
from arena.trace.trace import trace
from tests.drills.contest_story import FAULTS, function


def drain(contest, repo, **options):
    while scan_batch(contest, repo, **options):
        pass
    return contest.read()


def test_a_scan_finds_each_fault_with_its_three_answers(table, world):
    assert len(table.view.candidates) == 6
    for (module, kind), fact in world.facts.items():
        best = [level.options[0].value for level in table.candidate(module, kind).levels]
        assert best == [fact["location"], fact["introduced"], fact["cwe"] or best[2]]


def test_commits_read_in_bulk_equal_those_read_singly(world):
    ids = world.repo.commits(None)[::5]
    assert read_commits(world.repo, ids) == [world.repo.commit(one) for one in ids]


def test_moving_a_statement_is_not_mere_layout(repo):
    repo.commit({"a.c": "free(name);\nlog(name);\nflush();\n"})
    repo.commit({"a.c": "log(name);\nflush();\nfree(name);\n"}, "Fix a use after free")
    assert scan.sift(Repository(repo.path).commit("HEAD")).signal > 0.3


@pytest.mark.parametrize(
    ("name", "old", "new", "is_layout"),
    [
        ("a.py", "if ok:\n    log()\ngrant()\n", "if ok:\n    log()\n    grant()\n", False),
        ("a.py", "if ok:\n    log()\ngrant(a)\n", "if ok:\n    log()\n    grant(\n a)\n", False),
        ("a.yml", "a:\n  b: 1\nauth: on\n", "a:\n  b: 1\n  auth: on\n", False),
        ("a.c", 'n = strcspn(p, "\\r");\n', 'n = strcspn(p, " \\r");\n', False),
        ("a.py", "grant(a,b)\n", "# Who may.\ngrant(\n    a, b\n)\n\n", True),
        ("a.c", 'if(ok)\nlog("a b",c);\n', 'if (ok)\n\tlog("a b", c);\n', True),
    ],
)
def test_space_that_changes_the_meaning_is_not_mere_layout(repo, name, old, new, is_layout):
    repo.commit({name: old})
    repo.commit({name: new}, "Fix an authentication bypass")
    assert (scan.sift(Repository(repo.path).commit("HEAD")).signal == 0) == is_layout


def test_a_fix_of_indentation_alone_is_traced_to_its_line(repo):
    origin = repo.commit(
        {"a.py": "def enter(user):\n    if ok(user):\n        log()\n    grant(user)\n"}
    )
    repo.commit({"a.py": repo.read("a.py").replace("    grant", "        grant")}, "Fix a bypass")
    found = trace(Repository(repo.path), "HEAD")
    assert (found.locations[0].line, found.introduced[0].commit) == (4, origin)


def test_racing_workers_share_no_commit(world, tmp_path):
    world.blank(tmp_path / "j.db")

    def work(number):
        contest = Contest(Journal.open(tmp_path / "j.db", world.keys))
        drain(contest, world.repo, worker=f"w{number}", terms=LeaseTerms(size=2, jobs=("sift",)))
        return contest

    with ThreadPoolExecutor(4) as pool:
        contest, *_ = pool.map(work, range(4))
    contest.read()
    seen = Counter(s.commit for one in records(contest.events, Sifted) for s in one.results)
    assert seen == Counter(world.repo.commits("base"))


def test_a_worker_that_outlasts_its_lease_is_fenced_off(world, tmp_path, monkeypatch):
    contest = world.blank(tmp_path / "j.db")

    def slowly(repo, ids):
        monkeypatch.undo()
        assert scan_batch(contest, repo, worker="quick").recorded
        return read_commits(repo, ids)

    monkeypatch.setattr(scan, "read_commits", slowly)
    assert not scan_batch(contest, world.repo, worker="slow", terms=LeaseTerms(seconds=-1)).recorded
    assert len(records(contest.events, Sifted)) == 1


def test_a_live_lease_is_free_only_to_its_own_worker(world, tmp_path):
    contest = world.blank(tmp_path / "j.db")
    first = leases.take(contest, None, "one", LeaseTerms())
    assert leases.take(contest, None, "other", LeaseTerms()) is None
    assert leases.take(contest, None, "one", LeaseTerms()).commits == first.commits


def test_one_commit_gives_two_tracks_and_others_are_rejected_with_reasons(repo, world, tmp_path):
    def source(module, kind, mended=False):
        return {f"{module}.c": function(module, kind, FAULTS[kind][mended])}

    origins = [repo.commit(source("a", "copy"), "Add"), repo.commit(source("b", "close"), "Add")]
    repo.commit(source("c", "copy"), "Add a later file")
    late = repo.commit(source("c", "copy", True), "Fix a buffer overflow")
    both = {**source("a", "copy", True), **source("b", "close", True)}
    fix = repo.commit(both, "Fix a buffer overflow and a double free")
    layout = repo.commit({"a.c": both["a.c"].replace("  ", "\t")}, "Fix an overflow")
    journal = Journal.open(tmp_path / "j.db", world.keys)
    contest, studied = Contest(journal), Repository(repo.path)
    rules = Rules(repo=str(repo.path), baseline=origins[1], platform="command", address="false")
    contest.record(lambda _: rules)
    list_commits(contest, studied)
    service.propose(journal, layout, by="an agent")
    found = drain(contest, studied).candidates
    tracks = [c for c in found.values() if c.fix == fix]
    answers = {tuple(level.options[0].value for level in c.levels[:2]) for c in tracks}
    assert answers == {("a.c:8", origins[0]), ("b.c:8", origins[1])}
    assert found[late[:12]].level(1).grounds == "not-in-baseline"
    assert found[layout[:12]].level(1).grounds == "refactoring-only"


def test_a_proposal_counts_only_as_far_as_git_supports_it(table, world):
    journal, fact = Journal.open(table.file, world.keys), world.facts["alpha", "copy"]
    hints = {"location": "src/alpha.c:3", "origin": "base", "cwe": "cwe 787"}
    service.propose(journal, fact["fix"], by="an agent", **hints)
    drain(table.contest, world.repo)
    found = table.candidate("alpha", "copy")
    sendable = [[option.value for option in level.sendable(())] for level in found.levels]
    assert sendable[0] == [fact["location"]]
    assert [values[0] for values in sendable[1:]] == [fact["introduced"], "CWE-787"]
    assert not service.read(journal).ledger and not service.read(journal).coverage.waiting_for_trace


@pytest.mark.parametrize(
    ("fix", "hints", "message"),
    [
        ("base", {}, "already holds"),
        ("nowhere", {}, "names no commit"),
        ("main", {"location": "src/alpha.c:999"}, "no line 999"),
        ("main", {"origin": "main"}, "not in the baseline"),
        ("main", {"cwe": "overflow"}, "not a class"),
    ],
)
def test_an_impossible_proposal_is_refused(table, fix, hints, message):
    with pytest.raises(UsageError, match=message):
        service.propose(Journal.open(table.file, table.world.keys), fix, by="test", **hints)


def test_a_commit_that_keeps_killing_workers_goes_to_a_person_and_can_be_reopened(table, world):
    name = world.id("alpha", "copy")
    review.propose(table.contest, name, by="test")
    for _ in range(5):
        leases.take(table.contest, None, "doomed", LeaseTerms(seconds=-1))
    drain(table.contest, world.repo)
    assert table.states("alpha", "copy") == ["needs-review"] * 3
    assert review.reopen(table.contest, name, 1).level(1).state == "pending"
    drain(table.contest, world.repo)
    assert table.states("alpha", "copy") == ["ready"] * 3


def test_a_trace_that_fails_goes_to_a_person_and_the_scan_goes_on(table, world, monkeypatch):
    monkeypatch.setattr(scan, "trace", lambda *_, **__: {}["odd"])
    review.propose(table.contest, world.id("alpha", "copy"), by="test")
    drain(table.contest, world.repo)
    level = table.candidate("alpha", "copy").level(1)
    assert level.state == "needs-review" and "KeyError" in level.note


def test_workers_get_no_credential_and_load_no_way_out(monkeypatch):
    keys = {name: {one.key_variable, one.url_variable} for name, one in PROVIDERS.items()}
    for name in {"ARENA_CTFD_TOKEN", "CONTEST_COOKIE", "ARENA_TEAM_TOKEN"}.union(*keys.values()):
        monkeypatch.setenv(name, "secret")

    def secrets(model, **settings):
        pool = WorkerPool(
            contest=None, project=Path(), settings=Settings(**settings), workers=1, model=model
        )
        return {name for name, value in pool.environment().items() if value == "secret"}

    assert secrets(None) == secrets("local") == {"ARENA_TEAM_TOKEN"}
    for provider, own in keys.items():
        assert secrets(f"{provider}:any") == {"ARENA_TEAM_TOKEN", *own}
    seats = {"solver": SeatSettings(key_variable="DEEPSEEK_API_KEY")}
    assert "DEEPSEEK_API_KEY" in secrets("openai:any", seats=seats)
    probe = "import sys, arena.contest.scanning.worker, arena.contest.service; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", probe], text=True).split()
    assert "arena.contest.scanning.scan" in loaded
    assert not {"arena.contest.submission.gate", "arena.contest.platforms"} & set(loaded)


def test_a_models_choice_does_not_prove_the_last_resort_class(world):
    guess = Weakness(UNSPECIFIC, 0.1, NO_SIGNAL)
    found = replace(trace(world.repo, world.id("alpha", "copy"), baseline="base"), cwe=(guess,))
    (fault,) = faults_of(adopt(found, Checked(classes=(guess,)), 0.6, "model"), ())
    assert [(one.value, one.proven) for one in fault.options[2]] == [(UNSPECIFIC, False)]
