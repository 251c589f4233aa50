"""Opens a model from a spec such as `deepseek:deepseek-flash`."""

import difflib
from collections.abc import Callable
from dataclasses import replace
from typing import get_args

from arena.core.chat import Model
from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.models import seats
from arena.models.hosted import endpoint
from arena.settings import Home, Settings
from arena.settings.models import Seat, SeatSettings

_FORMS = f"PROVIDER:NAME ({', '.join(endpoint.PROVIDERS)}), local or local:HUB_ID_OR_PATH"


def open_model(
    spec: str, settings: Settings, home: Home, notify: Callable[[str], None], seat: str = "solver"
) -> Model:
    """Check the spec and return at once: nothing is imported, fetched or loaded until needed."""
    provider, name = _split(spec)
    own = seats.resolve(seat, provider, settings)
    if provider == "local":
        from arena.models.local import source
        from arena.models.local.model import Local

        return Local(spec.strip(), source.find(name, home.models), own, settings, notify)
    from arena.models.hosted.model import Hosted

    place = endpoint.find(provider, name, seats.shared_url(provider, settings), own)
    return Hosted(place, own, settings)


def for_another_machine(settings: Settings) -> Settings:
    """Make settings under which specs are checked, and no key, price or server is asked for."""
    elsewhere = SeatSettings(base_url=f"http://{endpoint.ELSEWHERE}", context_tokens=128_000)
    each = dict.fromkeys(get_args(Seat), elsewhere)
    return replace(settings, base_url=None, seats=each, require_price=False)


def prepare(model: Model) -> None:
    """Do now what would make the first call slow. Safe to repeat, from any thread."""
    if slow_part := getattr(model, "prepare", None):
        slow_part()


def describe(model: Model) -> str:
    """Describe the model in one line, without the network."""
    return str(getattr(model, "description", model.spec))


def _split(spec: str) -> tuple[str, str]:
    provider, name = seats.provider_of(spec), spec.partition(":")[2].strip()
    if provider == "local" and (name or ":" not in spec):
        return provider, name
    if provider in endpoint.PROVIDERS and name and name.isprintable():
        return provider, name
    near = difflib.get_close_matches(provider, [*endpoint.PROVIDERS, "local"], n=1)
    guess = f"Did you mean {near[0]}:{one_line(name)}? " if near and name else ""
    raise UsageError(f"`{one_line(spec)}` is not a model", f"{guess}Write {_FORMS}")
