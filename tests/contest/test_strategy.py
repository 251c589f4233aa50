from dataclasses import replace

import pytest

from arena.contest.fit import fit
from arena.contest.platform import Challenge
from arena.contest.records import Proposal, Sift
from arena.contest.scanning import leases
from arena.contest.strategy import Strategy
from tests.contest.table import Table


def scores(table):
    return {one.candidate.id: one.score for one in table.view.candidates}


def test_feedback_moves_like_candidates_and_names_its_cause(table, world):
    table.gate.sync()
    start = scores(table)
    table.outcome("alpha", "copy")
    raised = scores(table)
    alike, far = world.id("alpha", "close"), world.id("beta", "close")
    assert raised[alike] > raised[far] > start[far] == start[alike]
    table.outcome("alpha", "decoy")
    assert scores(table)[alike] < raised[alike]
    weight = next(one for one in table.view.strategy if one.on == "file src/alpha.c")
    assert weight.factor == pytest.approx(1.3 * 0.9)
    assert ["accepted" in weight.causes[0], "wrong" in weight.causes[1]] == [True, True]


def test_feedback_reorders_the_next_scan(table):
    for fix, path in (("a" * 40, "src/alpha.c"), ("b" * 40, "src/beta.c")):
        proposal = Proposal(sift=Sift(fix, 0.6, files=(path,)), by="test")
        table.contest.record(lambda _, proposal=proposal: proposal)

    def order():
        state = table.contest.read()
        return [fix[0] for fix in leases.to_trace(state, Strategy(state), useful_only=False)]

    table.outcome("alpha", "copy")
    assert order() == ["a", "b"]
    table.outcome("beta", "copy")
    table.outcome("alpha", "decoy")
    assert order() == ["b", "a"]


def test_a_tie_is_unclear_and_a_wrong_answer_moves_on_to_the_next_challenge(world, tmp_path):
    table = Table(world, tmp_path)
    practice = table.platform.inner
    penalties = practice._read().penalties
    key = [
        replace(one, scope=("src/",), challenge=f"c{ord(one.challenge[0])}") for one in world.key
    ]
    practice.create(tuple(key), penalties)
    assert table.codes("beta", "copy") == {"unclear"}
    hinted = tuple(replace(s, description="Names" * (s.challenge == "c97")) for s in key)
    practice.create(hinted, penalties)
    assert [table.outcome("beta", "copy") for _ in range(2)] == ["wrong", "accepted"]
    assert [sent.challenge for sent in table.platform.received] == ["c97", "c98"]


def challenge(description="", *scope):
    return Challenge(id="c", tracks=(), wrong=0, cap=None, description=description, scope=scope)


def test_a_narrower_scope_fits_better():
    scopes = ("lib/tls/a.c", "lib/tls/", "lib")
    exact, inner, outer = (fit(challenge("", scope), "lib/tls/a.c") for scope in scopes)
    assert exact > inner > outer > fit(challenge(), "lib/tls/a.c") > 0
    assert fit(challenge("", "lib/*.h", "library"), "lib/a.c") == 0


@pytest.mark.parametrize(
    ("text", "fits", "other_fits"),
    [
        ("Audit `lib/url.c`.", True, False),
        ("请审计lib/url.c中的漏洞", True, False),
        ("The fault is in url.c, somewhere", True, False),
        ("Look under lib/ for it", True, False),
        ("Answer as src/example.c:12, and/or see https://example.invalid/a/b.html", True, True),
        ("Find a read/write fault in the HTTP/2 code", True, True),
    ],
)
def test_paths_in_a_description_are_its_scope(text, fits, other_fits):
    found = [bool(fit(challenge(text), path)) for path in ("lib/url.c", "src/main.c")]
    assert found == [fits, other_fits]
