"""Repeats the tests' calls with a comparison forced to miss, and on nearby inputs.

Instrumented source calls `watch` and `see`. This runs under the project's own Python, so it keeps
to the standard library and to old syntax. `_arena_probe.cjs` writes the same records.
"""

from __future__ import annotations

import contextlib
import copy
import functools
import inspect
import itertools
import json
import numbers
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

_HERE = Path(__file__).parent
_MISSING = object()
_SEQUENCES = (list, tuple, set, frozenset)


class _State(threading.local):
    def __init__(self) -> None:
        # The watched functions that are running, and whether one of them is being recorded.
        self.active: list[int] = []
        self.is_recording = False
        # For each site that was reached: whether its key matched.
        self.sites: dict[int, bool] = {}
        self.forced = -1


_state = _State()
_probed: set[str] = set()
# For each site or function: the calls that were probed, and the seconds that this took.
_spent: dict[str, tuple[int, float]] = {}


@functools.cache
def _plan() -> Any:
    return json.loads((_HERE / "plan.json").read_text())


def _write(record: object) -> None:
    with (_HERE / f"{os.getpid()}.jsonl").open("a") as file:
        file.write(json.dumps(record) + "\n")


def _note(site: int, is_hit: bool) -> bool:
    """Record a site's outcome, and tell whether to force it to miss."""
    # A recursive call reaches every smaller input, which says nothing about this one.
    if not _state.is_recording or len(set(_state.active)) < len(_state.active):
        return False
    _state.sites[site] = is_hit or _state.sites.get(site, False)
    return is_hit and site == _state.forced


class _Table:
    def __init__(self, site: int, table: Any) -> None:
        self._site, self._table = site, table

    def __getitem__(self, key: Any) -> Any:
        if _note(self._site, key in self._table):
            raise KeyError(key)
        return self._table[key]

    def get(self, key: Any, default: Any = None) -> Any:
        return default if _note(self._site, key in self._table) else self._table.get(key, default)


def see(site: int, value: Any) -> Any:
    mode, keys = _plan()["sites"][site]
    if mode == "table":
        return _Table(site, value) if isinstance(value, Mapping) else value
    if mode == "switch":
        return _MISSING if _note(site, _plain(value) in keys) else value
    try:
        is_hit = bool(value) == (mode == "equal")
    except (TypeError, ValueError):
        return value  # An array of truths.
    return mode != "equal" if _note(site, is_hit) else value


def _fields(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    is_data = not (callable(value) or inspect.ismodule(value))
    return getattr(value, "__dict__", None) if is_data else None


def _plain(value: Any, depth: int = 5) -> Any:
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, int):
        return value if value.bit_length() < 4000 else hex(value)
    if isinstance(value, bytes):
        return value.decode("latin-1")
    if isinstance(value, numbers.Number) and not isinstance(value, complex):
        return float(value)  # type: ignore[arg-type]
    fields = _fields(value)
    if depth and (fields or isinstance(value, (dict, *_SEQUENCES))):
        items = value if fields is None else fields.items()
        return [_plain(item, depth - 1) for item in itertools.islice(items, 500)]
    return repr(value).partition(" at 0x")[0]


def _parts(holder: Any, depth: int = 3) -> Iterator[tuple[Any, Any]]:
    """List the places of the inputs: arguments, and the fields of those that have some."""
    for key in list(holder)[:20]:
        fields = _fields(holder[key])
        if isinstance(holder[key], (numbers.Number, str, bytes, *_SEQUENCES)):
            yield holder, key
        elif fields and depth:
            yield from _parts(fields, depth - 1)


def _near(value: Any) -> list[Any]:
    if isinstance(value, bool):
        return [not value]
    if isinstance(value, bytes):
        return [text.encode("latin-1", "replace") for text in _near(value.decode("latin-1"))]
    if isinstance(value, str):
        return _near_text(value)
    if isinstance(value, _SEQUENCES):
        build = getattr(value, "_make", type(value))
        with contextlib.suppress(TypeError):
            return [build(items) for items in _near_list(list(value))]
    if isinstance(value, dict):
        return [{**value, key: other} for key in list(value)[:4] for other in _near(value[key])[:1]]
    if isinstance(value, numbers.Number):
        steps: Any = (1, -1, 2, -2, 3, -3, 4, 5, 7, 10, -10, 100, 400, 1000)
        return [value + step for step in steps]
    return []


