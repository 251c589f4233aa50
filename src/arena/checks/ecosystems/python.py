"""Finds a Python project's tests: pytest, unittest or Django's runner."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from arena.checks.ecosystems import python_installs
from arena.checks.ecosystems.base import Ecosystem, Install
from arena.checks.ecosystems.folder import Folder
from arena.languages.paths import name_of

_PYTEST_SETTINGS = ("pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini")
_NEEDS_PYTEST = re.compile(r"(?m)^(async )?def test|^\s*(import|from) pytest\b")
_USES_DJANGO = re.compile(r"(?m)^\s*(from|import) (django|rest_framework)\b")
_DJANGO_SCRIPTS = ("runtests.py", "run_tests.py", "tests/runtests.py")


class Python(Ecosystem):
    manifests = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "manage.py")
    always_reports = True

    def check(self, folder: Folder) -> str | None:
        python, has_pytest = _interpreter(folder)
        command = _command(folder, python, has_pytest)
        if command and not has_pytest and "/" not in python and shutil.which("pytest"):
            return command.replace(f"{python} -m pytest", "pytest")
        return command

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        def check_with(python: str) -> str:
            return _command(folder, python, "pytest" in check and _is_declared(folder)) or check

        return python_installs.find(folder, check_with)

    def stops_at_failure(self, folder: Folder, check: str) -> bool:
        stopping = r"addopts\s*=[^=]*(\W-[a-z]*x\b|--maxfail|--exitfirst)"
        return "tox -e" in check or bool(re.search(stopping, folder.text(*_PYTEST_SETTINGS)))

    def variants(self, folder: Folder, check: str) -> Iterator[str]:
        django = re.search(r"(\S+ manage\.py) test", check)
        if django and "collectstatic" not in check:
            yield check.replace(django[0], f"{django[1]} collectstatic --noinput && {django[0]}")
        names = [name_of(path) for path in folder.files if name_of(path).startswith("test_")]
        # The members of a workspace often give their tests the same names.
        if check.endswith("pytest -q") and len(set(names)) < len(names):
            yield f"{check} --import-mode=importlib"
        has_sources = any(p.startswith("src/") and p.endswith(".py") for p in folder.files)
        if has_sources and "PYTHONPATH=" not in check:
            yield f"PYTHONPATH=src {check}"


def _command(folder: Folder, python: str, has_pytest: bool) -> str | None:
    sources = [path for path in folder.files if path.endswith(".py")]
    tests = [p for p in sources if re.fullmatch(r"test_.*\.py|.*_test\.py", name_of(p))]
    others = [p for p in sources if name_of(p) in ("tests.py", "test.py")]
    texts = folder.texts(tests or others)
    if not any(re.search(r"(?m)^\s*(async )?def test|^class \w*Test", text) for text in texts):
        return None
    needs_pytest = any(map(_NEEDS_PYTEST.search, texts))
    is_django = _manage(folder) or any(map(_USES_DJANGO.search, texts))
    if is_django and not needs_pytest and not _has_pytest_django(folder):
        if command := _django(folder, python):
            return command
    elif not (is_django or has_pytest or needs_pytest):
        return f"{python} -m unittest{_unittest_start(folder, tests or others)}"
    return f"{python} -m pytest {shlex.join(['-q', *([] if tests else others)])}"


def _manage(folder: Folder) -> str | None:
    """Find Django's `manage.py`, at the top or one folder down."""
    found = sorted((p for p in folder.files if re.fullmatch(r"([^/]+/)?manage\.py", p)), key=len)
    return next((path for path in found if "django" in folder.text(path).lower()), None)


def _has_pytest_django(folder: Folder) -> bool:
    """Tell whether pytest is told of Django's settings, without which it cannot run such tests."""
    settings = re.compile(r"(?ms)^\[(tool[.:])?pytest[^\n]*(?:(?!^\[).)*?(DJANGO_SETTINGS|--ds\b)")
    setup = folder.text("conftest.py", "tests/conftest.py")
    return any(map(settings.search, folder.texts(_PYTEST_SETTINGS))) or "django" in setup.lower()


def _django(folder: Folder, python: str) -> str | None:
    manage = _manage(folder)
    if manage == "manage.py":
        return f"{python} manage.py test"
    if script := next(filter(folder.has, _DJANGO_SCRIPTS), None):
        return f"{python} {script}"
    shape = r"(\w+/)?(tests?/(test_)?|test_)settings\.py"
    if settings := next((path for path in folder.files if re.fullmatch(shape, path)), None):
        return f"{python} -m django test --settings={settings[:-3].replace('/', '.')}"
    if manage:
        # Django looks for tests below the folder that it is run in.
        inner = folder.at(f"{manage}/..")
        return inner.run_from(folder.path, f"{'../' * ('/' in python)}{python} manage.py test")
    return None


def _is_declared(folder: Folder) -> bool:
    """Tell whether the project itself uses pytest, which the user may merely have."""
    named = folder.text(*_PYTEST_SETTINGS, "setup.py", *python_installs.requirements(folder))
    return "pytest" in named or any(name_of(path) == "conftest.py" for path in folder.files)


def _interpreter(folder: Folder) -> tuple[str, bool]:
    if venv := python_installs.own_venv(folder):
        python = venv / "bin/python"
        return shlex.quote(os.path.relpath(python, folder.here)), _has_pytest(python)
    name = "python" if shutil.which("python") else "python3"
    found = shutil.which(name)
    return name, found is not None and _has_pytest(Path(found))


def _has_pytest(python: Path) -> bool:
    """Look at the files only: the project's interpreter must not run outside the sandbox."""
    prefix = python.parent.parent
    return (python.parent / "pytest").exists() or any(prefix.glob("lib/python3*/*-packages/pytest"))


def _unittest_start(folder: Folder, tests: list[str]) -> str:
    """Point discovery at the tests: by default it enters only packages, and reads only test*.py."""
    first = PurePosixPath(min(tests, key=lambda path: path.count("/")))
    is_reached = all(folder.has(f"{up}/__init__.py") for up in first.parents[:-1])
    words = [] if is_reached else ["-s", str(first.parent)]
    words += [] if first.name.startswith("test") else ["-p", "*_test.py"]
    return f" discover {shlex.join(words)}" if words else ""
