"""Asks before anything is tried that lets a check reach further, or demands less of it."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from arena.core.text import one_line
from arena.init.plan import Plan
from arena.settings import Settings
from arena.system.secrets import without_secrets
from arena.workspace.confinement import credentials

MEANINGS = {
    "setup": "It installs the project's dependencies, in the sandbox but with your network.",
    "carry": "The checks could read this ignored file.",
    "allow_env": "The checks would be given this variable.",
    "allow_read": "The checks could read this path.",
    "allow_write": "The checks could change what is in this folder.",
    "allow_network": "The checks, and the code that a model wrote, could use your network.",
}


@dataclass(frozen=True)
class Question:
    name: str
    # The line that would stand in a settings file.
    setting: str
    meaning: str
    # `--yes` does not answer it.
    needs_a_person: bool = False

    @classmethod
    def about(cls, name: str, value: object, meaning: str, needs_a_person: bool) -> "Question":
        line = f"{name} = {json.dumps(value, ensure_ascii=False)}"
        return cls(name, without_secrets(line), meaning, needs_a_person)

    def __str__(self) -> str:
        return f"{one_line(self.setting, 2000)}\n  {self.meaning}"


# None where there is nobody to answer.
Ask = Callable[[Question], bool | None]


@dataclass
class Consent:
    ask: Ask
    answers: dict[Question, bool | None] = field(default_factory=dict)

    @property
    def unanswered(self) -> list[Question]:
        return [question for question, answer in self.answers.items() if answer is None]

    def agrees(self, question: Question) -> bool:
        if question not in self.answers:
            self.answers[question] = self.ask(question)
        return bool(self.answers[question])

    def allows(self, plan: Plan, settings: Settings, is_network_open: bool) -> bool:
        return all(map(self.agrees, _questions(plan, settings, is_network_open)))


def _questions(plan: Plan, settings: Settings, is_network_open: bool) -> Iterator[Question]:
    """List what the plan needs agreed. What could leak a secret needs a person, not `--yes`."""
    merged = plan.over(settings)
    is_online = is_network_open or merged.allow_network
    has_secret = any(_is_secret(name) for name in merged.allow_env)
    has_files = bool(merged.allow_read or any(map(_may_hold_secrets, merged.carry)))

    def question(name: str, value: object, could_leak: object) -> Question:
        warning = " A secret and the network would then meet." if could_leak else ""
        return Question.about(name, value, MEANINGS[name] + warning, bool(could_leak))

    if plan.setup:
        yield question("setup", plan.setup, has_secret)
    for name in plan.allow_env:
        yield question("allow_env", [name], _is_secret(name) and (is_online or merged.setup))
    for path in plan.carry:
        yield question("carry", [path], is_online and _may_hold_secrets(path))
    for path in plan.allow_read:
        yield question("allow_read", [path], (is_online or merged.setup) and _is_private(path))
    for path in plan.allow_write:
        # What a check leaves there, the user's own programs may run.
        yield Question.about("allow_write", [path], MEANINGS["allow_write"], _is_private(path))
    if plan.allow_network:
        yield question("allow_network", True, has_secret or has_files)


def _is_secret(variable: str) -> bool:
    return credentials.is_secret(variable, os.environ.get(variable, ""))


def _may_hold_secrets(path: str) -> bool:
    return any(word in path.lower() for word in ("env", "secret", "cred", "key", ".pem", "token"))


def _is_private(name: str) -> bool:
    """Tell whether the path is, holds or lies in the user's settings or keys."""
    path, home = Path(name).expanduser().resolve(), Path.home().resolve()
    top = path.relative_to(home).parts[:1] if path.is_relative_to(home) else ()
    is_hidden = any(part.startswith(".") and part != ".cache" for part in top)
    stores = [store.resolve() for store in credentials.stores()]
    is_near = any(path.is_relative_to(one) or one.is_relative_to(path) for one in stores)
    return is_hidden or is_near or _may_hold_secrets(path.name)
