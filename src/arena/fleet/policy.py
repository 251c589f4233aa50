"""Decides which settings come from a run, and which from the worker."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from arena.core.errors import SetupError, UsageError
from arena.settings import Settings, restore

# Where the worker's keys are sent, what they cost, and how far a check can reach.
_WORKERS_OWN = (
    *("base_url", "seats", "prices", "provider_concurrency", "request_timeout", "browser"),
    "extra_body",
    *("sandbox", "allow_env", "allow_read", "allow_write", "allow_network", "allow_fetch"),
    *("agent_read", "agent_write", "agent_env", "check_memory", "check_disk", "check_processes"),
)
# These run with the worker's environment and network, and so with its keys.
_COMMANDS = ("solver_cmd", "agent", "reviewer_cmd", "reviewer_agent", "tester_cmd", "tester_agent")
# A worker fills a group only if the run leaves all of it open.
_DEFAULTS = (
    ("model", "strong_model", "solver_cmd", "agent"),
    ("model", "reviewer_model", "reviewer_cmd", "reviewer_agent"),
    ("tester_model", "tester_cmd", "tester_agent"),
    ("referee_model",),
    ("context_tokens",),
    ("tool_calls",),
    ("vision",),
    *((name,) for name in ("reply_tokens", "reasoning_effort", "temperature", "small")),
)


def refuse_workers_flags(flags: Mapping[str, Any]) -> None:
    """Refuse flags that only a worker may set. An ignored --base-url would misdirect the task."""
    for name in (name for name in _WORKERS_OWN if flags.get(name) is not None):
        flag = "--no-sandbox" if name == "sandbox" else f"--{name.replace('_', '-')}"
        raise UsageError(f"On the fleet, {flag} is each worker's own", "Give it to `arena worker`")


def on_worker(stored: Mapping[str, Any], own: Settings, allow_commands: bool) -> Settings:
    asked = restore(stored, {}, own)
    for name in _COMMANDS:
        if getattr(asked, name) not in (None, getattr(own, name)) and not allow_commands:
            flag = f"--{name.replace('_', '-')}"
            raise SetupError(
                f"The run's {flag} would see this worker's keys",
                f"Start the workers with the same {flag}, or with --allow-commands",
            )
    open_groups = (g for g in _DEFAULTS if all(getattr(asked, name) is None for name in g))
    taken = (*_WORKERS_OWN, *(name for group in open_groups for name in group))
    settings = replace(asked, **{name: getattr(own, name) for name in taken})
    # A worker started with --no-tester gives none by default; one that the run names still works.
    is_named = any((asked.tester_model, asked.tester_cmd, asked.tester_agent))
    tester = asked.tester and (own.tester or is_named)
    return replace(settings, model=settings.model or own.model, tester=tester)
