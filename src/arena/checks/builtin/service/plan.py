"""Parses and validates the file of requests, before any server starts."""

import re
from collections import Counter
from typing import Annotated, Any

import msgspec
from msgspec import UNSET, Meta, Struct, field

from arena.checks.builtin.service.saved import names_in
from arena.checks.builtin.structured import Malformed
from arena.core.text import one_line

_Status = Annotated[int, Meta(ge=100, le=599)]
_Headers = dict[Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+\Z")], str | int]


class Expect(Struct, kw_only=True, forbid_unknown_fields=True):
    # None: any 2xx.
    status: _Status | list[_Status] | None = None
    headers: _Headers = {}
    contains: str | list[str] = []
    lacks: str | list[str] = []
    json: Any = UNSET
    schema: str | dict[str, Any] | None = None


class Request(Struct, kw_only=True, forbid_unknown_fields=True):
    name: str = ""
    method: str = "GET"
    path: str
    headers: _Headers = {}
    json: Any = UNSET
    body: str | None = None
    timeout: Annotated[float, Meta(gt=0, le=3600)] = 10.0
    # A name for later requests, and the dotted place in this response's JSON that gives its value.
    save: dict[str, str] = {}
    expect: Expect = field(default_factory=Expect)


class Plan(Struct, kw_only=True, forbid_unknown_fields=True):
    serve: str = ""
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    request: list[Request] = []


def read_plan(data: Any, serve: str) -> Plan:
    """Validate the requests. `serve`, from the check's line, wins over the file's."""
    if isinstance(data, dict) and "request" not in data:
        data = {"request" if key == "requests" else key: value for key, value in data.items()}
    try:
        plan = msgspec.convert(data or {}, Plan, strict=False)
    except msgspec.ValidationError as error:
        misplaced = re.search(r"unknown field `(status|contains|lacks|schema)`", str(error))
        raise Malformed(f"{error}{'; put it under `expect`' if misplaced else ''}") from None
    plan.serve = serve or plan.serve
    if not plan.serve.strip():
        raise Malformed("`serve`, the command that starts the server, is missing")
    if not plan.request:
        raise Malformed("it has no `request`")
    seen: Counter[str] = Counter()
    saved: set[str] = set()
    for request in plan.request:
        request.method = request.method.strip().upper()
        name = one_line(request.name) or one_line(f"{request.method} {request.path}")
        seen[name] += 1
        request.name = name if seen[name] == 1 else f"{name} #{seen[name]}"
        _check(request, saved)
        saved |= set(request.save)
    return plan


def _check(request: Request, saved: set[str]) -> None:
    if not re.fullmatch("[A-Z]+", request.method):
        raise Malformed(f"{request.method!r} is not a `method` such as GET or POST")
    if not request.path.startswith(("/", "${")):
        raise Malformed(f"{request.name}: `path` must start with /")
    if request.json is not UNSET and request.body is not None:
        raise Malformed(f"{request.name}: give `json` or `body`, not both")
    if unknown := names_in(msgspec.to_builtins(request)) - saved:
        raise Malformed(f"{request.name}: no earlier request saves `{min(unknown)}`")
