"""Finds the environment's secrets in text, and masks them.

Output is masked for good. The journal and a model's request are masked in a way that can be undone,
since the work is made from them.
"""

import base64
import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import quote, unquote

MASK = "[secret]"
ANY_MASK = re.compile(r"\[secret(?::[\w.]+)?\]")

_NAME = re.compile(
    r"(?:_KEY|APIKEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?"
    r"|(?:^|_)(?:PASS|PAT|AUTH)|_PWD|_KEY_BASE|_KEYS)(?:_\d+|_(?:PROD|LIVE|DEV|TEST|OLD|NEW))?$"
    r"|(?:^|_)(?:SECRET|PASSWORD|API_KEY)_(?!.*(?:FILE|PATH|DIR|NAME|ID|URL|COMMAND|CMD|HELPER)$)",
    re.IGNORECASE,
)
_PUBLIC_NAME = re.compile(r"PUBLIC|PUBLISHABLE|^GIT_CONFIG_KEY|^GPG_KEYS?$|(?:CACHE|SORT)_KEY")
_SHORTEST, _SHORTEST_PASSWORD = 8, 6
# What people set where a program insists on a value. Honest text is full of these.
_FILLER = re.compile(
    r"(?:(?:sk|api|key|token|no|not|none|needed|required|used|unused|set|your|here|dummy|fake|test"
    r"|testing|example|placeholder|change|me|empty|default|local|lm|studio|ollama|x|pass|password"
    r"|postgres|mysql|root|admin|true|false|disabled|enabled|anything|undefined)[-_ ]?){1,8}"
    r"|secret|(.)\1*",
    re.IGNORECASE,
)
_WORD = re.compile(r"[A-Za-z][a-z]{1,15}|[A-Z]{1,16}")
_URL_PASSWORD = r"://[^\s/:@\"']{0,200}:([^\s/\"']{1,500})@(?=[\w\[])"
_PEM = r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----"
_PREFIXES = (
    *("sk-", "sk_live_", "rk_live_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"),
    *("glpat-", "xoxb-", "xoxp-", "hf_", "npm_", "pypi-", "AIza"),
)
_LABELS = ("_KEY", "TOKEN", "SECRET", "PASSWORD", "assword", "ecret", "oken", "api_key", "ess_key")
# Secrets that are known by their form alone: the group of each pattern. A pattern is tried only
# where its fixed text stands, since a check may print gigabytes.
_SHAPES = (
    ("://", _URL_PASSWORD),
    ("PRIVATE", _PEM + r"((?=(?s:.){0,300}?[A-Za-z0-9+/]{40})(?s:.){1,16000}?)-----END"),
    ("PRIVATE", _PEM + r"((?:(?:\s|\\+[rn])+[A-Za-z0-9+/=]{16,})+)"),
    *((x, rf"{x}(?<![A-Za-z0-9]{x})((?=[\w-]{{0,200}}\d)[\w-]{{20,}})") for x in _PREFIXES),
    *((x, rf"{x}([A-Z0-9]{{16}})\b") for x in ("AKIA", "ASIA")),
    *((x, rf"{x}((?=[\w.+/=-]{{0,200}}\d)[\w.+/=-]{{16,}})") for x in ("Bearer ", "Basic ")),
    *(
        (x, x + r"""["']? ?[=:] ?["']?((?=[\w+/!#%*@~-]{0,200}\d)[\w+/!#%*@~-]{8,}+=*)(?![(.\[])""")
        for x in _LABELS
    ),
)
# A variable's name or a template, where a password would stand.
_TEMPLATE = ("$", "{", "%s", "%(", "<")

# Passwords that are plain words of a task or a project, such as its own name.
_ordinary: set[str] = set()


