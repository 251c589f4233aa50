"""`arena.__all__`, and every type that can be reached from it."""

import collections.abc
import dataclasses
import inspect
import json
import types
import typing

import arena
from tests.docs.manual import code_words
from tests.surface import shapes

# Private members whose names the manual may use for something else.
PRIVATE = {
    "Attempt": "cut_off",
    "Brief": "fresh tools",
    "Challenge": "track",
    "CheckRun": "artifacts findings holdout log runner tree",
    "Snapshot": "challenge",
    "Task": "of say words",
    "Track": "closed",
}
# Those that a program makes itself. It only reads the others.
_MADE = "Attempt Challenge Finding Observation Response Snapshot Submission Track Usage".split()


def promises():
    exports = {"arena": {f"exports {name}" for name in arena.__all__}}
    return exports | {thing.__name__: lines for thing, lines in reachable().items()}


def reachable():
    """Each function and class, with what is promised of it."""
    found, waiting = {}, [getattr(arena, name) for name in arena.__all__]
    for thing in waiting:
        if thing not in found:
            describe = _class if inspect.isclass(thing) else _function
            found[thing] = set(describe(thing, waiting))
    return found


def members(cls):
    """List the attributes and methods of a class that the manual names."""
    names = {*getattr(cls, "__annotations__", ()), *vars(cls)}
    if cls is arena.ArenaError:
        names |= set(vars(cls("")))
    private = PRIVATE.get(cls.__name__, "").split()
    return sorted(name for name in names if name in code_words() and name not in private)


def _class(cls, reached):
    hints, is_protocol = typing.get_type_hints(cls), typing.Protocol in cls.__bases__
    # Arena alone makes a desk, so that may gain methods.
    if is_protocol and cls is not arena.Desk:
        demanded = {*hints, *vars(cls)}
        yield f"requires: {', '.join(sorted(name for name in demanded if name[0] != '_'))}"
    if issubclass(cls, Exception):
        yield "is an Exception"
    if cls.__name__ in _MADE:
        yield f"requires: {', '.join(shapes.required(cls)) or 'nothing'}"
        placed = (f.name for f in dataclasses.fields(cls) if not f.kw_only)
        yield from (
            f"place {n}: {name}" for n, name in enumerate(placed, 1) if name in members(cls)
        )
    for name in members(cls):
        member = vars(cls).get(name)
        # A Protocol is given an `__init__` that is no part of it.
        if name == "__init__" and getattr(cls, "_is_protocol", False):
            continue
        if inspect.isfunction(member):
            yield from (f"{name}() {line}" for line in _function(member, reached))
            continue
        if isinstance(member, property):
            hints[name] = typing.get_type_hints(member.fget)["return"]
        yield from (f"{name}: {kind}" for kind in _kinds(hints.get(name, str), reached))


def _function(function, reached):
    hints = typing.get_type_hints(function)
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    needed = [p.name for p in given if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    yield f"requires: {', '.join(needed) or 'nothing'}"
    for place, one in enumerate(given, 1):
        name = f"**{one.name}" if one.kind is one.VAR_KEYWORD else one.name
        yield from (f"takes {name}: {kind}" for kind in _kinds(hints[one.name], reached))
        if one.kind is one.POSITIONAL_OR_KEYWORD:
            yield f"place {place}: {name}"
        if one.default is not one.empty:
            yield f"default {name} = {one.default!r}"
    yield f"returns {' | '.join(_kinds(hints['return'], reached))}"


def _kinds(hint, reached):
    """Each alternative by itself, so that one more is an addition."""
    origin, parts = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Literal:
        return [json.dumps(value) for value in parts]
    if origin in (typing.Union, types.UnionType, typing.ClassVar):
        return [kind for part in parts for kind in _kinds(part, reached)]
    if origin in (dict, collections.abc.Mapping):
        return [f"{origin.__name__}[str, {kind}]" for kind in _kinds(parts[1], reached)]
    if origin is collections.abc.Callable:
        return ["Callable"]
    if origin:
        return [f"{origin.__name__}[{kind}]" for kind in _kinds(parts[0], reached)]
    if hint.__module__.startswith("arena."):
        reached.append(hint)
    return ["None" if hint is type(None) else hint.__name__]
