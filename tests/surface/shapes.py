"""The shape of a JSON value, or of a type that is stored as one, as lines of a snapshot."""

import dataclasses
import json
import re
import types
import typing

_NAMES = {
    str: "string",
    bytes: "base64",
    bool: "boolean",
    int: "number",
    float: "number",
    type(None): "null",
    typing.Any: "anything",
}
# Objects whose keys are data.
_MAPS = ("commits_claimed", "commits_scanned", "counts", "escalations", "mapping", "reasons")


def of_values(values):
    """Describe the fields that all of `values` have. One that is always null gets no type."""
    objects = (x for value in values for x in (value if isinstance(value, list) else [value]))
    names = [set(one) for one in objects if isinstance(one, dict)] or [set()]
    partial = set.union(*names) - set.intersection(*names)
    pairs = (pair for value in values for pair in _walk(value, ""))
    kept = [(p or ".", kind) for p, kind in pairs if not partial & set(re.findall(r"\w+", p)[:1])]
    return {path for path, _ in kept} | {f"{p}: {kind}" for p, kind in kept if kind != "null"}


def _walk(value, path):
    if isinstance(value, dict):
        yield path, "object"
        if path.rpartition(".")[2] not in _MAPS:
            for name, item in value.items():
                yield from _walk(item, f"{path}.{name}")
    elif isinstance(value, list):
        yield path, "list"
        for item in value:
            if isinstance(item, dict):
                yield from (pair for pair in _walk(item, f"{path}[]") if pair[0] != f"{path}[]")
    else:
        yield path, _NAMES[type(value)]


def of_type(hint, named=(), path=""):
    """`named` maps the types that have a heading of their own to that heading."""
    origin, parts, here = typing.get_origin(hint), typing.get_args(hint), path or "."
    if path and hint in named:
        yield f"{here}: {named[hint]}"
    elif dataclasses.is_dataclass(hint):
        hints = typing.get_type_hints(hint)
        # One line, so that a new field with no default breaks it.
        yield f"{here} requires: {', '.join(required(hint)) or 'nothing'}"
        for field in dataclasses.fields(hint):
            yield from of_type(hints[field.name], named, f"{path}.{field.name}")
    elif origin is typing.Literal:
        yield from (f"{here}: {json.dumps(value)}" for value in parts)
    elif origin in (typing.Union, types.UnionType):
        for part in parts:
            yield from of_type(part, named, path)
    elif origin in (list, tuple):
        yield from of_type(parts[0], named, f"{path}[]")
    elif origin is dict:
        yield from of_type(parts[1], named, f"{path}.*")
    else:
        yield f"{here}: {_NAMES.get(hint, hint)}"


def required(record):
    fields, missing = dataclasses.fields(record), dataclasses.MISSING
    return sorted(f.name for f in fields if f.default is missing and f.default_factory is missing)


def of_arguments(schema):
    """From the JSON Schema of a tool's arguments or of a request's body."""
    yield f"requires: {', '.join(sorted(schema.get('required', ()))) or 'nothing'}"
    yield from (f"takes {name}: {one.get('type')}" for name, one in schema["properties"].items())
