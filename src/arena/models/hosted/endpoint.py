"""Finds a hosted model's address, and the key and headers that may go there."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import unquote, urlsplit

from arena.core.errors import UsageError
from arena.settings.models import SeatSettings

Api = Literal["chat", "responses", "anthropic", "gemini"]
# Stands for the address that a worker will use, and is never asked anything.
ELSEWHERE = "worker.invalid"


@dataclass(frozen=True)
class Provider:
    url: str
    url_variable: str
    key_variable: str
    api: Api = "chat"


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", "anthropic"
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        "GEMINI_API_KEY",
        "gemini",
    ),
    "deepseek": Provider("https://api.deepseek.com", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY"),
    "azure": Provider("", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "responses"),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1", "OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA_HOST", "OLLAMA_API_KEY"),
}
# The variables by which the makers' SDKs add to a request. None reaches another provider.
_HEADERS = {
    "openai": {
        "OPENAI_ORG_ID": "OpenAI-Organization: ",
        "OPENAI_PROJECT_ID": "OpenAI-Project: ",
        "OPENAI_CUSTOM_HEADERS": "",
    },
    "anthropic": {"ANTHROPIC_CUSTOM_HEADERS": ""},
}
_HAS_RESPONSES = r"(.+\.)?api\.openai\.com|.+\.(openai|cognitiveservices|services\.ai)\.azure\.com"


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    # Empty where a seat has an address of its own and names no key.
    key_variable: str = ""
    # The user's own, each name in lower case.
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def spec(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def address(self) -> str:
        """The URL without any password, fit to be shown."""
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def api(self) -> Api:
        """The API to try first."""
        if self.provider == "openai" and re.fullmatch(_HAS_RESPONSES, self.host):
            return "responses"
        return PROVIDERS[self.provider].api

    def is_at(self, provider: str) -> bool:
        """`openai:` with another provider's address reaches that provider too."""
        return self.provider == provider or self.host == urlsplit(PROVIDERS[provider].url).hostname

    @property
    def login(self) -> tuple[str, str] | None:
        parts = urlsplit(self.url)
        given = unquote(parts.username or ""), unquote(parts.password or "")
        return given if any(given) else None

    @property
    def credentials(self) -> dict[str, str]:
        # A server that checks no key may still insist on being sent one.
        key = self.key or "none"
        bearer = {"authorization": f"Bearer {key}"}
        sent = {"gemini": {"x-goog-api-key": key}, "azure": bearer | {"api-key": key}}
        return sent.get(self.provider, bearer) | dict(self.headers)

    def redact(self, text: str) -> str:
        password = urlsplit(self.url).password or ""
        for secret in filter(None, (self.key, password, unquote(password))):
            # A placeholder such as "x" must not be cut out of the middle of words.
            pattern = re.escape(secret)
            text = re.sub(pattern if len(secret) >= 8 else rf"\b{pattern}\b", "[key]", text)
        # Some servers quote the key back with only its middle starred out.
        return re.sub(r"\bsk-[\w*-]{6,}|[\w-]*\*{4,}[\w-]+", "[key]", text)


def find(provider: str, model: str, shared_url: str | None, own: SeatSettings) -> Endpoint:
    """Build a seat's endpoint. The provider's key and headers go only to its usual address."""
    known = PROVIDERS[provider]
    usual = _usual_url(provider, shared_url)
    url = _base(own.base_url, provider, "A seat's `base_url`") if own.base_url else usual
    if not url:
        raise UsageError(
            f"{provider}:{model} needs an address", f"Set {known.url_variable}, or give --base-url"
        )
    variable = own.key_variable or (known.key_variable if url == usual else "")
    key = os.environ.get(variable, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(
            f"{variable} holds a space or a character that no key has", "Copy it again"
        )
    headers = tuple(_headers(provider)) if url == usual else ()
    endpoint = Endpoint(provider, model, url, key, variable, headers)
    is_makers = provider != "ollama" and endpoint.host == urlsplit(known.url).hostname
    if not key and (is_makers or own.key_variable):
        unset = variable or "its seat's `key_variable`"
        raise UsageError(
            f"{endpoint.spec} needs a key, and {unset} is not set",
            "Set it, give a server of your own with --base-url or as the seat's `base_url`, "
            "or use --model local",
        )
    return endpoint


def _usual_url(provider: str, shared_url: str | None) -> str:
    if shared_url:
        return _base(shared_url, provider, "--base-url")
    known = PROVIDERS[provider]
    url = os.environ.get(known.url_variable, "").strip()
    if url and provider == "ollama" and "://" not in url:
        url = "http://" + (url if re.search(r":\d+(/|$)", url) else f"{url}:11434")
    return _base(url, provider, known.url_variable) if url else known.url


def _headers(provider: str) -> Iterator[tuple[str, str]]:
    for variable, lead in _HEADERS.get(provider, {}).items():
        for line in filter(None, map(str.strip, os.environ.get(variable, "").splitlines())):
            if not (header := re.fullmatch(r"([\w-]+) *:\s*([ -~]*)", lead + line, re.ASCII)):
                raise UsageError(
                    f"{variable} holds what no HTTP header can",
                    "Copy it again" if lead else "Write one `Name: value` to a line, in ASCII",
                )
            yield header[1].lower(), header[2]


def _base(url: str, provider: str, source: str) -> str:
    """Accept a URL as people paste it: the bare server, its /v1, or the whole route."""
    url = url.strip()
    if provider == "azure":
        url = re.sub(r"(?<!/)/openai(/.*|\?.*)?$|/?\?api-version=.*", "", url)
    elif "api-version=" in url:
        raise UsageError(
            f"{source} has an api-version, which only Azure's older addresses take",
            "Write it like https://NAME.openai.azure.com/openai/v1, or use --model azure:NAME",
        )
    try:
        parts = urlsplit(url)
        (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or re.search(r"[\x00-\x20\x7f]", url):
        # The value is not shown: it may hold a password, or be a key in the wrong place.
        raise UsageError(
            f"{source} is not a plain http or https address",
            "Write it like http://localhost:8000/v1",
        )
    return parts._replace(path=_path(parts.path.rstrip("/"), provider)).geturl()


def _path(given: str, provider: str) -> str:
    path = re.sub(r"/(chat/completions|responses|messages)$", "", given)
    if provider == "azure":
        return path.removesuffix("/v1") + "/openai/v1"
    if provider in ("anthropic", "gemini"):
        return re.sub(r"/v1(beta)?(/openai)?$", "", path)
    return path if given or provider == "deepseek" else urlsplit(PROVIDERS[provider].url).path
