"""Reads the settings from flags, files and the environment.

Later sources win: the user's own file, the project's, the environment, then flags.
"""

import dataclasses
import difflib
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec

from arena.core.budget import Budget
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.task import Tier
from arena.formats.encoding import decode, decode_saved

_Count = Annotated[int, msgspec.Meta(ge=1)]
_Seconds = Annotated[float, msgspec.Meta(gt=0, le=10**8)]
_Dollars = Annotated[float, msgspec.Meta(ge=0, le=10**8)]
_Word = Annotated[str, msgspec.Meta(pattern=r"\S")]
_Words = tuple[_Word, ...]

T = TypeVar("T")
# A cloned project is not trusted with endpoints, holdouts, prices or a way out of the sandbox.
_UserOnly = Annotated[T, "user-only"]
# It belongs to the machine, and is never stored with a run.
_Connection = Annotated[T, "user-only", "connection"]
# A later source adds to it, where it would replace any other setting.
_Accumulating = Annotated[T, "accumulating"]


@dataclass(frozen=True)
class Price:
    """Gives a model's price in US dollars for a million tokens."""

    input: _Dollars
    output: _Dollars


@dataclass(frozen=True, kw_only=True)
class Settings:
    checks: _Words = ()
    holdouts: _UserOnly[_Accumulating[_Words]] = ()
    allow_failing: _Accumulating[_Words] = ()
    protect: _Accumulating[_Words] = ()
    unprotect: _Accumulating[_Words] = ()
    waive: _Accumulating[_Words] = ()
    check_timeout: _Seconds = 600.0

    tier: Tier | None = None
    phases: bool = False
    attempts: Annotated[int, msgspec.Meta(ge=1, le=16)] = 1
    strict_review: bool = False
    clean_rounds: _Count | None = None
    max_rounds: _Count = 8
    max_tokens: _Count = 2_000_000
    max_cost: _Dollars = 5.0
    max_time: _Seconds = 3600.0

    model: _Word | None = None
    reviewer_model: _Word | None = None
    tester_model: _Word | None = None
    referee_model: _Word | None = None
    strong_model: _Word | None = None
    base_url: _UserOnly[str | None] = None
    prices: _UserOnly[dict[str, Price]] = field(default_factory=dict)
    # What Arena cannot learn from a server: None leaves each to the provider's default.
    context_tokens: _Count | None = None
    tool_calls: bool | None = None
    vision: bool | None = None
    request_timeout: _Seconds = 300.0
    provider_concurrency: _Count = 8

    solver: _Word | None = None
    reviewers: _Words = ()
    solver_cmd: _UserOnly[_Word | None] = None
    reviewer_cmd: _UserOnly[_Word | None] = None
    agent: _UserOnly[_Word | None] = None
    reviewer_agent: _UserOnly[_Word | None] = None
    tester: bool = True
    tester_cmd: _UserOnly[_Word | None] = None
    tester_agent: _UserOnly[_Word | None] = None

    sandbox: _UserOnly[bool] = True
    carry: _Accumulating[_Words] = ()
    allow_env: _UserOnly[_Words] = ()
    allow_read: _UserOnly[_Words] = ()
    allow_write: _UserOnly[_Words] = ()
    allow_network: _UserOnly[bool] = False
    allow_fetch: _UserOnly[bool] = False
    browser: _UserOnly[str | None] = None

    journal_url: _Connection[str | None] = None
    journal_name: _Connection[str | None] = None
    setup: str | None = None
    temporal_address: _Connection[str | None] = None
    temporal_namespace: _Connection[str] = "default"
    temporal_tls: _Connection[bool | None] = None
    temporal_ca: _Connection[str | None] = None
    task_queue: _Connection[str] = "arena"
    heartbeat_timeout: _Connection[Annotated[float, msgspec.Meta(ge=2, le=3600)]] = 30.0

    @property
    def budget(self) -> Budget:
        return Budget(self.max_tokens, self.max_cost, self.max_time)

    def for_journal(self) -> dict[str, Any]:
        """Return what a resumed run needs, without the connections, which may hold passwords."""
        values = {name: value for name, value in dump(self).items() if name not in _CONNECTIONS}
        return values | {"base_url": self.base_url and re.sub("//[^/]*@", "//", self.base_url)}


