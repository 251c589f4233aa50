"""A loopback model hub, and a tiny llama to put on it."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import numpy as np


def tiny_llama(**changes):
    """The files of a one-layer model, and its weights."""
    config = {
        "model_type": "llama",
        "num_hidden_layers": 1,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "hidden_size": 32,
        "intermediate_size": 32,
        "max_position_embeddings": 64,
        "rms_norm_eps": 1e-5,
        "vocab_size": 4,
        "eos_token_id": 3,
    }
    tokenizer = {
        "pre_tokenizer": {"type": "ByteLevel"},
        "model": {"vocab": {"a": 0, "b": 1, "ab": 2}, "merges": [["a", "b"]]},
        "added_tokens": [{"id": 3, "content": "<|end|>", "special": True}],
    }
    shapes = {
        "model.embed_tokens.weight": (4, 32),
        "model.norm.weight": (32,),
        "model.layers.0.self_attn.k_proj.weight": (16, 32),
    }
    random = np.random.default_rng(0)
    weights = {name: random.normal(size=shape).astype("<f2") for name, shape in shapes.items()}
    header, data = {}, b""
    for name, values in weights.items():
        offsets = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": "F16", "shape": values.shape, "data_offsets": offsets}
        data += values.tobytes()
    head = json.dumps(header).encode()
    files = {
        "config.json": json.dumps(config | changes).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b'{"chat_template": "{{ messages }}"}',
        "model.safetensors": len(head).to_bytes(8, "little") + head + data,
    }
    return files, weights


@contextmanager
def serve(repositories):
    """While `flowing` is clear, a GGUF download stops halfway and sets `stalled`."""
    hub = SimpleNamespace(repositories=repositories, downloads=[], claimed_size=None)
    hub.headers = {}
    hub.flowing, hub.stalled = threading.Event(), threading.Event()
    hub.flowing.set()
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub, hub.url = hub, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.flowing.set()
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server.hub, self.path.partition("?")[0]
        name, _, file = path.removeprefix("/api/models").strip("/").partition("/resolve/main/")
        if name not in hub.repositories:
            return self.send_error(403)
        files = hub.repositories[name]
        listing = [{"rfilename": n, "size": hub.claimed_size or len(d)} for n, d in files.items()]
        data = files[file] if file else json.dumps({"id": name, "siblings": listing}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.send_header("ETag", hashlib.sha256(data).hexdigest())
        self.send_header("X-Repo-Commit", "0" * 40)
        for header in hub.headers.items():
            self.send_header(*header)
        self.end_headers()
        if self.command == "GET":
            hub.downloads += [file] if file else []
            with suppress(OSError):
                self.wfile.write(data[:5])
                if file.endswith(".gguf") and not hub.flowing.is_set():
                    hub.stalled.set()
                    hub.flowing.wait()
                self.wfile.write(data[5:])
        return None

    do_HEAD = do_GET

    def log_message(self, *_):
        pass
