import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest
import uvicorn
from fastapi import FastAPI

from arena.contest.platforms.practice import Penalties
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.scanning.scan import scan_batch
from arena.contest.team import client
from arena.contest.team.board import Board
from arena.contest.team.progress import Ask
from arena.contest.team_state import Try
from arena.journal.journal import Journal
from arena.web.team import router
from tests.contest.table import Table

MEMBERS = ("one", "two")


class Room:
    """A real server, and members who take turns at one environment."""

    def __init__(self, world, folder, monkeypatch):
        self.world, self.folder, self.monkeypatch = world, folder, monkeypatch
        self.down = False
        self.begin("first.db")
        self.socket = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self.socket.getsockname()[1]}"
        config = uvicorn.Config(self.serve, interface="asgi3", lifespan="off", log_config=None)
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=self.server.run, args=([self.socket],))
        self.thread.start()

    def begin(self, name, **options):
        self.journal = Journal.open(self.folder / name, self.world.keys)
        self.board, self.app = Board(self.journal), FastAPI()
        self.app.include_router(router(lambda: self.journal, **options))
        self.tokens = {member: self.board.admit(member) for member in MEMBERS}

    async def serve(self, scope, receive, send):
        if not self.down:
            return await self.app(scope, receive, send)
        await send({"type": "http.response.start", "status": 502})
        return await send({"type": "http.response.body", "body": b"<html>Bad gateway"})

    def be(self, member):
        self.monkeypatch.setenv(client.TOKEN, self.tokens[member])

    def tables(self, **options):
        first = Table(self.world, self.folder / "one", team=self.url, **options)
        options.pop("penalties", None)
        return first, Table(
            self.world, self.folder / "two", first.platform, team=self.url, **options
        )


@pytest.fixture
def room(world, tmp_path, monkeypatch):
    room = Room(world, tmp_path, monkeypatch)
    room.be("one")
    yield room
    room.server.should_exit = room.server.force_exit = True
    room.thread.join()


def test_a_teammates_answers_are_not_repeated_and_no_evidence_is_shared(room, world):
    one, two = room.tables()
    assert [one.outcome("alpha", kind) for kind in ("decoy", "copy")] == ["wrong", "accepted"]
    room.be("two")
    assert two.codes("alpha", "decoy") == {"teammate"} == two.codes("alpha", "copy")
    assert [(t.member, t.challenge, t.level) for t in two.view.team.tracks] == [("one", "alpha", 1)]
    assert any("one's" in cause for weight in two.view.strategy for cause in weight.causes)
    shared = str(room.journal.events("contest-team"))
    assert "src/alpha.c:9" in shared
    assert not any(text in shared for text in ("memcpy", "overflow", *room.tokens.values()))


def test_an_answer_that_slips_in_after_the_snapshot_cannot_break_the_reserve(room):
    one, two = room.tables(penalties=Penalties(cap=2))
    look = two.platform.inner.snapshot

    def overtaken():
        two.platform.inner.snapshot, snapshot = look, look()
        room.be("one")
        one.outcome("alpha", "decoy")
        room.be("two")
        return snapshot

    room.be("two")
    two.platform.inner.snapshot = overtaken
    assert "has just sent" in two.submit("alpha", "copy").refusals[0].text
    assert two.codes("alpha", "copy") == {"reserve"} and len(two.platform.received) == 1


def test_with_the_server_down_submission_waits_unless_overridden(room):
    one, _ = room.tables()
    room.down = True
    assert one.codes("alpha", "copy") == {"team-down"}
    assert one.restart(without_team=True).outcome("alpha", "copy") == "accepted"
    room.down = False
    one.gate.sync()
    assert [t.outcome for t in room.board.view().tried] == ["accepted"]


def test_a_crashed_members_answer_holds_only_its_challenge(room):
    one, two = room.tables()
    one.crash("alpha", "copy", delivered=True)
    room.be("two")
    assert two.codes("alpha", "decoy") == {"teammate"}
    assert two.outcome("beta", "copy") == "accepted"


