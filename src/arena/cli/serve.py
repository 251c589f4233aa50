"""`arena serve`."""

import contextlib
import secrets
from importlib.util import find_spec

import click

from arena.cli.output import say, tell
from arena.core.errors import missing_extra
from arena.engine.storage.run_store import RunStore


@click.command("serve")
@click.option("--port", type=click.IntRange(0, 65535), metavar="N", help="0 picks a free one.")
def serve_command(port: int | None) -> None:
    """Open this project's live board on loopback, and print its link.

    The link holds a token, which is new at each start. Scripts send it as a Bearer header.
    """
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise missing_extra("The board", "web")
    from arena.web import server

    token = secrets.token_urlsafe(32)
    with (
        server.listen(port) as listener,
        RunStore.open(create=True) as run_store,
        contextlib.suppress(KeyboardInterrupt),
    ):
        say(f"http://{server.HOST}:{listener.getsockname()[1]}/?token={token}")
        tell("Open that link to see the board. Ctrl-C stops it.")
        server.serve(run_store, listener, token)
