import contextlib
import itertools
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from arena.checks.builtin import parse
from arena.checks.context import CheckContext
from arena.core.task import Task
from arena.workspace.snapshot import snapshot
from tests.support.bench import open_workspace


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def check(repo, folder):
    """Run a built-in check on the project's files, after `change` if one is given."""
    stems = itertools.count()

    def run(
        command, change=None, *, task="", materials=(), timeout=120, at="", before=None, **settings
    ):
        workspace, base = open_workspace(repo.path / at, **settings)
        repo.write(change or {})
        context = CheckContext(
            workspace=workspace,
            task=Task.of(task, materials),
            base=base,
            tree=snapshot(workspace.store),
            baseline=before,
            timeout=timeout,
            folder=folder,
            stem=f"check{next(stems)}",
        )
        result = parse(command).run(context)
        assert (result.command, result.tree) == (command, context.tree)
        assert result.passed == (not result.findings)
        return result

    return run


class _Pages(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(OSError):
            for chunk in [body] if isinstance(body, bytes) else body:
                self.wfile.write(chunk)
                time.sleep(0 if len(chunk) > 1 else 0.05)

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    """A server on loopback. `pages` maps a path to its status, headers and body."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        server.pages, server.asked = {}, []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
