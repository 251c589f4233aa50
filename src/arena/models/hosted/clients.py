"""Sets up the library's model for each API. Only the SDK that is needed is imported."""

import httpx2
from pydantic_ai.models import Model

from arena.models.hosted.dialect import Dialect
from arena.models.hosted.endpoint import Endpoint

# The transport adds the real key.
_KEY = "unused"


def open_client(endpoint: Endpoint, dialect: Dialect, http: httpx2.AsyncClient) -> Model:
    if dialect.api == "anthropic":
        return _anthropic(endpoint, http)
    if dialect.api == "gemini":
        return _gemini(endpoint, http)
    return _openai(endpoint, dialect, http)


def _anthropic(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from anthropic import AsyncAnthropic
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    sdk = AsyncAnthropic(api_key=_KEY, base_url=endpoint.address, http_client=http, max_retries=0)
    provider = AnthropicProvider(anthropic_client=sdk)
    return AnthropicModel(endpoint.model, provider=provider, profile={"supports_thinking": True})


def _gemini(endpoint: Endpoint, http: httpx2.AsyncClient) -> Model:
    from google.genai.types import HttpRetryOptions
    from pydantic_ai.models.google import GoogleModel
    from pydantic_ai.providers.google import GoogleProvider

    once = HttpRetryOptions(attempts=1)
    provider = GoogleProvider(
        api_key=_KEY, base_url=endpoint.address, http_client=http, retry_options=once
    )
    return GoogleModel(endpoint.model, provider=provider, profile={"supports_thinking": True})


def _openai(endpoint: Endpoint, dialect: Dialect, http: httpx2.AsyncClient) -> Model:
    from openai import AsyncOpenAI
    from pydantic_ai.models.openai import OpenAIResponsesModel
    from pydantic_ai.profiles.openai import OpenAIModelProfile
    from pydantic_ai.providers.openai import OpenAIProvider

    from arena.models.hosted.chat_api import ChatModel

    sdk = AsyncOpenAI(api_key=_KEY, base_url=endpoint.address, http_client=http, max_retries=0)
    provider = OpenAIProvider(openai_client=sdk)
    # Left to itself, the library cuts `<think>` out of any place in a reply, such as a file.
    profile = OpenAIModelProfile(thinking_tags=("\0<think>", "\0</think>"))
    if dialect.api == "responses":
        # A deployment's name need not say that its model reasons.
        profile["openai_supports_encrypted_reasoning_content"] = "include" not in dialect.refuses
        return OpenAIResponsesModel(endpoint.model, provider=provider, profile=profile)
    reasons = bool((provider.model_profile(endpoint.model) or {}).get("openai_supports_reasoning"))
    if not reasons:
        # OpenAI's subset of JSON Schema would lose the lengths that a local grammar enforces.
        profile["json_schema_transformer"] = None
    profile |= OpenAIModelProfile(
        openai_chat_supports_max_completion_tokens=reasons or dialect.wants_max_completion_tokens,
        # A gateway may take tools here though OpenAI does not. If not, it says so.
        openai_chat_function_tools_require_reasoning_off=False,
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_completion_tokens_omit_reasoning=True,
        openai_chat_supports_multiple_system_messages=False,
    )
    return ChatModel(endpoint.model, provider=provider, profile=profile)
