"""Finds how a Python project is installed: by uv, Poetry, PDM, Pipenv, tox or pip."""

import configparser
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from arena.checks.ecosystems.base import Install
from arena.checks.ecosystems.folder import Folder

CheckWith = Callable[[str], str]

# For each lock file: its program, the usual install, and one with every optional part.
_MANAGERS = {
    "uv.lock": ("uv", "uv sync", "uv sync --all-extras --all-groups"),
    "poetry.lock": ("poetry", "poetry install", "poetry install --all-extras"),
    "pdm.lock": ("pdm", "pdm install", "pdm install -G :all"),
    "Pipfile.lock": ("pipenv", "PIPENV_VENV_IN_PROJECT=1 pipenv install --dev"),
}
_FOR_TESTS = re.compile(r"(?i)(?<![a-z])test(s|ing)?(?![a-z])")
_FOR_DEVELOPERS = re.compile(r"(?i)(?<![a-z])(dev(el(op(ment)?)?)?|local|ci|all)(?![a-z])")
_REQUIREMENTS = re.compile(r"(tests?/)?[^/]*requirements[^/]*\.txt|requirements/[^/]+\.txt")
_MAIN = ("requirements.txt", "requirements/base.txt", "requirements/common.txt")


def find(folder: Folder, check_with: CheckWith) -> Iterator[Install]:
    managed, tox = list(_managed(folder, check_with)), list(_tox(folder))
    uses_tox = own_venv(folder) is None and not managed
    pip = _pip(folder, check_with(".venv/bin/python"))
    return iter(dict.fromkeys([*tox, *pip] if uses_tox else [*managed, *pip, *tox]))


def own_venv(folder: Folder) -> Path | None:
    places = (up for up in (folder.here, *folder.here.parents) if up.is_relative_to(folder.root))
    venvs = (place / name for place in places for name in (".venv", "venv", "env"))
    return next((venv for venv in venvs if (venv / "bin/python").exists()), None)


def requirements(folder: Folder) -> list[str]:
    return [path for path in folder.files if _REQUIREMENTS.fullmatch(path)]


def _managed(folder: Folder, check_with: CheckWith) -> Iterator[Install]:
    for lock, (program, *commands) in _MANAGERS.items():
        top = folder.holder(lock)
        if top is None and folder.table("pyproject.toml", "tool", program):
            top = folder
        if top is None or not shutil.which(program):
            continue
        is_workspace = program == "uv" and top.table("pyproject.toml", "tool", "uv", "workspace")
        python = shlex.quote(os.path.relpath(top.here / ".venv/bin/python", folder.here))
        for command in commands:
            yield Install(command + " --all-packages" * bool(is_workspace), check_with(python))


def _tox(folder: Folder) -> Iterator[Install]:
    """Install once and in place, so that each check needs no network and reads the candidate."""
    sections = folder.text("tox.ini", "setup.cfg", "pyproject.toml")
    has_tox = folder.has("tox.toml") or re.search(r"(?m)^\[(testenv|tool\.tox)\b", sections)
    if not has_tox or not shutil.which("tox"):
        return
    used = sorted(path.name for path in folder.here.glob(".tox/*/"))
    names = [name for name in used if re.fullmatch(r"(py\d*|3\.\d+)(-[\w.-]+)?", name)]
    for name in dict.fromkeys([*names[-1:], "py", "py{}{}".format(*sys.version_info)]):
        tox = f"tox -e {name} --develop"
        yield Install(f"{tox} --notest", f"{tox} --skip-pkg-install")


def _pip(folder: Folder, check: str) -> Iterator[Install]:
    create = f"{_python(folder)} -m venv .venv && "
    narrow = _wanted(folder, _FOR_TESTS.search)
    wide = _wanted(folder, lambda name: _FOR_TESTS.search(name) or _FOR_DEVELOPERS.search(name))
    # What a developer installs is more than tests need, but many projects list nothing else.
    for words in (narrow, wide):
        # Only a recent pip reads dependency groups.
        upgrade = ".venv/bin/pip install -U pip && " * ("--group" in words)
        named = shlex.join([*words, *["pytest"] * (" -m pytest" in check)])
        if named:
            yield Install(f"{create}{upgrade}.venv/bin/pip install {named}", check, not words)


def _wanted(folder: Folder, is_wanted: Callable[[str], object]) -> list[str]:
    """Give pip's words for the project itself, and for the optional parts that are wanted."""
    words = []
    if _is_package(folder):
        extras = ",".join(filter(is_wanted, _extras(folder)))
        words += ["-e", f".[{extras}]" if extras else "."]
    for group in filter(is_wanted, folder.table("pyproject.toml", "dependency-groups")):
        words += ["--group", group]
    for path in requirements(folder):
        words += ["-r", path] if path in _MAIN or is_wanted(path) else []
    return words


def _is_package(folder: Folder) -> bool:
    tables = folder.table("pyproject.toml")
    return folder.has("setup.py") or "project" in tables or "build-system" in tables


def _extras(folder: Folder) -> Iterable[str]:
    names = list(folder.table("pyproject.toml", "project", "optional-dependencies"))
    settings = configparser.ConfigParser(interpolation=None)
    try:
        settings.read_string(folder.text("setup.cfg"))
        names += settings.options("options.extras_require")
    except configparser.Error:
        script = folder.text("setup.py")
        names += re.findall(r"""["']([\w-]+)["']\s*:""", script) if "extras_req" in script else []
    return dict.fromkeys(names)


def _python(folder: Folder) -> str:
    """Name the version that the user's own environment has, if they have one."""
    venv = own_venv(folder)
    versions = (path.name for path in venv.glob("lib/python3*")) if venv else ()
    return shlex.quote(next(filter(shutil.which, versions), "python3"))
