"""A loopback model server that follows a script, in OpenAI's dialect and in Anthropic's.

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

`text_of(body)` joins all the text of a request. `server.requests` holds each request's `path`,
`headers` (names in lower case), `body` and `text`; `server.peak` is the most served at once.
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    text: str = ""
    calls: tuple = ()
    reasoning: str | None = None
    cut_off: bool = False
    # Input and output tokens. True counts them from the text, and None leaves them out.
    usage: tuple | bool | None = True
    delay: float = 0.0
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
            value = [value.get(key) for key in ("content", "text")]
        if isinstance(value, list):
            return [string for item in value for string in strings(item)]
        return [value] if isinstance(value, str) else []

    return "\n".join(strings([body.get("system"), body.get("messages")]))


@dataclass
class Received:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return text_of(self.body)


class Scripted:
    def __init__(self, script):
        self.script = script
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
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        headers = {name.lower(): value for name, value in self.headers.items()}
        answer, number = owner._answer(Received(self.path, headers, body))
        dialect = _anthropic if self.path.endswith("/messages") else _openai
        data = answer.raw
        if data is None:
            data = json.dumps(dialect(answer, body, number)).encode()
        length = {} if answer.endless else {"Content-Length": str(len(data))}
        with contextlib.suppress(OSError):  # The client may have given up.
            self.send_response(answer.status)
            for header in {"Content-Type": "application/json", **length, **answer.headers}.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(data)
            while answer.endless and not owner._closed.wait(0.05):
                self.wfile.write(b"\n")

    def log_message(self, *_):
        pass


def _usage(answer, body, *names):
    counts = answer.usage
    if counts is True:
        sent = json.dumps([body.get(key) for key in ("system", "messages", "tools")])
        counts = (len(sent) // 4, len(answer.text + str(answer.calls)) // 4 + 1)
    return {"usage": dict(zip(names, counts, strict=True))} if counts else {}


def _openai(answer, body, number):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.reasoning is not None:
        message["reasoning_content"] = answer.reasoning
    for index, (name, given) in enumerate(answer.calls):
        arguments = given if isinstance(given, str) else json.dumps(given)
        function = {"name": name, "arguments": arguments}
        entry = {"id": f"call_{number}_{index}", "type": "function", "function": function}
        message.setdefault("tool_calls", []).append(entry)
    finish = "length" if answer.cut_off else "tool_calls" if answer.calls else "stop"
    return {
        "id": f"chat_{number}",
        "object": "chat.completion",
        "created": 0,
        "model": body.get("model"),
        "choices": [{"index": 0, "message": message, "finish_reason": finish}],
        **_usage(answer, body, "prompt_tokens", "completion_tokens"),
    }


def _anthropic(answer, body, number):
    blocks = [{"type": "text", "text": answer.text}] if answer.text else []
    if answer.reasoning is not None:
        blocks.insert(0, {"type": "thinking", "thinking": answer.reasoning, "signature": "signed"})
    for index, (name, given) in enumerate(answer.calls):
        blocks.append(
            {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": given}
        )
    stop = "max_tokens" if answer.cut_off else "tool_use" if answer.calls else "end_turn"
    return {
        "id": f"msg_{number}",
        "type": "message",
        "role": "assistant",
        "model": body.get("model"),
        "content": blocks,
        "stop_reason": stop,
        **_usage(answer, body, "input_tokens", "output_tokens"),
    }
