"""What a call cost: by the user's own prices, else by the table that genai-prices ships."""

from collections.abc import Mapping

from arena.models.hosted.endpoint import Endpoint
from arena.models.wire import Tokens
from arena.settings import Price


def cost(endpoint: Endpoint, prices: Mapping[str, Price], tokens: Tokens) -> float | None:
    if price := prices.get(endpoint.spec) or prices.get(endpoint.model):
        return (tokens.input * price.input + tokens.output * price.output) / 1e6
    if endpoint.provider == "ollama":
        rented = endpoint.host.endswith("ollama.com") or endpoint.model.endswith("cloud")
        return None if rented else 0.0
    return _listed(endpoint, tokens)


def _listed(endpoint: Endpoint, tokens: Tokens) -> float | None:
    from genai_prices import Usage, calc_price

    usage = Usage(
        input_tokens=tokens.input,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
    )
    try:
        try:
            # The address knows best: `openai:` also stands for resellers with prices of their own.
            found = calc_price(usage, endpoint.model, provider_api_url=endpoint.address)
        except LookupError:
            found = calc_price(usage, endpoint.model, provider_id=endpoint.provider)
    except (LookupError, ValueError):
        return None
    return float(found.total_price)
