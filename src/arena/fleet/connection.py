"""Connects to Temporal: the address, TLS and the API key."""

import asyncio
import contextlib
import os
import re
import ssl
from collections.abc import Iterator
from datetime import timedelta
from functools import cache
from pathlib import Path

from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import Client
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.service import RPCError, RPCStatusCode, TLSConfig

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.settings import Settings

API_KEY = "ARENA_TEMPORAL_API_KEY"
TIMEOUT = timedelta(seconds=30)

_ADDRESS = r"(?:(https?|grpcs?)://)?([\w.-]+|\[[0-9a-fA-F:]+\])(?::(\d{1,5}))?/?"
_LOOPBACK = r"localhost|127(\.\d+){3}|\[::1\]"
_REMEDIES = {
    RPCStatusCode.NOT_FOUND: "Check `temporal_namespace`",
    RPCStatusCode.UNAUTHENTICATED: f"Check {API_KEY}",
    RPCStatusCode.PERMISSION_DENIED: f"Check {API_KEY} and `temporal_namespace`",
}


def endpoint(settings: Settings) -> tuple[str, bool]:
    """Return the host and port, and whether to use TLS: by default, for any remote server."""
    found = re.fullmatch(_ADDRESS, (settings.temporal_address or "").strip(), re.ASCII)
    if not found or not 0 < int(found[3] or 7233) < 65536:
        raise UsageError("`temporal_address` is malformed", "Write HOST:PORT")
    is_here, has_key = bool(re.fullmatch(_LOOPBACK, found[2])), bool(_key())
    is_secure = settings.temporal_tls
    if is_secure is None and found[1]:
        is_secure = found[1].endswith("s")
    if is_secure is None:
        is_secure = has_key or bool(settings.temporal_ca) or not is_here
    if has_key and not (is_secure or is_here):
        raise UsageError(f"{API_KEY} would travel in the clear", "Set `temporal_tls = true`")
    return f"{found[2]}:{found[3] or 7233}", is_secure


async def connect(settings: Settings, identity: str | None = None) -> Client:
    address, is_secure = endpoint(settings)
    tls = TLSConfig(server_root_ca_cert=_authority(settings)) if is_secure else False
    with explained(settings):
        connecting = Client.connect(
            address,
            namespace=settings.temporal_namespace,
            api_key=_key() or None,
            tls=tls,
            identity=identity,
            runtime=_quiet_runtime(),
        )
        return await asyncio.wait_for(connecting, TIMEOUT.total_seconds())


async def workers(client: Client, settings: Settings) -> dict[str, str]:
    """Map the name of each worker that has asked for work lately to its public key."""
    request = DescribeTaskQueueRequest(
        namespace=settings.temporal_namespace,
        task_queue=TaskQueue(name=settings.task_queue),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )
    with explained(settings):
        queue = await client.workflow_service.describe_task_queue(request, timeout=TIMEOUT)
    identities = (poller.identity.rpartition(" ") for poller in queue.pollers)
    return {name: key for name, _, key in identities}


@contextlib.contextmanager
def explained(settings: Settings) -> Iterator[None]:
    try:
        yield
    except (RPCError, RuntimeError, TimeoutError) as error:
        address, is_secure = endpoint(settings)
        said = _gist(error).replace(_key() or "\0", "[secret]")
        remedy = "Check that it runs, `temporal_tls`, and `temporal_ca` for a private authority"
        if isinstance(error, RPCError):
            remedy = _REMEDIES.get(error.status, remedy)
        elif re.search(r"Unauthenticated|PermissionDenied", str(error)):
            remedy = _REMEDIES[RPCStatusCode.UNAUTHENTICATED]
        way = "over TLS" if is_secure else "without TLS"
        raise SetupError(f"Temporal at {address} cannot be used {way}: {said}", remedy) from None


def _gist(error: Exception) -> str:
    """Extract the cause, which the SDK nests inside a dump of its own types."""
    text = str(error) or "it does not answer"
    causes = re.findall(r'(InvalidCertificate\(\w+)|message: "([^"]+)"', text)
    return one_line("".join(causes[-1]).replace("(", ", ") if causes else text)


def _key() -> str:
    key = os.environ.get(API_KEY, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(f"{API_KEY} holds a character that no key has", "Copy it again")
    return key


def _authority(settings: Settings) -> bytes | None:
    if not settings.temporal_ca:
        return None
    file = Path(settings.temporal_ca).expanduser()
    try:
        ssl.create_default_context(cafile=file)
    except OSError:
        raise UsageError(
            f"`temporal_ca` names {file}, which is no readable certificate",
            "Give the authority's PEM file",
        ) from None
    return file.read_bytes()


@cache
def _quiet_runtime() -> Runtime:
    """Turn off the SDK's log, which would print its retries among Arena's messages."""
    return Runtime(telemetry=TelemetryConfig(logging=None))
