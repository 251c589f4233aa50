"""Decides how much of a project's files takes effect, since a cloned project is not trusted."""

import dataclasses
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from arena.settings.parsing import Values, added
from arena.settings.schema import DEFAULTS, USER_ONLY
from arena.settings.sources import ProjectFile
from arena.settings.trust import Proposal

MODELS = tuple(name for name in DEFAULTS if name.endswith("model"))
_LIMITS = (
    *(name for name in DEFAULTS if name.startswith("max_")),
    *("check_timeout", "request_timeout", "provider_concurrency", "attempts"),
)
SPENDING = ("max_cost", "max_tokens")
_AGENTS = ("agent", "reviewer_agent", "tester_agent")
# These play no part in `verify`.
_FOR_RUNS = ("tier", "phases", "attempts", "solver", "model", "strong_model")


def proposals(file: ProjectFile) -> Iterator[Proposal]:
    """List the file's values that some command takes only on trust."""
    for name, value in file.values.items():
        is_proposal = file.is_unseen or is_costly(name, value) or _raises_spending(name, value)
        if is_proposal and name not in USER_ONLY:
            yield Proposal(file.path, name, value)


def is_costly(name: str, value: Any) -> bool:
    """Tell whether it would spend the user's key, or run a command with their network."""
    if name in MODELS:
        return bool(value) and value.partition(":")[0].strip().lower() != "local"
    return name == "setup" and bool(value)


def is_used_by_verify(name: str, values: Values) -> bool:
    if name == "model":
        return bool(values.get("reviewers")) and not values.get("reviewer_model")
    return name not in _FOR_RUNS and (name != "tester_model" or values.get("tester", True))


@dataclasses.dataclass(frozen=True)
class Rules:
    # What the user chose, in their own file, the environment and flags.
    own: Values
    own_file: str
    is_trusted: Callable[[Proposal], bool]
    warn: Callable[[str], None]

    def allowed(self, file: ProjectFile) -> Values:
        """Leave out what a project may not set at all, and any limit above the user's."""
        refused = [name for name in file.values if name in USER_ONLY]
        if "base_url" in file.values and "base_url" not in self.own:
            # Without its endpoint, the project's model would go to a provider that nobody chose.
            refused += [name for name in MODELS if name in file.values]
        remedy = f"Give them as flags or in {self.own_file}"
        self._say(file, refused, "a project cannot set them", remedy)
        raised = [n for n in _LIMITS if n in file.values and self._exceeds_own(n, file.values[n])]
        self._say(file, raised, "a project cannot raise a limit that you set", "Raise your own")
        return {n: value for n, value in file.values.items() if n not in (*refused, *raised)}

    def stricter(self, file: ProjectFile, so_far: Values, verifying: bool) -> Values:
        """Take from an unseen file what is trusted, and what can only make `verify` stricter."""
        values, held = {}, []
        for name, value in file.values.items():
            is_trusted = self.is_trusted(Proposal(file.path, name, value))
            # A costly value is refused later, by name.
            if is_trusted or is_costly(name, value) or _is_stricter(name, value, so_far):
                values[name] = value
            elif name != "checks" and not (verifying and name in _FOR_RUNS):
                held.append(name)
        if "checks" in file.values.keys() - values.keys():
            # As `checks` they would replace the project's own tests, and count as the user's proof.
            values["extra_checks"] = added(values.get("extra_checks", ()), file.values["checks"])
        why = "git ignores the file and they could make `verify` less strict"
        self._say(file, held, why, "Run `arena trust` to agree to them")
        return values

    def overspending(self, file: ProjectFile, merged: Values) -> list[str]:
        """Name the limits that the file raises above their defaults, while a seat is paid for."""
        is_paid = any(is_costly(n, merged.get(n)) for n in MODELS) or any(map(merged.get, _AGENTS))
        names = [
            name
            for name, value in file.values.items()
            if is_paid and name not in self.own and merged.get(name) == value
            if _raises_spending(name, value)
            and not self.is_trusted(Proposal(file.path, name, value))
        ]
        self._say(file, names, "they raise what may be spent", "Run `arena trust` to agree to them")
        return names

    def _exceeds_own(self, name: str, value: float) -> bool:
        return self.own.get(name) is not None and value > self.own[name]

    def _say(self, file: ProjectFile, names: Sequence[str], why: str, remedy: str) -> None:
        if names:
            self.warn(f"Ignored in {file.path}, since {why}: {', '.join(names)}. {remedy}.")


def _raises_spending(name: str, value: Any) -> bool:
    return name in SPENDING and bool(value > DEFAULTS[name])


def _is_stricter(name: str, value: Any, so_far: Values) -> bool:
    now = so_far.get(name, DEFAULTS[name])
    if name in _LIMITS:
        return now is None or bool(value <= now)
    if name == "clean_rounds":
        return bool(value >= (now or 1))
    is_turned_on = name in ("strict_review", "render") and bool(value)
    return name in ("extra_checks", "protect") or value == now or is_turned_on
