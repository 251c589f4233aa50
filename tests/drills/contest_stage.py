"""The servers and processes of the contest drill, all on loopback."""

import contextlib
import json
import os
import shlex
import socket
import socketserver
import subprocess
import sys
import threading
import time

from arena.contest.platform import Submission
from arena.core.codec import dump, load

PATIENCE = 900
_RELAY = """import os, socket, sys
with socket.create_connection(("127.0.0.1", int(sys.argv[1]))) as link:
    link.sendall(os.environ["DRILL_MEMBER"].encode() + b" " + sys.stdin.buffer.read())
    sys.stdout.buffer.write(link.makefile("rb").read())
"""


def until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what}")
        time.sleep(0.05)
    return found


class TeamServer:
    """`arena serve` as a process, which comes back on the same port after kill -9."""

    def __init__(self, folder, env):
        self._folder, self._env, self._process = folder, env, None
        # Bound and not listening: it keeps the port through an outage, and refuses connections.
        self._keeper = socket.socket()
        self._keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._keeper.bind(("127.0.0.1", 0))
        self._port = self._keeper.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"

    @property
    def running(self):
        return self._process is not None

    def start(self):
        command = [sys.executable, "-P", "-m", "arena", "serve", "--port", str(self._port)]
        with (self._folder / "server.log").open("ab") as log:
            self._process = subprocess.Popen(
                command, cwd=self._folder, env=self._env, stdout=log, stderr=log
            )
        until(self._answers, "the team server")

    def kill(self):
        if process := self._process:
            process.kill()
            process.wait()
            self._process = None

    def close(self):
        self.kill()
        self._keeper.close()

    def _answers(self):
        assert self._process.poll() is None, (self._folder / "server.log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0


@contextlib.contextmanager
def served(platform, folder, on_submit):
    """Yields a command that reaches `platform`. `on_submit` runs before each reply leaves."""
    turn = threading.Lock()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            member, _, text = self.rfile.readline().decode().partition(" ")
            request = json.loads(text)
            with turn:
                if request["action"] == "snapshot":
                    reply = platform.snapshot()
                else:
                    sent = load(request, Submission)
                    reply = platform.submit(sent)
                    on_submit(member, sent, reply)
            with contextlib.suppress(OSError):
                self.wfile.write(json.dumps(dump(reply)).encode())

    relay = folder / "relay.py"
    relay.write_text(_RELAY)
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            port = str(server.server_address[1])
            yield shlex.join([sys.executable, "-I", "-S", str(relay), port])
        finally:
            server.shutdown()


def clean_environment():
    names = ("PATH", "HOME", "LANG", "TMPDIR", "PYTHONPYCACHEPREFIX")
    return {name: os.environ[name] for name in names if name in os.environ}