def _marked(rule: str) -> tuple[str, ...]:
    fields = dataclasses.fields(Settings)
    return tuple(f.name for f in fields if rule in getattr(f.type, "__metadata__", ()))


_USER_ONLY, _CONNECTIONS, _ACCUMULATING = map(_marked, ("user-only", "connection", "accumulating"))
_MODELS = ("model", "reviewer_model", "tester_model", "referee_model", "strong_model")
_SEATS = (
    ("solver_cmd", "agent"),
    ("reviewer_cmd", "reviewer_agent"),
    ("tester_model", "tester_cmd", "tester_agent"),
)
# The flags' own spellings are accepted in files too.
_ALIASES = {"check": "checks", "holdout": "holdouts", "reviewer": "reviewers"}
_VARIABLES = {
    "ARENA_MODEL": "model",
    "ARENA_JOURNAL_URL": "journal_url",
    "ARENA_TEMPORAL_ADDRESS": "temporal_address",
}


@dataclass(frozen=True)
class Home:
    """Locates the user's own directories."""

    config: Path
    data: Path
    cache: Path

    @classmethod
    def find(cls) -> Self:
        if override := os.environ.get("ARENA_HOME"):
            root = Path(override).expanduser().resolve()
            return cls(root, root, root / "cache")
        import platformdirs

        found = platformdirs.PlatformDirs("arena-harness")
        paths = (found.user_config_path, found.user_data_path, found.user_cache_path)
        return cls(*(path.resolve() for path in paths))

    @property
    def settings(self) -> Path:
        return self.config / "arena.toml"

    @property
    def roles(self) -> Path:
        return self.config / "roles"

    @property
    def libraries(self) -> Path:
        return self.data / "libraries"

    @property
    def keys(self) -> Path:
        return self.data / "keys"

    @property
    def models(self) -> Path:
        """Locate the models. ARENA_MODELS lets several homes share one download."""
        shared = os.environ.get("ARENA_MODELS")
        return Path(shared).expanduser().resolve() if shared else self.data / "models"

    @property
    def checkouts(self) -> Path:
        return self.cache / "checkouts"


def load(
    flags: Mapping[str, Any],
    *,
    home: Home,
    root: Path | None = None,
    read: Callable[[str], bytes | None] = lambda _: None,
    warn: Callable[[str], None] = lambda _: None,
) -> Settings:
    """Merge every source. `read` gives a project file from the base, never from the candidate."""
    user = _user_values(home, root)
    given = _given(flags)
    environment = {name: os.environ[v] for v, name in _VARIABLES.items() if os.environ.get(v)}
    project = _trusted(*_project_values(read), {**user, **given}, home, warn)
    merged: dict[str, Any] = {}
    for source in (user, project, environment, given):
        for name, value in (_vacated(source) | source).items():
            if name in _ACCUMULATING:
                value = tuple(dict.fromkeys((*merged.get(name, ()), *value)))
            merged[name] = value
    return _consistent(msgspec.convert(merged, Settings))


def restore(stored: Mapping[str, Any], flags: Mapping[str, Any], local: Settings) -> Settings:
    """Rebuild a run's settings from its journal, with this machine's connections and new flags."""
    connections = {name: getattr(local, name) for name in _CONNECTIONS}
    given = _given(flags)
    merged = {**stored, **connections, **_vacated(given), **given}
    return _consistent(msgspec.convert(merged, Settings))


def refuse_connections(keywords: Iterable[str]) -> None:
    """Refuse connection settings for one run: the journal is open before they are read."""
    if named := [name for name in keywords if name in _CONNECTIONS]:
        raise UsageError(
            f"`{named[0]}` belongs to the machine, not to one run",
            f"Set it in {Home.find().settings}",
        )


def _given(flags: Mapping[str, Any]) -> dict[str, Any]:
    return _checked({k: v for k, v in flags.items() if v is not None and v != ()}, "")


