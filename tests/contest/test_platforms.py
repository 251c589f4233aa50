import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arena.contest.platform import Submission, Track
from arena.contest.platforms.command import Command, read_snapshot
from arena.contest.platforms.ctfd import TOKEN, Ctfd, read_reply
from arena.contest.platforms.key import read_key
from arena.core.errors import SetupError, UsageError

SENT = Submission(id="1", challenge="heap", track="1", level=2, value="v", answer="$(touch x) 'a'")
ONE = {"id": 7, "tracks": [{"id": 1}], "wrong": "2", "cap": None}


def test_a_script_gets_the_answer_as_data_and_may_log_before_its_reply(tmp_path):
    script = """cat > got; echo working; echo '{"outcome": "wrong", "wait": 5}'; exit 1"""
    response = Command(script, tmp_path, 300).submit(SENT)
    assert (response.outcome, response.wait) == ("wrong", 5)
    assert json.loads((tmp_path / "got").read_text()) == {"action": "submit", **vars(SENT)}
    assert not (tmp_path / "x").exists()


@pytest.mark.parametrize(
    ("script", "seconds", "message"),
    [
        ("echo no cookie >&2; exit 3", 300, "exited with 3: no cookie"),
        ("echo OK", 300, "no JSON"),
        ("""echo '{"success": true}'""", 300, "`outcome`"),
        ("sleep 300", 0.05, "took more than"),
    ],
)
def test_a_script_without_a_verdict_leaves_the_outcome_unknown(tmp_path, script, seconds, message):
    with pytest.raises(SetupError, match=message):
        Command(script, tmp_path, seconds).submit(SENT)


def test_a_snapshot_is_read_as_scripts_write_it():
    (found,) = read_snapshot(json.dumps({"challenges": [ONE]}).encode("utf-16")).challenges
    assert (found.id, found.tracks, found.wrong, found.cap) == ("7", (Track("1"),), 2, None)


@pytest.mark.parametrize(
    ("challenges", "message"),
    [
        ([ONE, ONE], "listed twice"),
        ([{**ONE, "lock": True}], "use `locked`"),
        ([{**ONE, "active": "9"}], "does not list"),
        ([{**ONE, "wrong": -1}], "below 0"),
        ([{"id": "a", "tracks": [], "wrong": 0}], "`cap`"),
    ],
)
def test_a_doubtful_snapshot_is_refused(challenges, message):
    with pytest.raises(SetupError, match=message):
        read_snapshot(json.dumps({"challenges": challenges}).encode())


@pytest.mark.parametrize(
    ("status", "verdict", "message", "outcome", "wait"),
    [
        (200, "correct", "", "accepted", 0),
        (200, "incorrect", "No tries left. Try again in 300 seconds", "wrong", 301),
        (200, "already_solved", "", "duplicate", 0),
        (429, "ratelimited", "Try again in 42 seconds.", "refused", 43),
        (403, "ratelimited", "Not accepted. Try again in 5 minutes", "refused", 301),
        (403, "paused", "", "refused", 0),
        (403, "incorrect", "You have 0 tries remaining", "refused", 0),
    ],
)
def test_ctfd_is_judged_by_its_status_and_not_by_success(status, verdict, message, outcome, wait):
    response = read_reply(
        status, {"success": True, "data": {"status": verdict, "message": message}}
    )
    assert (response.outcome, response.wait) == (outcome, wait)


@pytest.mark.parametrize(("status", "body"), [(200, {"success": True}), (502, None), (200, None)])
def test_a_ctfd_reply_with_no_verdict_is_no_verdict(status, body):
    with pytest.raises(SetupError):
        read_reply(status, body)


