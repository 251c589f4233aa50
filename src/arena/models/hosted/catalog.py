"""Finds a model's window and price in the table that genai-prices ships."""

import contextlib
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING

from arena.models.hosted.endpoint import Endpoint
from arena.models.tokens import Tokens
from arena.settings import Price

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

    Entry = tuple[Provider, ModelInfo]

_TYPICAL_CALL = Tokens(10_000, 1000)


def window(endpoint: Endpoint) -> int | None:
    entry = _entry(endpoint.model, endpoint.address)
    return entry[1].context_window if entry else None


def cost(endpoint: Endpoint, prices: Mapping[str, Price], tokens: Tokens) -> float | None:
    """Price a call in dollars, by the user's own price if there is one."""
    if price := prices.get(endpoint.spec) or prices.get(endpoint.model):
        return (tokens.input * price.input + tokens.output * price.output) / 1e6
    if endpoint.provider == "ollama":
        return None if is_rented(endpoint) else 0.0
    entry = _entry(endpoint.model, endpoint.address)
    return _listed(entry, tokens) if entry else None


def is_rented(ollama: Endpoint) -> bool:
    return ollama.host.endswith("ollama.com") or ollama.model.endswith("cloud")


def _listed(entry: "Entry", tokens: Tokens) -> float | None:
    from genai_prices import Usage

    try:
        usage = Usage(
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        return float(entry[1].calc_price(usage, entry[0]).total_price)
    except ValueError:
        return None


@cache
def _entry(name: str, address: str) -> "Entry | None":
    """Ask the seller at this address, then the model's maker, then the dearest other seller."""
    from genai_prices import data_snapshot

    table, bare = data_snapshot.get_snapshot(), name.rpartition("/")[2]
    for reference, url in ((name, address), (bare, None), (_plain(name), None)):
        with contextlib.suppress(LookupError):
            return table.find_provider_model(reference, None, None, url)
    sold = [(p, m) for p in table.providers for m in p.models if _plain(m.id) == _plain(name)]
    priced = {price: entry for entry in sold if (price := _listed(entry, _TYPICAL_CALL))}
    return priced[max(priced)] if priced else None


def _plain(name: str) -> str:
    """Drop what sellers spell differently: the maker in front, dots, and a date at the end."""
    bare = name.lower().rpartition("/")[2].replace(".", "-")
    return re.sub(r"^doubao-|-(latest|\d{6}|\d{8}|\d{4}-\d\d-\d\d)$", "", bare)
