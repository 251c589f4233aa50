"""Names every setting, with its type, its default and who may give it."""

import dataclasses
import re
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeVar

import msgspec

from arena.core.budget import Budget
from arena.core.codec import dump
from arena.core.task import Tier
from arena.settings.models import Effort, Seat, SeatSettings, Temperature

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
    # These can refuse a change, and prove nothing.
    extra_checks: _Accumulating[_Words] = ()
    holdouts: _UserOnly[_Accumulating[_Words]] = ()
    allow_failing: _Accumulating[_Words] = ()
    protect: _Accumulating[_Words] = ()
    unprotect: _Accumulating[_Words] = ()
    waive: _Accumulating[_Words] = ()
    check_timeout: _Seconds = 600.0
    # Whether pages and pictures that a change alters are drawn, and must be seen.
    render: bool = True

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
    reply_tokens: _Count | None = None
    reasoning_effort: Effort | None = None
    temperature: Temperature | None = None
    extra_body: _UserOnly[dict[str, Any] | None] = None
    tool_calls: bool | None = None
    vision: bool | None = None
    small: _UserOnly[bool | None] = None
    seats: _UserOnly[dict[Seat, SeatSettings]] = field(default_factory=dict)
    # Refuses a hosted model that has no price. Setting `max_cost` turns it on.
    require_price: _UserOnly[bool] = False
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
    setup: str | None = None
    services: _Words = ()
    carry: _Accumulating[_Words] = ()
    allow_env: _UserOnly[_Accumulating[_Words]] = ()
    allow_read: _UserOnly[_Accumulating[_Words]] = ()
    allow_write: _UserOnly[_Accumulating[_Words]] = ()
    allow_network: _UserOnly[bool] = False
    agent_read: _UserOnly[_Accumulating[_Words]] = ()
    agent_write: _UserOnly[_Accumulating[_Words]] = ()
    agent_env: _UserOnly[_Accumulating[_Words]] = ()
    # In megabytes. None is half of the machine's memory.
    check_memory: _UserOnly[_Count | None] = None
    check_disk: _UserOnly[_Count] = 20_000
    check_processes: _UserOnly[_Count] = 1000
    allow_fetch: _UserOnly[bool] = False
    browser: _UserOnly[str | None] = None

    journal_url: _Connection[str | None] = None
    journal_name: _Connection[str | None] = None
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
        values = {name: value for name, value in dump(self).items() if name not in CONNECTIONS}
        for table in (values, *values["seats"].values()):
            if table.get("base_url"):
                table["base_url"] = re.sub("//[^/]*@", "//", table["base_url"])
        return values


def _marked(rule: str) -> tuple[str, ...]:
    fields = dataclasses.fields(Settings)
    return tuple(f.name for f in fields if rule in getattr(f.type, "__metadata__", ()))


USER_ONLY, CONNECTIONS, ACCUMULATING = map(_marked, ("user-only", "connection", "accumulating"))
DEFAULTS = {f.name: f.default for f in dataclasses.fields(Settings)}
# These widen an outside agent's confinement.
FOR_AGENTS = ("agent_read", "agent_write", "agent_env")
