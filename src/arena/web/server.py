"""Listens on loopback until interrupted."""

import errno
import os
import socket

import uvicorn

from arena.core.errors import UsageError
from arena.engine.storage.run_store import RunStore
from arena.web.app import create

HOST = "127.0.0.1"
USUAL_PORT = 8420


def listen(port: int | None) -> socket.socket:
    """Open the socket. With no port, take the usual one or, if that is in use, any."""
    try:
        return socket.create_server((HOST, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        raise UsageError(
            f"Port {port or USUAL_PORT} cannot be used: {os.strerror(error.errno or 0).lower()}",
            "Choose another with --port, or a free one with --port 0",
        ) from None


def serve(run_store: RunStore, listener: socket.socket, token: str) -> None:
    config = uvicorn.Config(
        create(run_store, token, lambda: server.should_exit),
        # An access log would hold the token.
        access_log=False,
        log_level="error",
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    server: uvicorn.Server = uvicorn.Server(config)
    server.run([listener])
