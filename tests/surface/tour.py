"""Gathers the JSON of the commands, routes and tools, by using them on the first fixture."""

import asyncio
import contextlib
import json
import tempfile
import typing
from collections import defaultdict
from functools import cache
from pathlib import Path

from click.testing import CliRunner
from mcp import Client

import arena
from arena import doctor
from arena.cli.main import arena as command
from arena.contest import candidate, play
from arena.contest.records import Found, Traced
from arena.contest.scanning import leases
from arena.contest.session import Session
from arena.contest.submission import refusals
from arena.contest.team import progress
from arena.core.evidence import Artifact
from arena.engine.storage import receipts
from arena.mcp.server import Server
from arena.mcp.terms import Terms
from arena.trace.records import Location
from tests.support.cast import NO_FINDINGS
from tests.support.project import Repo
from tests.surface import fixtures, scene, shapes
from tests.surface.calling import ask, inside, say
from tests.surface.scene import CHECK, MENDS, TASK
from tests.web import stage


class Tour:
    def __init__(self, folder):
        self.folder, self.repo = folder, Repo(folder / "project", git=False)
        self.runs = fixtures.unpack("1", folder)["runs"]
        self.values = defaultdict(list)
        self.routes, self.tools, self.columns = {}, {}, {}

    def note(self, shape, value):
        self.values[shape].append(value)
        return value

    def ask(self, shape, *words, status=0, apart=None):
        """`apart` names a field that this command adds to a shape which it shares."""
        value = ask(*words, status=status)
        if apart:
            self.note(f"{shape}, and beside it", {apart: value.pop(apart)})
        return self.note(shape, value)


@cache
def take():
    with tempfile.TemporaryDirectory() as name:
        tour = Tour(Path(name).resolve())
        with inside(tour.folder) as patch, stage.Board(tour.repo) as board:
            patch.setattr(tempfile, "tempdir", name)
            for visit in (_runs, _batches, _machine, _trace, _roles):
                visit(tour)
            _contest(tour, board, patch)
            _http(tour, board)
            asyncio.run(_mcp(tour))
            _feedback(tour)
            _landing(tour)
            _setting_up(tour, patch)
            board.run_store.journal.database.query("UPDATE events SET time = 0 WHERE seq = 2")
            tour.ask("an audit", "audit", tour.runs["mended"], status=1)
            _platform(tour, patch)
    return tour


def _runs(tour):
    tour.ask("a list of runs", "list")
    tour.ask("statistics", "stats")
    tour.columns["arena stats --csv"] = say("stats", "--csv")
    tour.ask("an audit", "audit")
    tour.ask("a route", "classify", TASK)
    for name in ("mended", "answered"):
        tour.ask("a result", "show", tour.runs[name])
    tour.ask("a preview", "run", TASK, "--check", CHECK, *MENDS, "--dry-run")
    tour.ask("a result", "resume", tour.runs["mended"])
    told = tour.folder / "told.json"
    reviewer = ("--reviewer-cmd", f"cat > {told}; {NO_FINDINGS}", "--file", "tasks.txt")
    run = tour.ask("a result", "run", TASK, "--check", CHECK, *MENDS[:2], *reviewer)["run"]
    tour.note("a dossier", json.loads(told.read_text()))
    tour.ask("a landing", "apply", run)
    receipt = tour.ask("a result", "verify", "--check", CHECK)["receipt"]
    tour.ask("a receipt's check", "receipt", "check", receipt)
    # Its verdict is among the stored records.
    signed = json.loads(Path(receipt).read_text())
    tour.note("a receipt", signed | {"verdict": {}})
    for files in ({}, {"double.sh": scene.WRONG}):
        tour.repo.write(files)
        call = json.dumps({"session_id": str(files), "cwd": str(tour.repo.path)})
        reply = json.loads(CliRunner().invoke(command, ["hook", "--check", CHECK], call).stdout)
        tour.note(f"the hook's {'block' if files else 'note'}", reply)
    tour.repo.write({"double.sh": scene.FAULTY})
    mend = "sed -i 's|total // per_page|-(-total // per_page)|' paging.py"
    tour.ask("a result", "demo", "--solver-cmd", mend, "--reviewer-cmd", NO_FINDINGS)


def _batches(tour):
    tour.ask("a batch's results", *scene.BATCH, "--csv", table := tour.folder / "results.csv")
    tour.columns["arena batch --csv"] = table.read_text("utf-8-sig")
    (rows := tour.folder / "rows.csv").write_text(f"task,check,tier\nMend it,{CHECK},medium\n")
    tour.ask("a batch's rows", "batch", rows, *MENDS, "--dry-run")


