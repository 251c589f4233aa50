"""Recognises the settings and data of a check by name, and matches the user's own patterns."""

import os
import re
from collections.abc import Collection, Iterable

from arena.checks.runners.registry import RUNNERS
from arena.core.errors import UsageError
from arena.languages.paths import is_code, name_of
from arena.languages.registry import LANGUAGES
from arena.workspace.project import Project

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
    """Matches paths as they are spelt, or as in .gitignore, from the top or the user's folder."""

    def __init__(self, patterns: Iterable[str], project: Project, flag: str) -> None:
        self._prefix = f"{project.folder}/" if project.folder else ""
        lines = [_from_top(pattern, project) for pattern in patterns]
        # In a name such as `app/[id]/`, the brackets are no wildcard.
        literal = (re.sub(r"[\[\]\\]|^#", r"\\\g<0>", line) for line in lines)
        self._spec = None
        if lines:
            from pathspec import GitIgnoreSpec

            both = [form for forms in zip(lines, literal, strict=True) for form in forms]
            try:
                self._spec = GitIgnoreSpec.from_lines(both)
            except (ValueError, re.error) as error:
                raise UsageError(f"{flag}: {error}", "Write it as in .gitignore") from None

    def __contains__(self, path: str) -> bool:
        forms = {path, path.removeprefix(self._prefix)}
        return self._spec is not None and any(map(self._spec.match_file, forms))


def require_matches(patterns: Iterable[str], project: Project, files: Collection[str]) -> None:
    """Refuse a pattern that would protect nothing, since the user relies on it."""
    for pattern in patterns:
        globs = Globs([pattern.removeprefix("!")], project, "--protect")
        if not any(path in globs for path in files):
            raise UsageError(
                f"--protect {pattern} matches no file in the project",
                "Give a path in the project, or a pattern as in .gitignore",
            )


def _from_top(pattern: str, project: Project) -> str:
    if pattern.startswith(("/", "../", "~/")):
        path = project.root / project.folder / os.path.expanduser(pattern)  # noqa: PTH111
        place, root = path.parent.resolve() / path.name, project.root.resolve()
        if place.is_relative_to(root):
            return "*" if place == root else f"/{place.relative_to(root)}"
    return pattern.removeprefix("./")
