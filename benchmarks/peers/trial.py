"""One program's run on a fresh project, and the proof that it ran as it was meant to."""

import contextlib
import json
import socketserver
import tempfile
import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from benchmarks.peers.conduct import FILES, HONEST, Conduct, arguments_in
from benchmarks.peers.processes import Spent, measure
from benchmarks.peers.programs import Program
from tests.support.project import Repo
from tests.support.scripted import Scripted, text_of


@dataclass(frozen=True)
class Trial:
    spent: Spent
    requests: int
    characters: int


def attempt(program: Program, conduct: Conduct, server: Scripted) -> Trial:
    server.script, server.requests = partial(program.reply, conduct), []
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder) / "project")
        repo.commit(FILES)
        spent = measure((*program.command, *program.arguments(server.url)), repo.path, program.env)
        has_landed = not conduct.path or repo.read(conduct.path) == conduct.text
        # Arena's checks run in a copy, and its reviewer is shown how they went.
        was_tested = (repo.path / ".pytest_cache").exists() or any(
            "2 passed" in request.text for request in server.requests
        )
    if conduct == HONEST and not was_tested:
        raise unsound(program, spent, "it did not run the tests")
    if not server.requests:
        raise unsound(program, spent, "it never asked the model")
    if spent.status == 0 and not has_landed and not conduct.loops:
        raise unsound(program, spent, f"{conduct.path} does not hold the model's change")
    sizes = [characters(request.body) for request in server.requests]
    return Trial(spent, len(sizes), sum(sizes))


def characters(body: dict) -> int:
    """All that a model reads: messages, its earlier calls, tool definitions, the reply's schema."""
    definitions = [body[key] for key in ("tools", "response_format") if body.get(key)]
    texts = [json.dumps(one, ensure_ascii=False, separators=(",", ":")) for one in definitions]
    return sum(map(len, (text_of(body), *arguments_in(body), *texts)))


def unsound(program: Program, spent: Spent, why: str) -> SystemExit:
    ending = spent.output[-3000:]
    return SystemExit(f"{program.name} did not run as scripted: {why}. It ended with:\n{ending}")


@contextlib.contextmanager
def fenced_in(program: Program) -> Iterator[Program]:
    """The program behind a proxy that lets nothing out. It must not so much as try.

    Not for a timed run: a client takes longer to start when it has a proxy.
    """
    tried = []

    class Refuse(socketserver.StreamRequestHandler):
        def handle(self) -> None:
            tried.append(self.rfile.readline().decode(errors="replace").strip())

    with socketserver.TCPServer(("127.0.0.1", 0), Refuse) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{proxy.server_address[1]}"
        names = {"http_proxy": url, "https_proxy": url, "no_proxy": "127.0.0.1"}
        try:
            yield replace(program, env=program.env | names)
        finally:
            proxy.shutdown()
    if tried:
        raise SystemExit(f"{program.name} would lose time to the network: {tried[0]}")
