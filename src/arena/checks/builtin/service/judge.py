"""Compares one response with what its request expects."""

import json
from collections.abc import Iterator
from typing import Any

from msgspec import UNSET

from arena.checks.builtin.report import Observations
from arena.checks.builtin.service.plan import Request
from arena.checks.builtin.service.saved import fill, pick
from arena.checks.builtin.structured import Malformed, Schema, load
from arena.core.text import one_line

Response = dict[str, Any]
# The kind of fault, the part that it concerns, what came and what should have.
Fault = tuple[str, str, object, object]


def judge(
    request: Request, schema: Schema | None, response: Response, report: Observations
) -> None:
    faults = list(_faults(request, schema, response))
    report.examined += 1
    report.tests[request.name] = "failed" if faults else "passed"
    report.measurements[request.name] = response.get("error") or (
        f"{response['status']} in {response['seconds'] * 1000:.0f} ms: {one_line(response['body'])}"
    )
    for kind, part, got, wanted in faults:
        what = report.say(f"builtin.service_{kind}", part=part, got=got, wanted=wanted)
        report.fault(
            f"{request.name}: {what}",
            f"{request.name} {kind} {part}",
            quote=response.get("body", "").strip(),
            expected=str(wanted),
        )


def _faults(request: Request, schema: Schema | None, response: Response) -> Iterator[Fault]:
    if "error" in response:
        yield "error", "", response["error"], ""
        return
    expect, saved, body = request.expect, response["saved"], response["body"]
    statuses = _listed(expect.status)
    if response["status"] not in (statuses or range(200, 300)):
        # Whatever else an error page gets wrong is noise.
        yield "status", "", response["status"], " / ".join(map(str, statuses)) or "2xx"
        return
    for name, wanted in fill(expect.headers, saved).items():
        got = response["headers"].get(name.lower())
        if got is None or str(wanted) not in (got, got.partition(";")[0].strip()):
            yield "header", name, got or "-", wanted
    for kind, texts in (("contains", expect.contains), ("lacks", expect.lacks)):
        for text in map(str, fill(_listed(texts), saved)):
            if (text in body) != (kind == "contains"):
                yield kind, text, "", ""
    found = pick(body, request.save)
    yield from (("absent", at, "", "") for name, at in request.save.items() if name not in found)
    if schema or expect.json is not UNSET:
        yield from _json_faults(body, fill(expect.json, saved), schema)


def _json_faults(body: str, wanted: Any, schema: Schema | None) -> Iterator[Fault]:
    try:
        value = load("body.json", body)
    except Malformed as error:
        yield "syntax", "", error, ""
        return
    if wanted is not UNSET:
        yield from differences(wanted, value)
    for place, why in schema.errors(value) if schema else ():
        yield "schema", place, why, ""


def differences(wanted: Any, got: Any, place: str = "$") -> Iterator[Fault]:
    """Yield each mismatch. An object may have extra keys, and a list no extra items."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        for key, value in wanted.items():
            if key in got:
                yield from differences(value, got[key], f"{place}.{key}")
            else:
                yield "absent", f"{place}.{key}", "", _shown(value)
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        for number, pair in enumerate(zip(wanted, got, strict=True)):
            yield from differences(*pair, f"{place}[{number}]")
    elif wanted != got or isinstance(wanted, bool) != isinstance(got, bool):
        yield "value", place, _shown(got), _shown(wanted)


def _shown(value: object) -> str:
    return one_line(json.dumps(value, ensure_ascii=False), 120)


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]
