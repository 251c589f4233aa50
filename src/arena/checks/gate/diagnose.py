"""Tells a check that cannot run here from one that fails, and names the setting that would help."""

import os
import re
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.evidence import CheckRun
from arena.core.task import Task
from arena.core.text import one_line
from arena.workspace.environment.built import SERVICE_FAILED, SETUP_FAILED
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
_NETWORK = re.compile(
    r"Temporary failure in name resolution|Name or service not known|Network is unreachable"
    r"|Could not resolve (host|proxy)|\b(EAI_AGAIN|ENOTFOUND|ENETUNREACH)\b"
    r"|dial tcp.*(lookup|unreachable)"
    r"|Couldn't resolve host|Connection refused|ECONNREFUSED",
    re.IGNORECASE,
)
_ABSENT = r"No such file|ENOENT|not found|does not exist|can't open|cannot open|Cannot find"


def require_programs(run: CheckRun, workspace: Workspace, secret: bool = False) -> None:
    """Raise if the run failed for want of a program. A holdout's text is kept secret."""
    if run.passed or run.tests:
        return
    if run.output.startswith((SETUP_FAILED, SERVICE_FAILED)) and not secret:
        first, _, said = run.output.removeprefix("[Arena] ").partition("\n")
        raise SetupError(f"{first} {one_line(said[-600:], 600)}", "Mend it, and run the task again")
    name = _absent_program(run)
    if name is None:
        return
    if secret:
        raise SetupError("A held-out check needs a program that is not installed", "Install it")
    remedy = "Install it and put it on PATH, or correct the check"
    if (workspace.project.root / workspace.project.folder / "package.json").exists():
        remedy = "Install it (`npm install`, if the project lists it), or correct the check"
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
    settings, text = workspace.settings, run.output
    sandboxed = workspace.isolation != "none"
    setting = None
    if run.passed:
        return ""
    if sandboxed and not settings.allow_network and _NETWORK.search(text):
        setting = "allow_network = true"
    elif variable := _withheld_variable(run, workspace):
        setting = f'allow_env = ["{variable}"]'
    elif ignored := _left_behind(run, workspace):
        setting = f'carry = ["{ignored}"]'
    elif sandboxed and (path := _outside(text, "Read-only file system|EROFS", workspace)):
        setting = f'allow_write = ["{path if path.is_dir() else path.parent}"]'
    elif sandboxed and (path := _outside(text, _unseen(workspace), workspace)):
        setting = (
            f'allow_read = ["{path}"]' if path.exists() else f'allow_write = ["{path.parent}"]'
        )
    if setting is None:
        return ""
    return task.say("gate.if_check_needs", setting=setting)


def _withheld_variable(run: CheckRun, workspace: Workspace) -> str | None:
    complaints = r"KeyError|unbound|not set|unset|undefined|missing|required|environ|getenv|\benv\b"
    lines = [line for line in run.output.splitlines() if re.search(complaints, line, re.IGNORECASE)]
    names = re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", "\n".join(lines))
    names += re.findall(r"\$\{?([A-Z][A-Z0-9_]{2,})", run.command)
    given = {*workspace.toolchain.env, "PWD", "TERM", "NO_COLOR", "SHELL", "SHLVL"}
    return next((name for name in names if name in os.environ and name not in given), None)


def _left_behind(run: CheckRun, workspace: Workspace) -> str | None:
    """Find a file that the user has and the checkout lacks, because git ignores it."""
    project = workspace.project
    lines = [line for line in run.output.splitlines() if re.search(_ABSENT, line)]
    names = re.findall(r"[\w./-]*\w", "\n".join(lines))[:200]
    for module in re.findall(r"No module named '([\w.]+)'", run.output):
        stem = module.replace(".", "/")
        names += [f"{stem}.py", f"src/{stem}.py"]
    files = workspace.store.files(run.tree)
    for name in dict.fromkeys(names):
        path = Path(os.path.normpath(project.root / project.folder / name))
        if len(name) < 250 and path.is_relative_to(project.root) and path.is_file():
            relative = path.relative_to(project.root).as_posix()
            is_given = relative in files or relative.startswith(workspace.toolchain.carried)
            if not is_given and project.git_dir and _is_ignored(relative, workspace):
                return relative
    return None


def _is_ignored(path: str, workspace: Workspace) -> bool:
    return bool(workspace.project.git("check-ignore", "--", path, allow=(0, 1, 128)))


def _unseen(workspace: Workspace) -> str:
    """A sandbox that cannot mount denies what the others leave out."""
    return _ABSENT if workspace.can_mount else f"{_ABSENT}|Permission denied|EACCES|not permitted"


def _outside(text: str, complaint: str, workspace: Workspace) -> Path | None:
    lines = [line for line in text.splitlines() if re.search(complaint, line)]
    shown = workspace.toolchain.paths if complaint.startswith(_ABSENT) else ()
    for name in re.findall(r"(?<![\w.])/[\w./@+-]{1,250}(?!\S*: (?:line )?\d)", "\n".join(lines)):
        path = Path(name)
        is_seen = any(path.is_relative_to(folder) for folder in (workspace.project.root, *shown))
        is_there = os.access(path, os.F_OK) or (
            len(path.parts) > 3 and os.access(path.parent, os.F_OK)
        )
        is_there |= path.parent == Path("/tmp") and not workspace.can_mount
        if not is_seen and is_there and not name.startswith(("/bin/", "/usr/bin/")):
            return path
    return None
