"""Opens a model from a spec such as `deepseek:deepseek-flash`."""

import difflib
from collections.abc import Callable
from dataclasses import replace

from arena.core.chat import Abilities, Model
from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.models.hosted import endpoint
from arena.settings import Home, Settings

_FORMS = "openai:NAME, deepseek:NAME, anthropic:NAME, ollama:NAME, local or local:HUB_ID_OR_PATH"


def open_model(
    spec: str, settings: Settings, home: Home, notify: Callable[[str], None], seat: str = "solver"
) -> Model:
    """Check the spec and return at once: nothing is imported, fetched or loaded until needed."""
    provider, name = _split(spec)
    if provider == "local":
        from arena.models.local import source
        from arena.models.local.model import ABILITIES, Local

        found = source.find(name, home.models)
        abilities = replace(_overridden(ABILITIES, settings), vision=False)
        return Local(spec.strip(), found, abilities, settings.request_timeout, notify)
    from arena.models.hosted.model import Hosted

    place = endpoint.find(provider, name, settings)
    return Hosted(place, _overridden(endpoint.abilities(place), settings), settings)


def prepare(model: Model) -> None:
    """Do now what would make the first call slow. Safe to repeat, from any thread."""
    if slow_part := getattr(model, "prepare", None):
        slow_part()


def describe(spec: str, settings: Settings, home: Home) -> str:
    """Describe the model in one line, without the network. Raises as `open_model` does."""
    provider, name = _split(spec)
    if provider == "local":
        from arena.models.local import source

        return f"{spec.strip()}: {source.find(name, home.models).describe()}"
    place = endpoint.find(provider, name, settings)
    key = f"key from {place.key_variable}" if place.key else "no key"
    return f"{place.spec} at {place.address}, {key}"


def _split(spec: str) -> tuple[str, str]:
    provider, colon, name = (part.strip() for part in spec.partition(":"))
    provider = provider.lower()
    if provider == "local" and (name or not colon):
        return provider, name
    if provider in endpoint.PROVIDERS and name and name.isprintable():
        return provider, name
    near = difflib.get_close_matches(provider, [*endpoint.PROVIDERS, "local"], n=1)
    guess = f"Did you mean {near[0]}:{one_line(name)}? " if near and name else ""
    raise UsageError(f"`{one_line(spec)}` is not a model", f"{guess}Write {_FORMS}")


def _overridden(abilities: Abilities, settings: Settings) -> Abilities:
    return replace(
        abilities,
        context_tokens=settings.context_tokens or abilities.context_tokens,
        tools=abilities.tools if settings.tool_calls is None else settings.tool_calls,
        vision=abilities.vision if settings.vision is None else settings.vision,
    )
