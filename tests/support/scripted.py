"""A loopback model server that follows a script, in each API that Arena speaks.

    with Scripted([call("read", path="a.py"), error(429), "Done."]) as server:
        repo.arena("run", TASK, *server.flags)  # --model openai:scripted --base-url URL
    assert "a.py" in server.requests[-1].text

A script is a list, whose last answer repeats, or a function from the request's body to an answer.
An answer is a string, a dict (sent as JSON text), or one of these:

    text("hi", cut_off=True, reasoning="hm", usage=(2050, 7), delay=0.5)   # any field of Answer
    call("edit", path="a.py")                one tool call
    calls(("a", {"x": 1}), ("b", "{bad"))    several, or arguments as raw text; fields as above
    error(429, "slow down", retry_after=0)
    raw(b"<html>", status=200)               these very bytes
    keep_alive()                             half a reply, then blank lines for ever

A reply is streamed if the request asks for that, unless the server is made with `streams=False`.
`text_of(body)` joins all the text of a request. `server.requests` holds each request's `path`,
`headers` (names in lower case), `body` and `text`; `server.peak` is the most served at once.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import dialects

_PROMPT = ("system", "instructions", "systemInstruction", "messages", "input", "contents")


@dataclass
class Answer:
    text: str = ""
    calls: tuple = ()
    reasoning: str | None = None
    signature: str | None = None
    cut_off: bool = False
    # The API's own word for why the reply ended.
    finish: str | None = None
    # Further fields of a chat completion's message.
    fields: dict = field(default_factory=dict)
    # Input and output tokens, or the API's own object. True counts them, and None leaves them out.
    usage: tuple | dict | bool | None = True
    delay: float = 0.0
    # Seconds before each event of a stream, and how many events are sent.
    pace: float = 0.0
    breaks_after: int | None = None
    status: int = 200
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None
    endless: bool = False


def text(words, **fields):
    return Answer(words if isinstance(words, str) else json.dumps(words), **fields)


def call(name, /, **arguments):
    return calls((name, arguments))


def calls(*pairs, **fields):
    return Answer(calls=pairs, **fields)


def error(status, message="scripted failure", retry_after=None, **fields):
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    body = {"type": "error", "error": {"type": "scripted", "message": message}}
    return raw(json.dumps(body).encode(), status=status, headers=headers, **fields)


def raw(data, **fields):
    return Answer(raw=data, **fields)


def keep_alive():
    return Answer(raw=b'{"choices": [', endless=True)


def text_of(body):
    def strings(value):
        if isinstance(value, dict):
            value = [value.get(key) for key in ("content", "text", "parts", "output")]
        if isinstance(value, list):
            return [string for item in value for string in strings(item)]
        return [value] if isinstance(value, str) else []

    return "\n".join(strings([body.get(key) for key in _PROMPT]))


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return text_of(self.body)


class Scripted:
    def __init__(self, script, streams=True):
        self.script = script
        self.streams = streams
        self.requests = []
        self.peak = 0
        self._active = 0
        self._lock = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self):
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.owner = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"
        self.model_flags = ("--model", "openai:scripted", "--base-url", self.url)
        # A tester works beside the solver, and would take answers from a list out of turn.
        self.flags = (*self.model_flags, "--no-tester")
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, received):
        with self._lock:
            number = len(self.requests)
            self.requests.append(received)
            self._active += 1
            self.peak = max(self.peak, self._active)
        try:
            if callable(self.script):
                answer = self.script(received.body)
            else:
                answer = self.script[min(number, len(self.script) - 1)]
            answer = answer if isinstance(answer, Answer) else text(answer)
            self._closed.wait(answer.delay)
            return answer, number
        finally:
            with self._lock:
                self._active -= 1


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        owner = self.server.owner
        size = int(self.headers["Content-Length"])
        if len(sent := self.rfile.read(size)) < size:  # The client was killed.
            return
        body = json.loads(sent)
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer, number = owner._answer(Received(self.path, headers, body))
        kind, pieces = self._rendered(answer, body, number)
        pieces = pieces[: answer.breaks_after]
        with contextlib.suppress(OSError):  # The client may have given up.
            self.send_response(answer.status)
            for header in {"Content-Type": kind, **answer.headers}.items():
                self.send_header(*header)
            self.end_headers()
            for piece in pieces:
                owner._closed.wait(answer.pace)
                self.wfile.write(piece if isinstance(piece, bytes) else piece.encode())
            while answer.endless and not owner._closed.wait(0.05):
                self.wfile.write(b"\n" if answer.raw or "alt=sse" in self.path else b": alive\n\n")

    def _rendered(self, answer, body, number):
        if answer.raw is not None:
            return "application/json", [answer.raw]
        dialect = dialects.of(self.path)
        whole = dialect.whole(answer, body, number)
        if self.server.owner.streams and (body.get("stream") or "alt=sse" in self.path):
            return "text/event-stream", dialect.stream(whole)
        return "application/json", [json.dumps(whole)]

    def log_message(self, *_):
        pass