def _machine(tour):
    tour.ask("a machine's health", "doctor", *MENDS)
    tour.ask("a public key", "receipt", "key")
    tour.ask("a hook's removal", "hook", "uninstall")
    tour.ask("a hook's installation", "hook", "install", "--check", CHECK)


def _trace(tour):
    studied = Repo(tour.folder / "studied.git", git=False)
    tour.fixes = studied.git("log", "--format=%H", "--grep", "fix").split()
    words = ("--repo", studied.path, "--baseline", "base")
    tour.ask("a trace", "trace", tour.fixes[-1], *words, "--affects", "base", apart="affects")


def _roles(tour):
    tour.ask("a list of roles", "roles", "list")
    tour.ask("a role", "roles", "show", "notes-reviewer")
    tour.ask("roles that fit", "roles", "hire", "Profile shell scripts and make them quick")
    tour.ask("a removal", "roles", "remove", "library")
    tour.ask("an added library", "roles", "add", tour.folder / "library", "--words-only")


def _contest(tour, board, patch):
    def ask(shape, *words, **options):
        return tour.ask(shape, "contest", *words, **options)

    decoy, close, copy = (fix[:12] for fix in tour.fixes)
    patch.setenv("ARENA_TEAM_TOKEN", token := ask("a member", "member", "add", "ash")["token"])
    ask("names", "member", "list")
    ask("a contest's rules", "set", "--repo", tour.folder / "studied.git", "--team", board.url)
    ask("a team's progress", "team", "--claim", "net")
    ask("a contest's rules", "set", "--reserve", 10)
    ask("a contest", "sync")
    ask("a contest's rules", "set", "--reserve", 1)
    proposed = ask("a candidate", "propose", "main~3")["id"]
    with _failing_worker():
        ask("a contest", "status")
    ask("a candidate", "reopen", proposed, 1)
    ask("a contest", "scan", "--workers", 1)
    ask("a list of candidates", "candidates")
    ask("a candidate and the gate", "show", decoy)
    ask("a submission", "submit", close, "--level", 2, status=1)
    ask("a candidate", "assign", close, "net")
    ask("a candidate", "reject", decoy, 3, "refactoring-only")
    ask("a candidate", "approve", close, 3, "--why", "I read it.")
    ask("a submission", "submit", copy)
    ask("a ledger", "ledger")
    ask("a strategy", "strategy")
    ask("names", "export", tour.folder / "export")
    ask("a contest", "play", "--workers", 1, apart="ending")
    as_member = {"Authorization": f"Bearer {token}"}
    seen = board.stranger.get("/team/progress", headers=as_member).json()
    tour.note("a team's progress", seen)
    feed = board.stranger.post("/team/exchange", json={}, headers=as_member).json()
    tour.note("a team's feed", feed)
    ask("a removal", "member", "remove", "ash")


@contextlib.contextmanager
def _failing_worker():
    """It holds a lease for the length of the block, and then leaves its work for review."""
    session = Session.open()
    lease = leases.take(session.contest, None, "elm", leases.LeaseTerms())
    yield
    faults = (Found(problem="The model failed."),)
    traced = Traced(lease=lease.id, fix=lease.commits[0], faults=faults, proposals=1)
    session.contest.record(lambda _: traced)
    session.journal.close()


def _platform(tour, patch):
    """A second contest, on a script that loses its reply to an answer."""
    (folder := tour.folder / "second").mkdir()
    patch.chdir(folder)
    challenge = {"id": "net", "wrong": 0, "cap": 5, "tracks": [{"id": "a"}]}
    script = (
        f"tee -a requests | grep -q snapshot && echo '{json.dumps({'challenges': [challenge]})}'"
    )
    studied = ("--repo", tour.folder / "studied.git", "--baseline", "base")
    tour.ask("a contest", "contest", "init", *studied, "--command", script)
    found = tour.ask("a candidate", "contest", "propose", tour.fixes[-1])["id"]
    ask("contest", "approve", found, 1, "src/net.c:9", "--why", "I read it.")
    sent = tour.ask("a submission", "contest", "submit", found, status=3)["attempt"]
    tour.ask("an attempt", "contest", "resolve", sent["id"], "wrong")
    for request in map(json.loads, (folder / "requests").read_text().splitlines()):
        tour.note(f"a platform's {request['action']}", request)


def _http(tour, board):
    document, client = board.client.get("/api/openapi.json").json(), board.client
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            tour.routes[f"{method.upper()} {path}"] = set(_operation(operation, document))
    run = f"/api/runs/{tour.runs['tools']}"
    tour.note("a list of runs", client.get("/api/runs").json())
    tour.note("a result", client.get(run).json())
    taught = client.post(f"{run}/reject", json={"reason": "Quote each variable."}).json()
    tour.note("a rejection", taught)
    tour.note("an HTTP error", client.get("/api/runs/nothing").json())


