import json

import pytest
from click.testing import CliRunner

from arena.cli.contest.command import contest
from arena.core.errors import SetupError, UsageError
from tests.support.project import arena
from tests.support.scripted import Scripted, error


@pytest.fixture
def run(world, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        done = CliRunner().invoke(contest, map(str, words), standalone_mode=False)
        if done.exception:
            raise done.exception
        assert (done.return_value or 0) == status, done.output
        return json.loads(done.stdout) if "--json" in words else done.stdout

    run.start = ("init", "--repo", world.repo.path, "--baseline", "base")
    return run


def test_a_practice_contest_from_start_to_export(run, world, tmp_path):
    assert "arena contest scan" in run(*run.start, "--practice", world.key_file, "--cap", 3)
    assert run("scan", "--workers", 2, "--limit", 3, "--json")["coverage"]["traced"] == 3
    decoy = world.id("alpha", "decoy")
    assert "would send src/alpha.c:35" in run("submit", decoy[:6], "--dry-run")
    assert "L1 has not been accepted" in run("submit", decoy, "--level", 2, status=1)
    run("set", "--format", "L3=flag{{number}}")
    assert run("submit", decoy, "--json", status=1)["attempt"]["outcome"] == "wrong"
    run("propose", "main", "--why", "<img src=x> | \x1b[2J*bold*")

    done = arena("contest", "play", "--workers", 1, "--json", cwd=tmp_path)
    assert done.status == 0
    assert done.json["tally"] == {
        "tracks": 4,
        "tracks_closed": 4,
        "levels_accepted": 12,
        "sent": 14,
        "wasted": 2,
    }
    assert "flag{415}" in [attempt["answer"] for attempt in run("ledger", "--json")]
    assert "Tracks closed: 4 of 4" in run("status")
    assert "wrong-answer" in run("show", decoy) and decoy in run(
        "candidates", "--state", "rejected"
    )
    assert "was wrong at L1 of alpha" in run("strategy") and "accepted" in run("ledger")

    assert run("export", "out", "--json") == run("export", "out", "--json")
    pages = {path.stem: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert "wrong-answer" in pages["rejected"] and "memcpy" in pages["candidates"]
    assert "&lt;img src=x> \\| \\*bold\\*" in pages["logs"] and "The gate refused" in pages["logs"]
    assert pages["ledger"].count("accepted") == 12 and "closed" in pages["snapshots"]
    (tmp_path / "out" / "ledger.md").write_text("mine")
    with pytest.raises(UsageError, match="not from an export"):
        run("export", "out")
    with pytest.raises(UsageError, match="has a contest already"):
        run(*run.start, "--practice", world.key_file)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "one platform"),
        (("--practice", "absent.csv"), "No such file"),
        (("--ctfd", "ctf.example.invalid"), "not a plain URL"),
        (("--ctfd", "http://127.0.0.1:1"), "ARENA_CTFD_TOKEN holds no token"),
        (("--command", "true", "--cap", 3), "real platform's own"),
        (("--command", "true", "--until", "base"), "No commit comes after"),
        (("--command", "true", "--format", "L1={cwe}"), "no format for L1"),
    ],
)
def test_a_bad_start_leaves_nothing_behind(run, tmp_path, words, message):
    with pytest.raises(UsageError, match=message):
        run(*run.start, *words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", ["status", "scan", "sync", "submit abcd", "show abcd", "team"])
def test_without_a_contest_each_command_says_how_to_start(run, tmp_path, words):
    with pytest.raises(UsageError, match="arena contest init"):
        run(*words.split())
    assert not list(tmp_path.iterdir())


def test_a_secret_is_not_stored_in_the_command(run, monkeypatch):
    monkeypatch.setenv("CONTEST_TOKEN", "0123456789abcdef")
    with pytest.raises(UsageError, match="single quotes"):
        run(*run.start, "--command", "./platform --token 0123456789abcdef")


def test_play_waits_out_a_cooldown_only_as_long_as_it_may(run, world):
    run(*run.start, "--practice", world.key_file, "--cooldown", 10**6)
    run("scan", "--workers", 1)
    for module in ("alpha", "beta"):
        run("submit", world.id(module, "decoy"), status=1)
    view = run("play", "--max-time", 0.5, "--json", status=3)
    assert view["ending"]["why"] == "time" and len(view["ledger"]) == 2


def test_workers_ask_the_model_and_its_failure_is_one_message(run, world):
    run(*run.start, "--practice", world.key_file)
    with Scripted([error(401)]) as server, pytest.raises(SetupError, match="scanned is kept"):
        run("scan", "--workers", 1, *server.model_flags)
    assert "double free" in server.requests[0].text
    covered = run("status", "--json")["coverage"]
    assert (covered["unsifted"], covered["leases"]) == (0, [])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("--agent", "claude", "--model", "local"), "either a model or an agent"),
        (("--agent", "nobody"), "--agent cannot be 'nobody'"),
        (("--agent", "claude", "--fleet"), "this machine only"),
    ],
)
def test_an_investigator_that_cannot_work_is_refused_before_the_scan(run, world, words, message):
    run(*run.start, "--practice", world.key_file)
    with pytest.raises(UsageError, match=message):
        run("scan", *words)
    assert run("status", "--json")["coverage"]["sifted"] == 0


def test_members_are_added_and_removed(run):
    tokens = {run("member", "add", name, "--json")["token"] for name in ("one", "two")}
    run("member", "remove", "one")
    assert len(tokens) == 2 and run("member", "list", "--json") == ["two"]
