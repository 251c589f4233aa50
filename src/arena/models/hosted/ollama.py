"""Asks Ollama for a model's size, and for its window, which depends on the video memory."""

import os
import re
from functools import cache
from typing import TYPE_CHECKING

import msgspec

from arena.models import abilities
from arena.models.hosted.endpoint import Endpoint
from arena.system.http import open_client

if TYPE_CHECKING:
    import httpx2

_SMALLEST_DEFAULT = 4096


class _Details(msgspec.Struct, frozen=True):
    parameter_size: str = ""


class _Loaded(msgspec.Struct):
    name: str
    context_length: int = 0
    details: _Details = _Details()


class _Running(msgspec.Struct):
    models: list[_Loaded]


def window(endpoint: Endpoint, seconds: float) -> int:
    given = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
    assumed = int(given) if re.fullmatch(r"[1-9][0-9]{2,8}", given) else _SMALLEST_DEFAULT
    return _reported(endpoint, seconds).context_length or assumed


def billions(endpoint: Endpoint, seconds: float) -> float | None:
    """Ask for the size, which a name such as `llama3.2` does not give."""
    return abilities.billions(f":{_reported(endpoint, seconds).details.parameter_size}")


@cache
def _reported(endpoint: Endpoint, seconds: float) -> _Loaded:
    import httpx2

    root = endpoint.url.removesuffix("/v1")
    try:
        with open_client(root, seconds, connect=5, headers=endpoint.credentials) as client:
            if loaded := _of_loaded(client, root, endpoint.model):
                return loaded
            # Only a loaded model has a window. A request with no prompt loads it.
            client.post(f"{root}/api/generate", json={"model": endpoint.model})
            return _of_loaded(client, root, endpoint.model) or _Loaded(endpoint.model)
    except (httpx2.HTTPError, httpx2.InvalidURL, msgspec.DecodeError):
        # The first call meets the same trouble, if it is one, and reports it.
        return _Loaded(endpoint.model)


def _of_loaded(client: "httpx2.Client", root: str, model: str) -> _Loaded | None:
    running = msgspec.json.decode(client.get(f"{root}/api/ps", timeout=5).content, type=_Running)
    names = (model.lower(), f"{model.lower()}:latest")
    return next((m for m in running.models if m.name.lower() in names), None)
