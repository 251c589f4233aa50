import threading

from arena.core.chat import Message, Request
from arena.models import retry
from arena.models.registry import open_model
from arena.settings import Home, Settings

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


def model(spec, server=None, notify=lambda _: None, seat="solver", **settings):
    url = {"base_url": server.url} if server else {}
    return open_model(spec, Settings(**url, **settings), Home.find(), notify, seat)


def ask(words="Hello", max_tokens=50, **fields):
    return Request((Message("user", words),), max_tokens, **fields)


def patiently(chosen, request=None, **hooks):
    quiet = {"before": lambda: None, "on_retry": lambda *_: None, "cancel": threading.Event()}
    return retry.complete(chosen, request or ask(), **{**quiet, **hooks})