def _vacated(source: Mapping[str, Any]) -> dict[str, Any]:
    """Clear the earlier choice of solver or reviewer when a later source makes its own."""
    vacated: dict[str, Any] = {n: None for seat in _SEATS if source.keys() & seat for n in seat}
    return vacated | ({"tester": True} if "tester_cmd" in vacated else {})


def _user_values(home: Home, root: Path | None) -> dict[str, Any]:
    try:
        table = _parse(home.settings.read_bytes(), str(home.settings))
    except FileNotFoundError:
        return {}
    projects = table.pop("project", {})
    if not isinstance(projects, dict) or not all(isinstance(t, dict) for t in projects.values()):
        raise UsageError(f"{home.settings}: `project` is malformed", 'Write [project."/its/path"]')
    values = _checked(table, str(home.settings))
    for path, own in projects.items():
        if Path(path).expanduser().resolve() == root:
            own = _checked(own, str(home.settings))
            values |= _vacated(own) | own
    return values


def _project_values(read: Callable[[str], bytes | None]) -> tuple[dict[str, Any], str]:
    if (data := read("arena.toml")) is not None:
        table = _parse(data, "arena.toml")
        return _checked(_tool_table(table) or table, "arena.toml"), "arena.toml"
    data = read("pyproject.toml")
    # A broken pyproject.toml may be the very task, so it matters only if it speaks of Arena.
    if data is None or "tool.arena" not in decode(data):
        return {}, ""
    return _checked(_tool_table(_parse(data, "pyproject.toml")), "pyproject.toml"), "pyproject.toml"


def _tool_table(table: dict[str, Any]) -> dict[str, Any]:
    tool = table.get("tool")
    own = tool.get("arena") if isinstance(tool, dict) else None
    return own if isinstance(own, dict) else {}


def _trusted(
    values: dict[str, Any],
    source: str,
    own: Mapping[str, Any],
    home: Home,
    warn: Callable[[str], None],
) -> dict[str, Any]:
    refused = [name for name in values if name in _USER_ONLY]
    if "base_url" in values and "base_url" not in own:
        # Without its endpoint, the project's model would go to a provider that nobody chose.
        refused += [name for name in _MODELS if name in values]
    if refused:
        warn(
            f"Ignored in {source}, since a project cannot set them: {', '.join(refused)}. "
            f"Give them as flags or in {home.settings}."
        )
    return {name: value for name, value in values.items() if name not in refused}


def _parse(data: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(decode_saved(data, source))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}", "Mend that line") from None


def _checked(table: Mapping[str, Any], source: str) -> dict[str, Any]:
    """Give each value its field's name and shape. An empty `source` means flags."""
    defaults = {f.name: f.default for f in dataclasses.fields(Settings)}
    values: dict[str, Any] = {}
    for key, value in table.items():
        name = key.replace("-", "_")
        name = _ALIASES.get(name, name)
        if name in ("no_sandbox", "no_tester") and isinstance(value, bool):
            name, value = name.removeprefix("no_"), not value
        where = f"{source}: `{key}`" if source else "--" + name.replace("_", "-")
        if name not in defaults:
            near = difflib.get_close_matches(name, defaults, n=1)
            remedy = f"Did you mean `{near[0]}`?" if near else "See docs/settings.md"
            raise UsageError(f"{where} is not a setting", remedy)
        values[name] = (value,) if isinstance(value, str) and defaults[name] == () else value
        try:
            msgspec.convert({name: values[name]}, Settings)
        except msgspec.ValidationError as error:
            raise UsageError(f"{where} cannot be {value!r}", _expectation(error)) from None
    return values


def _expectation(error: msgspec.ValidationError) -> str:
    text = str(error).partition(" - at ")[0]
    if "matching regex" in text:
        return "Give a value that is not empty"
    return "Choose simple, medium or complex" if "enum" in text else text


def _consistent(settings: Settings) -> Settings:
    for seat in _SEATS:
        if len(filled := [name for name in seat if getattr(settings, name)]) > 1:
            flags = " and ".join("--" + name.replace("_", "-") for name in filled)
            raise UsageError(f"{flags} fill the same seat", "Give only one of them")
    if (settings.clean_rounds or 1) > settings.max_rounds:
        raise UsageError("--clean-rounds is above --max-rounds", "Raise --max-rounds")
    return settings