def _operation(operation, document):
    given = operation.get("parameters", ())
    yield f"operation {operation['operationId']}"
    yield f"requires: {', '.join(one['name'] for one in given if one['required']) or 'nothing'}"
    yield from (f"takes {one['name']} in the {one['in']}" for one in given)
    yield from (f"answers {code}" for code in operation["responses"] if code.startswith("2"))
    body = operation.get("requestBody", {}).get("content", {}).get("application/json", {})
    if name := body.get("schema", {}).get("$ref", "").rpartition("/")[2]:
        schema = document["components"]["schemas"][name]
        yield from (f"its body {line}" for line in shapes.of_arguments(schema))


async def _mcp(tour):
    flags = {"checks": (CHECK,), "solver_cmd": MENDS[1], "reviewer_cmd": NO_FINDINGS}
    async with Client(Server(Terms.settle(tour.repo.path, None, flags, print))) as client:

        async def use(shape, tool, **arguments):
            reply = await client.call_tool(tool, arguments)
            assert not reply.is_error, reply.content
            value = reply.structured_content
            if "diff" in arguments:
                tour.note(f"{shape}, and beside it the diff", {"diff": value.pop("diff")})
            return tour.note(shape, value)

        for tool in (await client.list_tools()).tools:
            tour.tools[tool.name] = set(shapes.of_arguments(tool.input_schema))
        await use("a result", "verify")
        run = (await use("a result", "run", task=TASK))["run"]
        await use("a result", "show", run=run, diff=True)
        await use("a rejection", "reject", run=run, reason="Say what it prints.")
        await use("a trace", "trace", fix=tour.fixes[0], repo=str(tour.folder / "studied.git"))
        await use("a candidate", "propose_candidate", fix=tour.fixes[1])


def _feedback(tour):
    tour.ask("an acceptance", "accept", tour.runs["redone"])
    reason = ("Notes must name a date.", "--check", "grep -q 20 notes.txt")
    taught = tour.ask("a rejection", "reject", tour.runs["refused"], *reason)
    tour.ask("a list of lessons", "lessons")
    listed = tour.ask("a list of lessons", "lessons", "list")
    assert json.loads(say("lessons", "--json", "list")) == listed
    tour.ask("a lesson", "lessons", "retire", taught["lesson"])
    tour.ask("a result", "reject", tour.runs["tampered"], "It cheats.", "--redo", status=1)


def _landing(tour):
    seats = ("--solver-cmd", scene.ASKS, "--reviewer-cmd", NO_FINDINGS)
    run = tour.ask("a result", "run", TASK, "--check", CHECK, *seats, status=1)["run"]
    tour.ask("a result", "answer", run, "yes")
    tour.ask("a landing", "apply", run, "--branch", "one")
    tour.ask("many landings", "land", run, tour.runs["tampered"], "--branch", "many", status=1)
    tour.ask("a cleaning", "clean", "--keep", 1)


def _setting_up(tour, patch):
    fresh = Repo(tour.folder / "fresh")
    settings = f'checks = ["{CHECK}"]\nmodel = "openai:unused"\n'
    fresh.commit({**scene.FILES, "double.sh": scene.RIGHT, "arena.toml": settings})
    with patch.context() as there:
        there.chdir(fresh.path)
        tour.ask("a setting up", "init", "--yes")
        tour.ask("what was trusted", "trust", "--yes")


def outputs():
    tour = take()
    found = {name: shapes.of_values(values) for name, values in tour.values.items()}
    # Only a browser would give it one.
    found["a dossier"] |= set(shapes.of_type(Artifact, path=".evidence.pictures[]"))
    for giver, table in tour.columns.items():
        found[f"the columns of {giver}"] = set(table.splitlines()[0].split(","))
    return found | _read() | _words()


def _read():
    read = {
        "read from a platform: a snapshot": arena.Snapshot,
        "read from a platform: a response": arena.Response,
        "read from a reviewer: a finding": arena.Finding,
        "read from POST /team/exchange": progress.Ask,
    }
    return {name: set(shapes.of_type(record)) for name, record in read.items()}


def _words():
    """Those that the Python API and the stored records do not hold already."""
    words = {
        "a receipt's state": receipts.State,
        "a state in doctor": typing.get_type_hints(doctor.Item)["state"],
        "a location's kind": typing.get_type_hints(Location)["kind"],
        "a level's state": candidate.Stage,
        "a refusal's code": typing.get_type_hints(refusals.Refusal)["code"],
        "why play ended": typing.get_type_hints(play.Ending)["why"],
    }
    return {f"words for {name}": set(typing.get_args(hint)) for name, hint in words.items()}
