"""Chooses what a request asks for besides its messages: tools, format, limits and effort."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from arena.core.chat import Request
from arena.models.hosted.dialect import Dialect
from arena.models.hosted.endpoint import Endpoint
from arena.settings.models import SeatSettings


def tools_and_format(request: Request, dialect: Dialect, client: Model) -> ModelRequestParameters:
    tools = [
        ToolDefinition(
            name=t.name,
            description=t.description,
            parameters_json_schema=t.parameters,
            strict=False,
        )
        for t in request.tools
    ]
    # Where a grammar enforces the format, it leaves the model no way to call a tool.
    if request.schema is None or tools or "json_schema" in dialect.refuses:
        return ModelRequestParameters(function_tools=tools)
    objects = list(_objects(request.schema))
    # Claude gives an object only its named properties, so one that names none would be empty.
    is_lossy = dialect.api == "anthropic" and not all(o.get("properties") for o in objects)
    if is_lossy or not client.profile.get("supports_json_schema_output"):
        return ModelRequestParameters()
    strict = dialect.api == "anthropic" or all(map(_is_closed, objects))
    form = OutputObjectDefinition(request.schema, name="reply", strict=strict)
    return ModelRequestParameters(output_mode="native", output_object=form)


def model_settings(request: Request, dialect: Dialect, own: SeatSettings) -> ModelSettings:
    effort = own.reasoning_effort
    values: dict[str, Any] = {
        "max_tokens": request.max_tokens,
        "temperature": request.temperature if own.temperature is None else own.temperature,
        "seed": request.seed if request.seed and dialect.api in ("chat", "gemini") else None,
        "stop_sequences": [s for s in request.stop if s.strip() or dialect.api == "chat"] or None,
        # Anthropic's SDK will not read a long reply in one piece unless it is given a time limit.
        "timeout": 3600 if dialect.api == "anthropic" else None,
    }
    if dialect.api == "chat":
        values |= {"openai_reasoning_effort": effort, "openai_include_unmapped_response_data": True}
    elif dialect.api == "responses":
        values |= {"openai_reasoning_effort": effort, "openai_store": False, "stop_sequences": None}
        values["openai_send_reasoning_ids"] = "include" not in dialect.refuses
    else:
        values["thinking"] = False if effort == "none" else effort
    wanted = {k: v for k, v in values.items() if v is not None and k not in dialect.refuses}
    return cast(ModelSettings, wanted)


def edited(
    body: dict[str, Any], request: Request, endpoint: Endpoint, dialect: Dialect, own: SeatSettings
) -> dict[str, Any]:
    """Make the changes to a request's body that the library has no setting for in every API."""
    added: dict[str, Any] = {}
    is_claude = dialect.api == "anthropic" or (
        endpoint.is_at("openrouter") and "claude" in endpoint.model
    )
    if is_claude and request.tools:
        # Writing to the cache costs extra, and pays only where a conversation goes on.
        added["cache_control"] = {"type": "ephemeral"}
    wants_json = request.schema is not None and not request.tools
    if wants_json and dialect.api == "chat" and "json_object" not in dialect.refuses:
        added["response_format"] = {"type": "json_object"}
    # `auto` is the default, and some thinking models refuse any `tool_choice`.
    left_out = {"tool_choice", *dialect.refuses}
    kept = {name: value for name, value in (added | body).items() if name not in left_out}
    if "stream" in dialect.refuses:
        kept["stream"] = False
    return _merged(kept, own.extra_body or {})


def _merged(body: Mapping[str, Any], extra: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(body)
    for name, value in extra.items():
        is_nested = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = _merged(merged[name], value) if is_nested else value
    return merged


def _objects(schema: object) -> Iterator[dict[str, Any]]:
    if isinstance(schema, dict):
        if schema.get("type") == "object":
            yield schema
        schema = list(schema.values())
    for inner in schema if isinstance(schema, list) else ():
        yield from _objects(inner)


def _is_closed(schema: dict[str, Any]) -> bool:
    """OpenAI enforces only an object that requires each of its properties and allows no other."""
    is_all_required = set(schema.get("required", ())) == set(schema.get("properties", ()))
    return is_all_required and schema.get("additionalProperties") is False