@pytest.fixture
def ctfd(monkeypatch):
    names = {1: "heap - L1", 2: "heap (Level 2)", 3: "???", 4: "Welcome", 5: "Other"}
    listed = [{"id": n, "name": name, "solved_by_me": n == 1} for n, name in names.items()]
    listed[2]["type"] = "hidden"
    posted = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            detail = {"attempts": 2, "max_attempts": 5, "description": self.path}
            self.reply(listed if self.path.endswith("challenges") else detail)

        def do_POST(self):
            posted.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.reply({"status": "incorrect", "message": "Incorrect"})

        def reply(self, data):
            # CTFd looks at a token only in a request that says it is JSON.
            given = (self.headers["Authorization"], self.headers["Content-Type"])
            known = given == ("Token t", "application/json")
            self.send_response(200 if known else 302)
            self.end_headers()
            self.wfile.write(json.dumps({"success": True, "data": data}).encode() * known)

    monkeypatch.setenv(TOKEN, "t")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", posted
        server.shutdown()


def test_ctfds_challenges_are_joined_into_levels(ctfd, monkeypatch):
    url, posted = ctfd
    platform = Ctfd(url, {"mapped": (3, 5)}, 300)
    found = {c.id: (c.tracks, c.wrong, c.cap, c.locked) for c in platform.snapshot().challenges}
    assert found == {
        "heap": ((Track("1", 1, 2),), 2, 5, False),
        "mapped": ((Track("1", 0, 2),), 0, None, True),
        "#4": ((), 0, None, False),
    }
    assert platform.submit(SENT).outcome == "wrong"
    assert posted == [{"challenge_id": 2, "submission": SENT.answer}]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        platform._remote.url, live = f"http://127.0.0.1:{closed.getsockname()[1]}", url
        assert platform.submit(SENT).outcome == "refused"
    monkeypatch.setenv(TOKEN, "other")
    with pytest.raises(SetupError, match=TOKEN):
        Ctfd(live, {}, 300).snapshot()


def key_from(world, tmp_path, content):
    (tmp_path / "key").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_key(tmp_path / "key", world.repo, "base")


def test_a_key_from_a_spreadsheet_equals_the_clean_one(world, tmp_path):
    rows = [
        f'{module} ;"{f["location"]}";{f["introduced"][:9].upper()};{f["cwe"][4:]}'
        for (module, _), f in world.facts.items()
        if f["cwe"]
    ]
    text = "\r\n".join(
        [
            "答案",
            "",
            "Challenge;Location;Origin;CWE ",
            *rows,
            rows[0].replace("alpha ", "Alpha"),
            ";;;",
            "",
        ]
    )
    text = text.replace("/", "\\")
    for encoding in ("utf-8-sig", "utf-16", "gb18030"):
        assert key_from(world, tmp_path, text.encode(encoding)) == world.key


def test_a_key_may_give_the_fix_in_place_of_the_line(world, tmp_path):
    fact = world.facts["beta", "close"]
    (solution,) = key_from(world, tmp_path, json.dumps([{"fix": fact["fix"]}]))
    line = int(fact["location"].split(":")[1])
    accepted = [n for n in range(1, 50) if solution.accepts(1, f"src/beta.c:{n}")]
    assert accepted == list(range(line - 2, line + 3)) and solution.levels == 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("location\n", "holds no track"),
        ("location\nsrc/alpha.c:9\nsrc/alpha.c:900\n", "line 3: the baseline has no"),
        ("location,cwe\nsrc/alpha.c:9,CWE-1\n", "no `introduced`"),
        ("location,cap\nsrc/alpha.c:9,ten\n", "`cap` cannot be"),
        ("location,cap\nsrc/alpha.c:9,1,2\n", "stands beyond"),
        ("challenge,location\n,src/alpha.c:9\na,src/alpha.c:8\n,src/beta.c:1\n", "line 4 has no"),
        ('{"fix": "base"}', "holds its fix"),
        ('{"fix": "main",\n', "line 1: this is not JSON"),
    ],
)
def test_a_bad_key_is_named(world, tmp_path, content, message):
    with pytest.raises(UsageError, match=message):
        key_from(world, tmp_path, content)
