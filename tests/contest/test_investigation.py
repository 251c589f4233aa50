"""A model or an agent at work in a contest: it rates commits, and investigates with the ledger."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.contest import review
from arena.contest.records import Traced
from arena.contest.scanning.advisor import Advisor
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import scan_batch
from arena.contest.store import Contest
from arena.core.budget import Budget
from arena.core.errors import ProviderError, UsageError
from arena.core.record import records
from arena.journal.journal import Journal
from arena.models.registry import open_model
from arena.settings import Home, Settings
from arena.trace.model.sift import pooled, read_chances
from arena.trace.repository import Repository
from tests.drills.contest_story import FAULTS, function, write
from tests.support.project import arena
from tests.support.scripted import Scripted, call, error, text_of

QUOTE = "alpha_name_length + 1"


def drain(table, server=None, tokens=10**6, job="trace"):
    advisor = None
    if server:
        model = open_model("openai:scripted", Settings(base_url=server.url), Home.find(), print)
        advisor = Advisor(model, Budget(tokens, 1.0, 600))
    terms = LeaseTerms(jobs=(job,))
    while scan_batch(table.contest, table.world.repo, terms=terms, advisor=advisor):
        pass
    return table.contest.read()


def answer(world):
    origin = world.facts["alpha", "copy"]["introduced"]
    return call("answer", commit=origin, quote=QUOTE, why="One over")


def test_a_model_works_within_one_budget_and_nothing_later_loses_its_answer(table, world):
    def again(why, *advisor):
        review.propose(table.contest, world.id("alpha", "copy"), by="test", why=why)
        return drain(table, *advisor)

    with Scripted([answer(world), error(401)]) as server:
        usage = again("first", server).usage
        again("spent", server, usage.tokens)
        assert usage.calls == len(server.requests) == 1
        with pytest.raises(ProviderError):
            again("broken", server)
    assert "model failed" in records(table.contest.events, Traced)[-1].notes[-1]
    again("with git alone")
    assert "One over" in table.candidate("alpha", "copy").level(2).options[0].evidence


def test_after_a_wrong_origin_and_reopen_the_model_sees_the_ledger(table, world):
    wrong = world.repo.resolve("base")
    table.outcome("alpha", "copy")
    table.approve("alpha", "copy", 2, wrong)
    table.outcome("alpha", "copy")
    review.reopen(table.contest, world.id("alpha", "copy"), 2)
    with Scripted([answer(world)]) as server:
        drain(table, server)
    told = server.requests[0].text
    assert (
        f'{wrong} was sent to challenge alpha, track 1: wrong. The platform said: "Wrong"' in told
    )
    assert f"{world.facts['alpha', 'copy']['location']} was sent to challenge alpha" in told
    assert table.outcome("alpha", "copy") == "accepted"


def test_the_origin_that_a_model_names_reaches_every_part_of_the_fix(repo, world, tmp_path):
    def source(module, kind, mended=False):
        return {f"{module}.c": function(module, kind, FAULTS[kind][mended])}

    origin, base = repo.commit(source("alpha", "copy")), repo.commit(source("b", "close"))
    both = {**source("alpha", "copy", True), **source("b", "close", True)}
    fix = repo.commit(both, "Fix a buffer overflow and a double free")
    studied, contest = Repository(repo.path), Contest(Journal.open(tmp_path / "j.db", world.keys))
    contest.record(lambda _: replace(world.rules, repo=str(repo.path), baseline=base))
    table = SimpleNamespace(contest=contest, world=SimpleNamespace(repo=studied))

    def firsts(why, *server):
        review.propose(contest, fix, "test", why)
        return sorted(part.level(2).options[0].value for part in drain(table, *server).parts(fix))

    assert firsts("with git") == sorted([origin, base])
    with Scripted([call("answer", commit=origin, quote=QUOTE, why="One fault")]) as server:
        assert firsts("with a model", server) == [origin, origin]


def test_a_person_names_a_line_that_the_fix_leaves_alone(table, world):
    def propose(line, quote):
        hints = (f"src/alpha.c:{line}", "", "")
        review.propose(table.contest, world.id("alpha", "copy"), "the user", "", hints, quote)

    with pytest.raises(UsageError, match="does not hold"):
        propose(6, "copy_step_0(alpha_copy_context")
    with pytest.raises(UsageError, match="no fixed function"):
        propose(35, "log_line(alpha_logger")
    propose(5, "copy_step_0(alpha_copy_context")
    drain(table)
    move = table.submit("alpha", "copy", send=False).move
    assert (move.value, move.proven) == ("src/alpha.c:5", True)


def test_a_model_rates_what_the_sift_is_unsure_of_once_and_within_half_the_budget(table, world):
    table.gate.sync()
    likely, sure = world.id("alpha", "copy"), world.id("alpha", "decoy")
    listed = [{"commit": name, "percent": 95, "why": "overflow"} for name in (likely, sure)]
    before = {name: c.signal for name, c in table.contest.read().candidates.items()}
    with Scripted([{"fixes": listed}]) as server:
        assert not drain(table, server, 600, "rate").rated and not server.requests
        for _ in range(2):
            after = {
                name: c.signal for name, c in drain(table, server, job="rate").candidates.items()
            }
    (request,) = server.requests
    assert QUOTE in request.text and sure not in request.text
    unlisted = world.id("beta", "copy")
    assert after[likely] > before[likely] == before[unlisted] > after[unlisted]
    assert after[sure] == before[sure]


def test_a_reply_that_cannot_be_read_changes_no_signal_and_is_not_asked_again(table):
    table.gate.sync()
    before = dict(table.contest.read().candidates)
    with Scripted(["I would rather not say."]) as server:
        assert drain(table, server, job="rate").candidates == before
    assert len(server.requests) == 1


IDS = ["ab" * 20, "ab" * 10 + "cd" * 10, "ef" * 20]
ENTRIES = st.dictionaries(
    st.sampled_from(["commit", "percent", "why"]),
    st.none() | st.floats() | st.text(max_size=4) | st.sampled_from([one[:12] for one in IDS]),
)


@settings(max_examples=60)
@given(st.lists(ENTRIES, max_size=3), st.floats(0.01, 0.9))
def test_any_list_rates_only_the_batch_and_no_ambiguous_name(entries, signal):
    chances = read_chances(f"Here: {json.dumps({'fixes': entries})}", IDS)
    assert list(chances) == IDS and chances[IDS[0]] == chances[IDS[1]] == (0.05, "")
    assert 0 < pooled(signal, chances[IDS[2]][0]) < 1


@pytest.fixture
def quiet_fix(tmp_path):
    """Start a contest whose fix says nothing of security, and whose class git cannot tell."""
    faulty = function("net", "copy", "net_peer_name = net_cached_peer;")
    mended = faulty.replace("net_cached_peer", "lookup_peer()")
    commits = [
        ("Start", "NEWS", "1\n"),
        ("Add names", "net.c", faulty),
        ("Tidy up", "net.c", mended),
    ]
    _, origin, fix = write(tmp_path / "studied", commits, 2)
    key = tmp_path / "key.json"
    key.write_text(json.dumps([{"location": "net.c:8", "introduced": origin, "cwe": "CWE-305"}]))
    (desk := tmp_path / "desk").mkdir()
    arena(
        "contest", "init", "--repo", "../studied", "--baseline", "base", "--practice", key, cwd=desk
    )
    return desk, origin, fix


def test_play_closes_a_track_that_only_the_model_finds_and_asks_again_after_a_miss(quiet_fix):
    desk, origin, fix = quiet_fix

    def model(body):
        told = text_of(body)
        if '"fixes"' in told:
            return {"fixes": [{"commit": fix[:12], "percent": 90, "why": "stale peer"}]}
        cwe = "CWE-305" if "CWE-295 was sent" in told else "CWE-295"
        claims = {"quote": "net_peer_name = net_cached_peer;", "cwe_quote": "lookup_peer()"}
        return call("answer", commit=origin, why="Stale", cwe=cwe, **claims)

    with Scripted(model) as server:
        done = arena("contest", "play", "--workers", 1, *server.model_flags, "--json", cwd=desk)
    assert [a["value"] for a in done.json["ledger"]] == ["net.c:8", origin, "CWE-295", "CWE-305"]
    assert done.json["tally"]["tracks_closed"] == 1 and len(server.requests) == 3
    assert ["the last investigation" in one.text for one in server.requests[1:]] == [False, True]


def test_an_agent_sees_the_ledger_and_neither_a_credential_nor_the_key(quiet_fix):
    desk, origin, fix = quiet_fix
    script = Path(__file__).with_name("acp_investigator.py")
    private = f"{desk.parent}/key.json {desk}/.arena/practice.json"
    agent = f"acp:{sys.executable} {script} {origin} net_cached_peer {private}"
    secrets = dict.fromkeys(("ARENA_CTFD_TOKEN", "ARENA_TEAM_TOKEN", "SITE_COOKIE"), "made-up-4711")
    arena("contest", "propose", fix, cwd=desk)
    arena("contest", "scan", "--workers", 1, cwd=desk)
    done = arena("contest", "play", "--agent", agent, "--json", cwd=desk, env=secrets)
    (found,) = done.json["candidates"]
    assert "its words: ledger, saw []" in found["candidate"]["levels"][1]["options"][0]["evidence"]
