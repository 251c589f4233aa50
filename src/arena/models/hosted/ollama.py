"""Asks Ollama for a model's window, which it chooses from the machine's video memory."""

import os
import re
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from arena.models.hosted.endpoint import Endpoint
from arena.system.http import open_client

if TYPE_CHECKING:
    import httpx2

_SMALLEST_DEFAULT = 4096


class _Loaded(msgspec.Struct):
    name: str
    context_length: int = 0


class _Running(msgspec.Struct):
    models: list[_Loaded]


def window(endpoint: Endpoint, seconds: float) -> int:
    given = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    assumed = int(given) if re.fullmatch(r"[1-9][0-9]{2,8}", given) else _SMALLEST_DEFAULT
    return _reported(endpoint, seconds) or assumed


@cache
def _reported(endpoint: Endpoint, seconds: float) -> int:
    import httpx2

    root = endpoint.url.removesuffix("/v1")
    try:
        with open_client(root, seconds, connect=5, headers=endpoint.credentials) as client:
            if tokens := _of_loaded(client, root, endpoint.model):
                return tokens
            # Only a loaded model has a window. A request with no prompt loads it.
            client.post(f"{root}/api/generate", json={"model": endpoint.model})
            return _of_loaded(client, root, endpoint.model)
    except (httpx2.HTTPError, httpx2.InvalidURL, msgspec.DecodeError):
        # The first call meets the same trouble, if it is one, and reports it.
        return 0


def _of_loaded(client: "httpx2.Client", root: str, model: str) -> int:
    running = msgspec.json.decode(client.get(f"{root}/api/ps", timeout=5).content, type=_Running)
    names = (model.lower(), f"{model.lower()}:latest")
    return next((m.context_length for m in running.models if m.name.lower() in names), 0)