class Secrets:
    """Holds each secret under a name that is safe to show, such as its variable's."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self.values = values
        self._names = {value: name for name, value in reversed(list(values.items()))}

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        longest_first = sorted(self._names, key=len, reverse=True)
        return re.compile("|".join(map(re.escape, [*longest_first, MASK])))

    @cached_property
    def distinctive(self) -> "Secrets":
        """Leave out plain words, which anyone may write without knowing the secret."""
        return Secrets({name: v for name, v in self.values.items() if not _WORD.fullmatch(v)})

    def found_in(self, text: str) -> dict[str, str]:
        return {name: value for value, name in self._names.items() if value in text}

    def replace(self, text: str, mask: Callable[[str | None], str]) -> str:
        """Replace each secret by `mask` of its name. A mask already there has the name None."""
        if MASK not in text and not self.found_in(text):
            return text
        return self._pattern.sub(lambda found: mask(self._names.get(found[0])), text)

    def named(self, text: str) -> str:
        """Mask each secret in a way that tells which it was."""
        return self.replace(text, lambda name: named_mask(name) if name else MASK)

    def unnamed(self, text: str) -> str:
        """Undo `named`."""
        values = {named_mask(name): value for name, value in self.values.items()}
        return ANY_MASK.sub(lambda found: values.get(found[0], found[0]), text)


def named_mask(name: str) -> str:
    return f"[secret:{name}]"


def known() -> Secrets:
    return _known(tuple(os.environ.items()), frozenset(_ordinary))


def by_name() -> Mapping[str, str]:
    """Give every value that may have been masked, also before its word was allowed."""
    return _known(tuple(os.environ.items()), frozenset()).values


def allow_words(is_ordinary: Callable[[str], bool]) -> None:
    """Stop masking each password that is a plain word, if the task or the project uses it."""
    _ordinary.update(v for v in known().values.values() if _WORD.fullmatch(v) and is_ordinary(v))


def without_secrets(text: str) -> str:
    return known().replace(text, lambda _: MASK)


def is_added_by(patch: bytes) -> bool:
    added = (line for line in os.fsdecode(patch).split("\n") if line.startswith("+"))
    return bool(known().distinctive.found_in("\n".join(added)))


def masked_output(text: str, secrets: Secrets | None = None) -> str:
    """Mask what a program printed: the environment's secrets, and whatever has a secret's form."""
    text = (secrets or known()).replace(text, lambda _: MASK)
    for fixed, shape in _SHAPES:
        if fixed in text:
            text = re.sub(shape, _mask_group, text)
    return text


def map_strings(data: Any, change: Callable[[str], str]) -> Any:
    """Change each string of a JSON value, in order. Field names stay as they are."""
    if isinstance(data, dict):
        return {
            key if re.fullmatch("[a-z_]+", key) else change(key): map_strings(value, change)
            for key, value in data.items()
        }
    if isinstance(data, list):
        return [map_strings(item, change) for item in data]
    return change(data) if isinstance(data, str) else data


class OutputMask:
    """Masks a stream. It holds back an unfinished line or key, which may be half a secret."""

    _MOST_HELD, _OVERLAP = 262_144, 16_384

    def __init__(self) -> None:
        self._secrets = known()
        self._held = b""

    def feed(self, chunk: bytes) -> bytes:
        """Return what is now safe to show. An empty chunk ends the stream."""
        data = self._held + chunk
        end = self._safe_end(data) if chunk else len(data)
        self._held = data[end:]
        if not end:
            return b""
        return os.fsencode(masked_output(os.fsdecode(data[:end]), self._secrets))

    def _safe_end(self, data: bytes) -> int:
        end = data.rfind(b"\n") + 1
        key = data.rfind(b"-----BEGIN ", max(0, end - self._OVERLAP), end)
        if key >= 0 and b"-----END " not in data[key:end]:
            end = key
        if len(data) - end <= self._MOST_HELD:
            return end
        # An endless line is cut, but never inside a secret.
        end = len(data) - self._OVERLAP
        end = data.rfind(b" ", end - self._OVERLAP, end) + 1 or end
        for value in map(os.fsencode, self._secrets.values.values()):
            if (at := data.find(value, max(0, end - len(value) + 1), end + len(value) - 1)) >= 0:
                end = at
        return end


def _mask_group(found: re.Match[str]) -> str:
    if _FILLER.fullmatch(found[1]) or found[1].startswith(_TEMPLATE):
        return found[0]
    start, end = (at - found.start() for at in found.span(1))
    return found[0][:start] + MASK + found[0][end:]


@lru_cache(maxsize=4)
def _known(environment: tuple[tuple[str, str], ...], ordinary: frozenset[str]) -> Secrets:
    values: dict[str, str] = {}
    for variable, setting in sorted(environment):
        for name, value in _secrets_of(re.sub(r"\W", "_", variable), setting.strip()):
            if not _FILLER.fullmatch(value) and value not in ordinary and value not in MASK:
                values |= _spellings(name, value)
    return Secrets(values)


def _secrets_of(variable: str, value: str) -> Iterator[tuple[str, str]]:
    for number, password in enumerate(re.findall(_URL_PASSWORD, value)):
        if len(password) >= _SHORTEST_PASSWORD and not password.startswith(_TEMPLATE):
            yield f"{variable}.password{number or ''}", password
    if not _NAME.search(variable) or _PUBLIC_NAME.search(variable):
        return
    shortest = _SHORTEST_PASSWORD if "PASS" in variable.upper() else _SHORTEST
    is_path = value.startswith(("~/", "./")) or (value.startswith("/") and os.path.lexists(value))
    if len(value) >= shortest and not is_path:
        yield variable, value
        # Output is masked line by line.
        for number, line in enumerate(value.splitlines() if "\n" in value else (), 1):
            if len(line.strip()) >= 2 * _SHORTEST and not line.startswith("-----"):
                yield f"{variable}.line{number}", line.strip()


def _spellings(name: str, value: str) -> dict[str, str]:
    """Give a secret as it stands in JSON, in a URL and in base 64, too."""
    data = os.fsencode(value)
    others = {
        "json": json.dumps(value)[1:-1],
        "quoted": quote(data, safe=""),
        "unquoted": unquote(value),
        # The last characters depend on what follows the secret.
        "base64": base64.b64encode(data[: len(data) // 3 * 3]).decode(),
    }
    forms = {f"{name}.{form}": text for form, text in others.items() if text != value}
    return {name: value} | {name: text for name, text in forms.items() if len(text) >= _SHORTEST}
