"""Where a hosted model lives, its key, and what it can be expected to do."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from arena.core.chat import Abilities
from arena.core.errors import UsageError
from arena.settings import Settings


@dataclass(frozen=True)
class Provider:
    url: str
    url_variable: str
    key_variable: str
    context_tokens: int


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY", 128_000),
    "deepseek": Provider(
        "https://api.deepseek.com", "DEEPSEEK_BASE_URL", "DEEPSEEK_API_KEY", 128_000
    ),
    "anthropic": Provider(
        "https://api.anthropic.com", "ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY", 200_000
    ),
    "ollama": Provider("http://127.0.0.1:11434/v1", "OLLAMA_HOST", "OLLAMA_API_KEY", 4096),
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
_SEES = r"gpt-4o|gpt-4\.1|gpt-[5-9]|claude|gemini|vision|llava|vl\b"
# Below this many billion parameters, a model does better without tools.
_SMALL = 7


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    url: str = field(repr=False)
    key: str = field(repr=False)
    # The user's own, each name in lower case.
    headers: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @property
    def spec(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def key_variable(self) -> str:
        return PROVIDERS[self.provider].key_variable

    @property
    def address(self) -> str:
        """The URL without any password, fit to be shown."""
        parts = urlsplit(self.url)
        return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    def redact(self, text: str) -> str:
        password = urlsplit(self.url).password or ""
        for secret in filter(None, (self.key, password, unquote(password))):
            # A placeholder such as "x" must not be cut out of the middle of words.
            pattern = re.escape(secret)
            text = re.sub(pattern if len(secret) >= 8 else rf"\b{pattern}\b", "[key]", text)
        # Some servers quote the key back with only its middle starred out.
        return re.sub(r"\bsk-[\w*-]{6,}|[\w-]*\*{4,}[\w-]+", "[key]", text)


def find(provider: str, model: str, settings: Settings) -> Endpoint:
    known = PROVIDERS[provider]
    url, source = settings.base_url, "--base-url"
    if not url:
        url, source = os.environ.get(known.url_variable, "").strip(), known.url_variable
        if url and provider == "ollama" and "://" not in url:
            url = "http://" + (url if re.search(r":\d+(/|$)", url) else f"{url}:11434")
    key = os.environ.get(known.key_variable, "").strip()
    if not re.fullmatch(r"[!-~]*", key):
        raise UsageError(
            f"{known.key_variable} holds a space or a character that no key has", "Copy it again"
        )
    url = _base(url or known.url, provider, source)
    endpoint = Endpoint(provider, model, url, key, tuple(_headers(provider)))
    if not key and provider != "ollama" and endpoint.host == urlsplit(known.url).hostname:
        raise UsageError(
            f"{endpoint.spec} needs a key, and {known.key_variable} is not set",
            "Set it, give --base-url for a server of your own, or use --model local",
        )
    return endpoint


def abilities(endpoint: Endpoint) -> Abilities:
    known = PROVIDERS[endpoint.provider]
    context, name = known.context_tokens, endpoint.model.lower()
    if endpoint.provider == "ollama":
        given = os.environ.get("OLLAMA_CONTEXT_LENGTH", "")
        context = int(given) if re.fullmatch(r"[1-9][0-9]{2,8}", given) else context
    return Abilities(
        context,
        tools=endpoint.provider != "ollama" or not _is_small(name),
        vision=endpoint.provider == "anthropic" or re.search(_SEES, name) is not None,
    )


def _headers(provider: str) -> Iterator[tuple[str, str]]:
    for variable, lead in _HEADERS.get(provider, {}).items():
        for line in filter(None, map(str.strip, os.environ.get(variable, "").splitlines())):
            if not (header := re.fullmatch(r"([\w-]+) *:\s*([ -~]*)", lead + line, re.ASCII)):
                raise UsageError(
                    f"{variable} holds what no HTTP header can",
                    "Copy it again" if lead else "Write one `Name: value` to a line, in ASCII",
                )
            yield header[1].lower(), header[2]


def _is_small(name: str) -> bool:
    size = re.search(r"[:-]e?(\d+(?:\.\d+)?)([bm])(?![a-z0-9])", name)
    return size is not None and (size[2] == "m" or float(size[1]) < _SMALL)


def _base(url: str, provider: str, source: str) -> str:
    """Accept a URL as people paste it: the bare server, its /v1, or the whole route."""
    try:
        parts = urlsplit(url.strip())
        (parts.hostname or "").encode("idna")
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.query or parts.fragment or re.search(r"[\x00-\x20\x7f]", url.strip()):
        # The value is not shown: it may hold a password, or be a key in the wrong place.
        raise UsageError(
            f"{source} is not a plain http or https address",
            "Write it like http://localhost:8000/v1",
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    if provider == "anthropic":
        path = path.removesuffix("/messages").removesuffix("/v1")
    elif provider != "deepseek" and not parts.path.strip("/"):
        path = "/v1"
    return parts._replace(path=path).geturl()
