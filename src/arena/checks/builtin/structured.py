"""Loads JSON, YAML and TOML, and validates them against JSON Schemas."""

import json
import re
import tomllib
from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING, Any

from arena.core.text import one_line

if TYPE_CHECKING:
    import yaml

STRUCTURED = (".json", ".yaml", ".yml", ".toml")
_MAX_ERRORS = 5


class Malformed(Exception):
    def __init__(self, why: str, line: int | None = None) -> None:
        super().__init__(one_line(why, 300))
        self.line = line


def load(path: str, text: str) -> Any:
    import yaml

    suffix = PurePosixPath(path).suffix.lower()
    try:
        if suffix == ".toml":
            return _as_json(tomllib.loads(text))
        if suffix in (".yaml", ".yml"):
            documents = [_as_json(d) for d in yaml.load_all(text, _yaml_loader()) if d is not None]
            return documents[0] if len(documents) == 1 else documents
        return json.loads(text, parse_constant=_refuse)
    except (ValueError, TypeError, RecursionError, yaml.YAMLError) as error:
        lines = re.findall(r"\bline (\d+)", str(error))
        raise Malformed(str(error), int(lines[-1]) if lines else None) from None


@cache
def _yaml_loader() -> "type[yaml.SafeLoader]":
    """Build a loader that reads dates as text and accepts a tool's own tags, such as `!Ref`."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    def untagged(loader: Loader, _tag: str, node: Any) -> Any:
        return getattr(loader, f"construct_{node.id}")(node)

    def as_text(loader: Loader, node: Any) -> str:
        return _spelled(loader.construct_yaml_timestamp(node))

    Loader.add_multi_constructor("!", untagged)
    Loader.add_constructor("tag:yaml.org,2002:timestamp", as_text)
    return Loader


def _refuse(word: str) -> None:
    raise ValueError(f"{word} is not JSON")


def _as_json(value: object) -> Any:
    """Convert to JSON's types, with dates as text, and refuse aliases that expand too far."""
    pieces = []
    for piece in json.JSONEncoder(default=_spelled).iterencode(value):
        pieces.append(piece)
        if len(pieces) > 3_000_000:
            raise ValueError("it expands to too many values")
    return json.loads("".join(pieces))


def _spelled(value: Any) -> str:
    return str(value.isoformat() if hasattr(value, "isoformat") else value)


class Schema:
    def __init__(self, schema: object) -> None:
        import jsonschema
        import referencing

        if not isinstance(schema, dict) or not isinstance(schema.get("$schema", ""), str):
            raise Malformed("a JSON Schema must be an object")
        kind = jsonschema.validators.validator_for(schema, jsonschema.Draft202012Validator)
        try:
            kind.check_schema(schema)
        except jsonschema.SchemaError as error:
            raise Malformed(f"not a JSON Schema: {error.message}") from None
        # With an empty registry, no `$ref` is fetched.
        self._validator = kind(
            schema, registry=referencing.Registry(), format_checker=kind.FORMAT_CHECKER
        )

    def errors(self, value: Any) -> list[tuple[str, str]]:
        """List where the value departs from the schema, and how."""
        from referencing.exceptions import Unresolvable

        try:
            found = zip(self._validator.iter_errors(value), range(_MAX_ERRORS), strict=False)
            return [(error.json_path, one_line(error.message)) for error, _ in found]
        except Unresolvable as error:
            return [("$", f"the schema's $ref {error.ref} leads outside the schema")]
        except RecursionError:
            return [("$", "nested too deeply")]