def _places(size: int) -> list[int]:
    return sorted({step * (size - 1) // 7 for step in range(8)}) if size else []


def _near_text(text: str) -> list[str]:
    found = [text + text[-1:], text[:1] + text, text[1:], text[:-1], text + text, text + "a"]
    for at in _places(len(text)):
        # One of the text's own characters is the likeliest to leave it valid.
        own = [char for char in text[at:] + text if char != text[at]][:1]
        found += [text[:at] + c + text[at + 1 :] for c in (*own, chr(ord(text[at]) ^ 1))]
    return [other for other in dict.fromkeys(found) if other.strip() != text.strip()]


def _near_list(items: list[Any]) -> list[list[Any]]:
    found = [items[1:], items[:-1], items + items[-1:], items + items] if items else [[1]]
    for at in _places(len(items)):
        found += [[*items[:at], other, *items[at + 1 :]] for other in _near(items[at])[:3]]
    return found


def _finished(result: Any) -> Any:
    if inspect.isgenerator(result):
        return list(itertools.islice(result, 500))
    if inspect.iscoroutine(result):
        import asyncio

        asyncio._set_running_loop(None)
        return asyncio.new_event_loop().run_until_complete(result)
    return result


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


class _Call:
    def __init__(self, number: int, function: Callable[..., Any], given: dict[Any, Any]) -> None:
        self.number, self.function, self.given = number, function, given
        self.limit = 2.0

    def attempt(self, forced: int = -1, part: int = -1, other: Any = None) -> dict[str, Any]:
        given = _copied(self.given)
        if part >= 0:
            holder, key = list(_parts(given))[part]
            holder[key] = other
        args = [given[key] for key in given if isinstance(key, int)]
        named = {key: given[key] for key in given if isinstance(key, str)}
        _state.active, _state.is_recording = [self.number], True
        _state.sites, _state.forced = {}, forced
        try:
            signal.setitimer(signal.ITIMER_PROF, self.limit)
            result = _finished(self.function(*args, **named))
            signal.setitimer(signal.ITIMER_PROF, 0)
            # A function that returns nothing may have changed its arguments.
            outcome = {"result": _plain(args if result is None else result)}
        except BaseException as error:
            signal.setitimer(signal.ITIMER_PROF, 0)
            outcome = {"error": type(error).__name__}
        return {**outcome, "sites": _state.sites}

    def probe(self) -> None:
        signal.signal(signal.SIGPROF, _interrupt)
        began = time.process_time()
        tested = self.attempt()
        self.limit = 0.02 + 3 * (time.process_time() - began)
        hits = [site for site, is_hit in tested["sites"].items() if is_hit]
        outcome = {**tested, "sites": None}
        decisive = [site for site in hits if {**self.attempt(site), "sites": None} != outcome]
        inputs = [holder[key] for holder, key in _parts(self.given)]
        varied = inputs if decisive or self.number in _plan()["always"] else []
        nearby = [
            {"part": part, "input": _plain(other), **self.attempt(part=part, other=other)}
            for part, value in enumerate(varied)
            for other in _near(value)[: max(6, 60 // len(inputs))]
        ]
        record = {"function": self.number, "inputs": _plain(inputs)}
        _write({**record, "tested": tested, "decisive": decisive, "nearby": nearby})


def _copied(given: dict[Any, Any]) -> dict[Any, Any]:
    copies = dict(given)
    for key, value in given.items():
        # Locks, files and the like cannot be copied, and are shared.
        with contextlib.suppress(Exception):
            copies[key] = copy.deepcopy(value)
    return copies


def _probe_apart(call: _Call) -> None:
    """Probe in a child process, so that the tests go on with the state that they left."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        call.probe()
    finally:
        os._exit(0)


def _consider(call: _Call, reasons: list[str]) -> None:
    most_calls, most_seconds = _plan()["budget"]
    spent = {reason: _spent.get(reason, (0, 0.0)) for reason in reasons}
    if not any(n < most_calls and seconds < most_seconds for n, seconds in spent.values()):
        return
    identity = json.dumps([call.number, _plain(list(call.given.values()))])
    if identity not in _probed:
        _probed.add(identity)
        began = time.monotonic()
        _probe_apart(call)
        took = time.monotonic() - began
        _spent.update({reason: (n + 1, seconds + took) for reason, (n, seconds) in spent.items()})


def watch(number: int, function: Callable[..., Any]) -> Callable[..., Any]:
    is_lazy = inspect.isgeneratorfunction(function) or inspect.iscoroutinefunction(function)
    always = [f"function {number}"] if is_lazy or number in _plan()["always"] else []

    @functools.wraps(function)
    def watched(*args: Any, **named: Any) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(args)), **named}
        is_outermost = not _state.is_recording and bool(always or any(_parts(given)))
        if is_outermost:
            call = _Call(number, function, _copied(given))
            _state.is_recording, _state.sites = True, {}
        _state.active.append(number)
        try:
            return function(*args, **named)
        finally:
            _state.active.pop()
            if is_outermost:
                _state.is_recording = False
                _consider(call, always + [str(site) for site, hit in _state.sites.items() if hit])

    @functools.wraps(function)
    async def awaited(*args: Any, **named: Any) -> Any:
        return await watched(*args, **named)

    @functools.wraps(function)
    def iterated(*args: Any, **named: Any) -> Any:
        return (yield from watched(*args, **named))

    # Frameworks ask what kind of function they were given.
    if inspect.iscoroutinefunction(function):
        return awaited
    return iterated if is_lazy else watched


def watching(number: int) -> Callable[..., Any]:
    return functools.partial(watch, number)


def loaded(path: int) -> None:
    _write({"loaded": path})
