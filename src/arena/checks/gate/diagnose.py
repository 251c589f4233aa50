"""Stops for a program that is not installed, and hints at a setting where a check fails."""

import re
from pathlib import Path

from arena.checks.obstacles.finding import read_from
from arena.checks.obstacles.preparation import never_ran
from arena.core.errors import SetupError
from arena.core.evidence import CheckRun
from arena.core.task import Task
from arena.workspace.workspace import Workspace

_NOT_FOUND = re.compile(
    r"(?m)^(?:\S*sh: (?:line )?\d+|\S*sh|make(?:\[\d+\])?|\S*env|pyenv): "
    r"(?:exec: )?['‘]?([^\s:'’]+)['’]?: "
    r"(?:command not found|not found|No such file or directory)$"
)
_NO_MODULE = re.compile(r"(?m)^\S*python[\d.]*: No module named '?(\w+)'?$")
_TOOLS = frozenset(
    "pytest nose2 tox nox coverage mypy ruff flake8 pylint black isort pyright behave".split()
)


def require_programs(run: CheckRun, workspace: Workspace, secret: bool = False) -> None:
    """Raise if the run failed for want of a program. A holdout's text is kept secret."""
    if run.passed or run.tests or never_ran(run):
        return
    name = _absent_program(run)
    if name is None:
        return
    if secret:
        raise SetupError("A held-out check needs a program that is not installed", "Install it")
    remedy = "Install it and put it on PATH, or correct the check"
    if (workspace.project.root / workspace.project.folder / "package.json").exists():
        remedy = "Install it (`npm install`, if the project lists it), or correct the check"
    if workspace.settings.setup:
        remedy = "Have `setup` install it, or correct the check"
    raise SetupError(f"The check `{run.command}` needs {name}, which is not installed", remedy)


def _absent_program(run: CheckRun) -> str | None:
    for name in _NO_MODULE.findall(run.output):
        if name in _TOOLS:
            return f"the Python module {name}"
    if run.exit_code != 127 and not re.search(r"Error 127|^pyenv: ", run.output, re.MULTILINE):
        return None
    for name in _NOT_FOUND.findall(run.output):
        is_installed_path = name.startswith("/") or re.search(r"venv/bin/|node_modules/", name)
        # `./build.sh`, or `build.sh` after `bash`, may be what the task is to create.
        is_own = "/" in name or Path(name).suffix in (".sh", ".py", ".js", ".bash")
        if is_installed_path or (not is_own and _is_asked_for(name, run)):
            return str(name)
    return None


def _is_asked_for(name: str, run: CheckRun) -> bool:
    """Tell whether the check itself runs the program. In a script, the name may be the bug."""
    said = re.search(
        rf"(?m)^(\S+): (?:(?:line )?\d+: )?(?:exec: )?\W?{re.escape(name)}\W?: ", run.output
    )
    return said is not None and not said[1].endswith((".sh", ".bash"))


def hint(run: CheckRun, workspace: Workspace, task: Task) -> str:
    """Name a setting that would help, if the failure looks like the sandbox's doing."""
    found = None if run.passed or never_ran(run) else read_from(run, workspace)
    return (
        task.say("gate.if_check_needs", setting=found.assignment) if found and found.setting else ""
    )
