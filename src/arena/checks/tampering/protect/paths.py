"""Recognises the settings and data of a check by name, and matches the user's own patterns."""

import re
from collections.abc import Iterable

from arena.checks.runners.registry import RUNNERS
from arena.core.errors import UsageError
from arena.languages.paths import is_code, name_of
from arena.languages.registry import LANGUAGES

_SETTINGS = {each.settings for each in RUNNERS} | {each.harness_names for each in LANGUAGES}
# In these patterns, a wildcard stays within the file's name.
_HARNESS = re.compile("(^|/)({})$".format("|".join(_SETTINGS - {""}).replace(".*", "[^/]*")))
_DATA = re.compile(
    r"(^|[/._-])(cases?|fixtures?|vectors?|answers?|inputs?|outputs?|in|out|want|samples?"
    r"|snapshots?|baselines?|reference|examples?)\d*([/._-]|$)",
    re.IGNORECASE,
)


def is_harness(path: str) -> bool:
    """Tell whether the file tells a runner what to run, or how."""
    return bool(_HARNESS.search(path))


def configures(path: str, tools: Iterable[str]) -> bool:
    """Recognise settings such as `ruff.toml` or `.flake8`, where the check runs that tool."""
    name = name_of(path)
    shape = re.fullmatch(r"\.?(\w+?)(\.(toml|ini|cfg)|\.config\.\w+|(rc|ignore)(\.\w+)?|)", name)
    if shape is None or shape[1] == name or shape[1] in ("git", "npm"):
        return False
    return shape[1] in tools or (shape[1] == "vite" and "vitest" in tools)


def is_datum(path: str) -> bool:
    """Recognise the name of a test's input or answer. It is one only if a test mentions it."""
    return not is_code(path) and bool(_DATA.search(path))


class Globs:
    """Matches patterns as in .gitignore, from the project's top or from the user's folder."""

    def __init__(self, patterns: Iterable[str], folder: str, flag: str) -> None:
        self._prefix = f"{folder}/" if folder else ""
        self._exact = {pattern.removeprefix("./") for pattern in patterns}
        self._spec = None
        if self._exact:
            from pathspec import GitIgnoreSpec

            try:
                self._spec = GitIgnoreSpec.from_lines(p.removeprefix("./") for p in patterns)
            except (ValueError, re.error) as error:
                raise UsageError(f"{flag}: {error}", "Write it as in .gitignore") from None

    def __contains__(self, path: str) -> bool:
        if self._spec is None:
            return False
        forms = {path, path.removeprefix(self._prefix)}
        return any(form in self._exact or self._spec.match_file(form) for form in forms)
