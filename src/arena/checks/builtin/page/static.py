"""Serves pages that are plain files. Runs in the sandbox."""

import mimetypes
import threading
from collections.abc import Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote, urlsplit

from arena.formats.encoding import is_utf8

# The query that asks for a file in its frame. Without it, an SVG file is served as it is.
FRAMED = "arena-frame"


class Site(ThreadingHTTPServer):
    def __init__(self, root: Path, articles: Mapping[str, str], aliases: Mapping[str, str]) -> None:
        """Serve `root`, with the HTML in `articles` as frames, and `aliases` for other files."""
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.page = ""
        self._root = root.resolve()
        self._articles = articles
        self._aliases = aliases
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def find(self, path: str, query: str) -> tuple[bytes, str] | None:
        if query == FRAMED and path in self._articles:
            return self._articles[path].encode(errors="replace"), "text/html"
        # Any folder above the page may be the root that its `/style.css` counts from.
        for folder in reversed(PurePosixPath(self.page).parents):
            file = self._root / folder / self._aliases.get(path, path)
            file = file / "index.html" if file.is_dir() else file
            if file.is_file() and file.resolve().is_relative_to(self._root):
                kind = mimetypes.guess_type(file.name)[0] or "application/octet-stream"
                return file.read_bytes(), kind
        return None

    def handle_error(self, request: Any, client_address: Any) -> None:
        """Ignore a request that broke off, since the browser reports it."""


class _Handler(BaseHTTPRequestHandler):
    server: Site

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        found = self.server.find(unquote(url.path).lstrip("/"), url.query)
        if found is None:
            self.send_error(404)
            return
        data, kind = found
        is_plain = kind.startswith("text/") and is_utf8(data)
        self.send_response(200)
        self.send_header("Content-Type", f"{kind}; charset=utf-8" if is_plain else kind)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass
