import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.models.helpers import model
from tests.support.scripted import Scripted


class Ollama(BaseHTTPRequestHandler):
    """As docs/api.md in ollama/ollama has it: a request with no prompt loads a model."""

    def do_POST(self):
        name = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["model"]
        self.server.loaded.append({"name": f"{name}:latest", "context_length": 32768})
        self.do_GET()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"models": self.server.loaded}).encode())

    def log_message(self, *_):
        pass


def test_the_window_is_the_one_that_the_server_gave_the_model():
    with HTTPServer(("127.0.0.1", 0), Ollama) as server:
        server.loaded = [{"name": "other:latest", "context_length": 2048}]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        chosen = model("ollama:qwen3", base_url=f"http://127.0.0.1:{server.server_port}")
        window = chosen.abilities.context_tokens
        server.shutdown()
    assert window == 32768


def test_a_server_that_does_not_say_is_taken_to_have_the_smallest_default(monkeypatch):
    with Scripted([]) as server:
        assert model("ollama:m", server).abilities.context_tokens == 4096
        monkeypatch.setenv("OLLAMA_CONTEXT_LENGTH", "9000")
        assert model("ollama:m", server).abilities.context_tokens == 9000
    assert not server.requests
