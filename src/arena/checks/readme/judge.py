"""Reports what came of a new README's commands.

A command may fail through no fault of the README: it may name a file of the reader's own, or show
an error on purpose. So a failure is an opinion, which the referee or the user can dismiss.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from arena.checks.builtin.files import NOT_OURS
from arena.checks.readme.commands import Command, commands_in
from arena.checks.readme.session import Ran, run_in_turn
from arena.core.finding import INSTRUCTION, Finding, finding_id
from arena.core.task import Task
from arena.core.text import one_line
from arena.formats.markdown import code
from arena.workspace.sandbox import network_of
from arena.workspace.workspace import Workspace

_MOST_COMMANDS = 25
_NOT_FOUND = 127
# These fetch or install, which the sandbox does not allow, so their failure says nothing.
_INSTALLS = re.compile(
    r"\b(install|sync|ci|sudo|download|venv|virtualenv)\b|://(?!localhost|127\.)"
)


@dataclass
class ReadmeTrial:
    workspace: Workspace
    task: Task
    # The seconds for one command, and a way to ask for those left in the run.
    each: int
    deadline: Callable[[], float]
    notes: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)

    def judge(self, base: str, tree: str, path: str) -> None:
        """Run a README's commands, unless the base's version already gave some."""
        old, new = (self.workspace.store.text(one, path) for one in (base, tree))
        if re.search(NOT_OURS, path) or commands_in(old):
            return
        commands = list(_after_cloning(commands_in(new)))
        runnable = [one for one in commands if not one.is_template][:_MOST_COMMANDS]
        ran = dict(zip(runnable, self._run(tree, path, runnable), strict=False))
        groups: dict[str, list[str]] = {}
        for command, outcome in _outcomes(commands, ran):
            groups.setdefault(outcome, []).append(code(one_line(command.text, 80)))
            if outcome == "failed" and not any(one.file == path for one in self.findings):
                self.findings.append(self._finding(path, command, ran[command]))
        for outcome, texts in groups.items():
            named = ", ".join(dict.fromkeys(texts))
            self.notes.append(
                self.task.say(f"readme.commands_{outcome}", path=path, commands=named)
            )

    def _run(self, tree: str, path: str, commands: list[Command]) -> list[Ran]:
        """Run the commands, but never with a network: a README may say how to publish."""
        workspace, settings = self.workspace, self.workspace.settings
        if not commands or network_of(workspace.isolation, settings.allow_network) == "open":
            return []
        folder, most = str(PurePosixPath(path).parent), min(settings.check_timeout, self.deadline())
        with workspace.checkout(tree) as checkout:
            return run_in_turn(checkout, folder, [one.text for one in commands], self.each, most)

    def _finding(self, path: str, command: Command, ran: Ran) -> Finding:
        shown, say = code(one_line(command.text, 200)), self.task.say
        return Finding(
            id=finding_id(INSTRUCTION, path, command.text),
            severity="P1",
            kind=INSTRUCTION,
            title=say("readme.fails", path=path, command=shown, status=ran.status),
            file=path,
            line=command.line,
            quote=command.text,
            expected=say("readme.expected", output=ran.output),
        )


def _after_cloning(commands: list[Command]) -> Iterator[Command]:
    """Leave out `git clone` and the `cd` after it, since the checkout stands for the clone."""
    for before, command in zip([None, *commands], commands, strict=False):
        enters = before and before.text.startswith("git clone") and command.text.startswith("cd ")
        if not (enters or command.text.startswith("git clone")):
            yield command


def _outcomes(commands: list[Command], ran: dict[Command, Ran]) -> Iterator[tuple[Command, str]]:
    """Name each command's outcome. After an install that failed, no failure is judged."""
    lacks_something = False
    for command in commands:
        status, installs = ran.get(command, Ran(None)).status, _INSTALLS.search(command.text)
        is_absent = status == _NOT_FOUND and "/" not in command.text.split()[0]
        if command not in ran:
            yield command, "not_run"
        elif status is None or status == 0:
            yield command, "running" if status is None else "passed"
        else:
            yield command, "unjudged" if installs or is_absent or lacks_something else "failed"
        lacks_something |= bool(installs) and status != 0
