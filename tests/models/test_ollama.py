import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.models.helpers import model
from tests.support.scripted import Scripted


class Ollama(BaseHTTPRequestHandler):
    """As docs/api.md in ollama/ollama has it: a request with no prompt loads a model."""

    def do_POST(self):
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        about = {"context_length": 32768, "details": {"parameter_size": self.server.size}}
        self.server.loaded.append({"name": f"{name}:latest", **about})
        self.do_GET()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"models": self.server.loaded}).encode())

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("size", "window", "is_small"),
    [("8.2B", None, False), ("3.2B", None, True), ("494.03M", 9000, True)],
)
def test_the_window_and_the_size_are_the_ones_that_the_server_gives(size, window, is_small):
    with HTTPServer(("127.0.0.1", 0), Ollama) as server:
        server.loaded = [{"name": "other:latest", "context_length": 2048}]
        server.size = size
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        able = model("ollama:qwen3", base_url=url, context_tokens=window).abilities
        server.shutdown()
    assert (able.context_tokens, able.small) == (window or 32768, is_small)


def test_a_server_that_does_not_say_is_taken_to_have_the_smallest_default(monkeypatch):
    with Scripted([]) as server:
        assert model("ollama:m", server).abilities.context_tokens == 4096
        monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "9000")
        assert model("ollama:m", server).abilities.context_tokens == 9000
    assert not server.requests