def test_once_its_hold_has_lapsed_a_crashed_answer_is_told_from_later_ones(room):
    room.begin("brief.db", claim_seconds=-60)
    room.be("one")
    one, two = room.tables()
    one.crash("alpha", "copy", delivered=True)
    room.be("two")
    assert [two.outcome("alpha", kind) for kind in ("decoy", "close")] == ["wrong", "accepted"]
    room.be("one")
    assert [(a.outcome, a.track) for a in one.gate.sync()] == [("accepted", "1")]


def test_a_server_that_lost_its_record_is_told_again(room):
    one, _ = room.tables()
    one.outcome("alpha", "decoy")
    room.begin("second.db")
    room.be("one")
    one.gate.sync()
    assert [t.outcome for t in room.board.view().tried] == ["wrong"]


def test_a_claim_keeps_a_teammate_off_until_it_is_released(room):
    one, two = room.tables()
    one.gate.sync()
    assert client.consult(one.contest, ["alpha"], [])[1] == []
    room.be("two")
    assert two.codes("alpha", "copy") == {"teammate"}
    assert client.consult(two.contest, ["alpha", "beta"], [])[1] == ["alpha"]
    room.be("one")
    client.consult(one.contest, [], ["alpha"])
    room.be("two")
    assert two.outcome("alpha", "copy") == "accepted"


@pytest.mark.parametrize("outage", [False, True])
def test_members_sift_apart_and_cover_everything(room, world, outage):
    contests = {m: world.blank(room.folder / f"{m}.db", team=room.url) for m in MEMBERS}
    teams = {member: client.open_team(contest) for member, contest in contests.items()}
    terms = LeaseTerms(jobs=("sift",), size=4)
    for member in MEMBERS:
        room.be(member)
        assert teams[member].sync()
    room.down = outage
    for member in MEMBERS:
        room.be(member)
        while scan_batch(contests[member], world.repo, team=teams[member], terms=terms):
            pass
    first, second = (contest.read().sifted for contest in contests.values())
    assert not first & second and first | second == set(world.repo.commits("base"))
    # With the server up, the first takes over the share of one who has not begun.
    assert bool(second) == outage


def test_tokens_are_required_and_bad_requests_change_nothing(room):
    def post(token, content):
        headers = {"Authorization": f"Bearer {token}"}
        url = f"{room.url}/team/exchange"
        return httpx2.post(url, headers=headers, content=content, trust_env=False, timeout=300)

    token = room.tokens["one"]
    assert httpx2.get(f"{room.url}/team/progress", trust_env=False, timeout=300).status_code == 401
    assert [post(key, b"{}").status_code for key in ("wrong", token)] == [401, 200]
    for body in (b"", b"\xff", b'{"claim": [1]}', b'{"after": -1}'):
        assert post(token, body).status_code == 422
    room.board.dismiss("one")
    assert post(token, b"{}").status_code == 401


def test_claims_are_atomic_and_expire(world, tmp_path):
    now = [0.0]
    boards = [
        Board(Journal.open(tmp_path / "j.db", world.keys), 10, lambda: now[0]) for _ in range(4)
    ]
    boards[0].admit("any")
    ask = Ask(claim=("challenge:a",))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: boards[n].exchange(f"m{n}", ask), range(4)))
    assert len(boards[0].exchange("late", ask).updates) == 1
    now[0] = 11
    boards[0].exchange("late", ask)
    assert [claim.member for claim in boards[1].view().claims] == ["late"]


def test_a_member_cannot_rewrite_a_teammates_answer(world, tmp_path):
    board = Board(Journal.open(tmp_path / "j.db", world.keys))
    board.admit("one")
    for member, outcome in (("one", "wrong"), ("two", "refused"), ("one", "unknown")):
        tried = Try(id="t", challenge="a", track=None, level=1, value="a.c:1", outcome=outcome)
        board.exchange(member, Ask(tried=(tried,)))
    assert [(t.member, t.outcome) for t in board.view().tried] == [("one", "wrong")]
