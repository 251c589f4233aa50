"""A loopback server that streams scripted replies in the dialects of the three agent programs.

A script is a function from a `Request` to a string, a `Tool` or a `Refusal`.
"""

import contextlib
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, OUTPUT_TOKENS = 1000, 50
_TOOL_RESULTS = ('"tool_result"', '_call_output"', '"functionResponse"')


@dataclass
class Tool:
    name: str
    arguments: dict


@dataclass
class Refusal:
    status: int
    message: str


@dataclass
class Request:
    path: str
    body: dict

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tool_results(self):
        turns = json.dumps([self.body.get(key) for key in ("messages", "input", "contents")])
        return sum(turns.count(mark) for mark in _TOOL_RESULTS)


class Provider(ThreadingHTTPServer):
    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.requests = script, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        dialect = next((d for end, d in _DIALECTS.items() if path.endswith(end)), None)
        if dialect is None:
            return self.send_error(404)
        self.server.requests.append(request := Request(path, body))
        answer = self.server.script(request)
        if isinstance(answer, Refusal):
            error = {"type": "scripted", "code": answer.status, "message": answer.message}
            return self._send(answer.status, "application/json", json.dumps({"error": error}))
        events = dialect(answer, body, len(self.server.requests))
        return self._send(200, "text/event-stream", "".join(map(_framed, events)))

    def _send(self, status, kind, text):
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(text.encode())))
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _framed(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"


def _messages(answer, body, number):
    if isinstance(answer, Tool):
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": answer.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(answer.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": answer}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "content": []}
    message |= {"model": body["model"], "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 1}}
    stop = {"stop_reason": "tool_use" if isinstance(answer, Tool) else "end_turn"}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": {"output_tokens": OUTPUT_TOKENS}},
        {"type": "message_stop"},
    ]


def _responses(answer, body, number):
    if isinstance(answer, Tool):
        item = {"type": "function_call", "call_id": f"call_{number}", "name": answer.name}
        item["arguments"] = json.dumps(answer.arguments)
    else:
        content = [{"type": "output_text", "text": answer}]
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    usage["total_tokens"] = INPUT_TOKENS + OUTPUT_TOKENS
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "usage": usage}},
    ]


def _contents(answer, body, number):
    part = {"text": answer}
    if isinstance(answer, Tool):
        part = {"functionCall": {"name": answer.name, "args": answer.arguments}}
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    usage["totalTokenCount"] = INPUT_TOKENS + OUTPUT_TOKENS
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return [{"candidates": [candidate], "usageMetadata": usage}]


_DIALECTS = {
    "/messages": _messages,
    "/responses": _responses,
    ":streamGenerateContent": _contents,
}
