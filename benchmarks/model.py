"""The model under test, opened the way that Arena opens it."""

import argparse
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from arena.core.chat import Message, Model, Reply, Request
from arena.core.errors import ArenaError
from arena.models import retry
from arena.models.registry import open_model
from arena.settings import Home, Settings
from tests.conftest import clear_providers


@dataclass(frozen=True)
class Bench:
    model: Model
    # What `arena.run` needs to open the same model.
    settings: dict[str, str]

    def seated(self, spec: str) -> "Bench":
        """Give another model of the same server."""
        return _open(self.settings | {"model": spec})

    def ask(
        self, messages: tuple[Message, ...], prefill: str = "", seed: int = 0, most: int = 512
    ) -> Reply:
        """Seed 0 gives the likeliest reply. `most` stops a small model; a large one may think."""
        limit = most if self.model.abilities.small else 16_000
        request = Request(messages, max_tokens=limit, temperature=0.8 * bool(seed), seed=seed)
        if prefill and self.model.abilities.prefills:
            request = replace(request, prefill=prefill, stop=("\n```",))
        return retry.complete(
            self.model, request, before=lambda: None, on_retry=print, cancel=threading.Event()
        )


def _open(settings: dict[str, str]) -> Bench:
    # A late reply to aider's longest prompts would be begun again, and charged to aider.
    patient = Settings(**settings, request_timeout=3600)
    return Bench(open_model(settings["model"], patient, Home.find(), print), settings)


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--model", default="local", help="any spec that `arena run` takes")
    parser.add_argument("--base-url", help="the model's server")
    parser.add_argument("--key-from", metavar="NAME", help="the one provider variable to keep")
    parser.add_argument("--results", type=Path, help="by default in benchmarks/results/")


@contextmanager
def opened(given: argparse.Namespace) -> Iterator[Bench]:
    """An empty home keeps the user's settings, roles and lessons out of the measure."""
    if not shutil.which("bwrap"):
        sys.exit("A model's code is run in bubblewrap, which is missing. Run `make programs`.")
    kept = {name: value for name, value in os.environ.items() if name == given.key_from}
    models = Home.find().models
    clear_providers()
    settings = {"model": given.model, **({"base_url": given.base_url} if given.base_url else {})}
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(kept, ARENA_HOME=home, ARENA_MODELS=str(models))
        try:
            yield _open(settings)
        except ArenaError as error:
            print(error, file=sys.stderr)
            sys.exit(error.exit_status)
