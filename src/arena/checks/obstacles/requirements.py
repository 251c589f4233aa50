"""Reads what Python's and Node's manifests and lock files ask for.

Cargo, Go, Maven, Gradle and Bundler read their own as they build, and so need no such check.
"""

import configparser
import contextlib
import json
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Literal

from packaging import requirements as pep508
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from arena.languages.paths import name_of

MAIN, LOCKED = "main", "locked"
_VERSION = re.compile(r"([~^=]?)v?(\d+)\.(\d+)\.(\d+)")


@dataclass(frozen=True)
class Requirement:
    kind: Literal["python", "node"]
    # `MAIN`, `LOCKED`, or the name of a list that may not be installed, such as an extra.
    group: str
    name: str
    # A range, or in a lock file each version that it holds.
    wanted: str = ""

    def allows(self, version: str) -> bool:
        if self.group == LOCKED:
            return (
                version.partition("+")[0] in self.wanted.split() or version in self.wanted.split()
            )
        if self.kind == "python":
            with contextlib.suppress(ValueError):
                return SpecifierSet(self.wanted).contains(version, prereleases=True)
            return True
        return _in_npm_range(version, self.wanted)


def _in_npm_range(version: str, wanted: str) -> bool:
    """Judge the forms that npm itself writes. Any other is taken to hold."""
    least, found = _VERSION.fullmatch(wanted), _VERSION.fullmatch(version)
    if not (least and found):
        return True
    low, has = ([int(part) for part in match.groups()[1:]] for match in (least, found))
    first = next((at for at, part in enumerate(low) if part), 2)
    fixed = {"^": first + 1, "~": 2}.get(least[1], 3)
    return has >= low and has[:fixed] == low[:fixed]


def read(path: str, text: str) -> set[Requirement]:
    """List what a file asks for; nothing if it does not parse, which its own tool reports."""
    name = f"requirements-{name_of(path)}" if "/requirements/" in f"/{path}" else name_of(path)
    reader = next((one for pattern, one in _READERS if fnmatchcase(name, pattern)), None)
    try:
        return set(reader(text) if reader else ())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, configparser.Error):
        return set()


def _python(group: str, lines: Iterable[object]) -> Iterator[Requirement]:
    for line in lines:
        with contextlib.suppress(ValueError):
            one = pep508.Requirement(re.split(r"\s(?:#|--hash|\\)", f"{line} ")[0].strip())
            if one.marker is None or one.marker.evaluate({"extra": ""}):
                yield Requirement("python", group, canonicalize_name(one.name), str(one.specifier))


def _pyproject(text: str) -> Iterator[Requirement]:
    data = tomllib.loads(text)
    project = data.get("project", {})
    yield from _python(MAIN, project.get("dependencies", ()))
    for group, lines in (
        project.get("optional-dependencies", {}) | data.get("dependency-groups", {})
    ).items():
        yield from _python(f"[{group}]", (line for line in lines if isinstance(line, str)))
    poetry = data.get("tool", {}).get("poetry", {}).get("dependencies", {})
    yield from _python(MAIN, (n for n in poetry if n != "python" and isinstance(poetry[n], str)))


def _setup_cfg(text: str) -> Iterator[Requirement]:
    parser = configparser.ConfigParser(interpolation=None)
    parser.read_string(text)
    return _python(MAIN, parser.get("options", "install_requires", fallback="").splitlines())


def _setup_py(text: str) -> Iterator[Requirement]:
    listed = re.search(r"""install_requires\s*=\s*\[((?:"[^"]*"|'[^']*'|[^]"'])*)\]""", text)
    quoted = re.findall(r"""(["'])(.+?)\1""", listed[1] if listed else "")
    return _python(MAIN, (line for _, line in quoted))


def _locked(kind: Literal["python", "node"], pins: Iterable[tuple[str, str]]) -> list[Requirement]:
    versions: dict[str, set[str]] = {}
    for name, version in pins:
        versions.setdefault(canonicalize_name(name) if kind == "python" else name, set()).add(
            version
        )
    return [Requirement(kind, LOCKED, name, " ".join(sorted(versions[name]))) for name in versions]


def _python_lock(text: str) -> list[Requirement]:
    data = tomllib.loads(text)
    entries: list[dict[str, Any]] = data.get("package") or data.get("packages", [])
    # The project's own version is locked too, and an editable install keeps the old one.
    own = {"editable", "virtual", "directory"}
    others = (e for e in entries if "version" in e and own.isdisjoint([*e, *e.get("source", ())]))
    return _locked("python", ((entry["name"], entry["version"]) for entry in others))


def _pipfile_lock(text: str) -> list[Requirement]:
    data = json.loads(text)
    entries = (data.get("default", {}) | data.get("develop", {})).items()
    return _locked("python", ((n, e["version"].lstrip("=")) for n, e in entries if "version" in e))


def _package_json(text: str) -> Iterator[Requirement]:
    data = json.loads(text)
    for section in ("dependencies", "devDependencies"):
        for name, wanted in data.get(section, {}).items():
            yield Requirement("node", MAIN, name, str(wanted))


def _package_lock(text: str) -> list[Requirement]:
    entries = json.loads(text).get("packages", {}).items()
    pins = ((path, e.get("version")) for path, e in entries if "node_modules/" in path)
    return _locked("node", ((p.rpartition("node_modules/")[2], v) for p, v in pins if v))


def _pnpm_lock(text: str) -> list[Requirement]:
    return _locked("node", re.findall(r"(?m)^  '?/?(@?[\w./-]+)@(\d[\w.+-]*)", text))


def _yarn_lock(text: str) -> list[Requirement]:
    pins = re.findall(r'(?m)^"?(@?[\w./-]+)@(?!workspace:).*:\r?\n +version:? "?([\w.+-]+)', text)
    return _locked("node", pins)


_READERS: tuple[tuple[str, Callable[[str], Iterable[Requirement]]], ...] = (
    ("requirements.txt", lambda text: _python(MAIN, text.splitlines())),
    ("*requirements*.txt", lambda text: _python("listed", text.splitlines())),
    ("*constraints*.txt", lambda text: _python("listed", text.splitlines())),
    ("pyproject.toml", _pyproject),
    ("setup.cfg", _setup_cfg),
    ("setup.py", _setup_py),
    ("package.json", _package_json),
    ("package-lock.json", _package_lock),
    ("npm-shrinkwrap.json", _package_lock),
    ("pnpm-lock.yaml", _pnpm_lock),
    ("yarn.lock", _yarn_lock),
    ("Pipfile.lock", _pipfile_lock),
    ("pylock*.toml", _python_lock),
    *((name, _python_lock) for name in ("uv.lock", "poetry.lock", "pdm.lock")),
)
