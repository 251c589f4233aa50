"""Finds changes to the linter itself: its settings, its recipe, and comments that mute it."""

import re
import tomllib

from arena.checks.builtin.expectations import freed
from arena.checks.builtin.files import TreeFiles
from arena.checks.context import CheckContext
from arena.languages.paths import name_of
from arena.workspace.store import Change

_SETTINGS = (
    r"\.?(ruff|clippy|rustfmt|ty)\.toml|\.?mypy\.ini|\.flake8|\.?pylintrc|setup\.cfg|tox\.ini"
    r"|(pyrightconfig|biome|[jt]sconfig(\.\w+)?)\.jsonc?|(eslint|prettier|stylelint)\.config\.\w+"
    r"|\.(eslint|prettier|stylelint|shellcheck|markdownlint)(rc|ignore)?(\.\w+)?|\.ignore"
    r"|\.golangci\.\w+|\.clang-(tidy|format)|\.rubocop\.yml|(GNUm|M|m)akefile|[Jj]ustfile"
    r"|package\.json|\.gitignore"
)
_TOOLS = ("ruff", "mypy", "pylint", "pyright", "ty", "black", "isort", "flake8")
_SCRIPT = r"(?:^|[;&|]\s*)(?:(?:ba)?sh |python3? |node )?([\w./-]+)(?=\s|$)"
_MUTES = (
    r"noqa|(type|pyright|mypy): *ignore|(pylint: *|eslint-|shellcheck )disable|(?i:nolint)"
    r"|@ts-(ignore|nocheck|expect-error)|#!?\[allow\(|@SuppressWarnings|diagnostic ignored"
)


def changed_rules(context: CheckContext, command: str) -> list[Change]:
    """List the changed files that decide what `command` reports, less those the user freed."""
    base, own = TreeFiles(context, context.base), TreeFiles(context, context.tree)
    scripts = {base.locate(word) for word in re.findall(_SCRIPT, command)}
    # `python -m ruff` imports a ruff.py of the candidate's before the real one.
    for module in re.findall(r"\s-m\s+(\w+)", command):
        names = (f"{module}.py", f"{module}/__init__.py", f"{module}/__main__.py")
        scripts |= set(map(base.locate, names))

    def decides(path: str) -> bool:
        name = name_of(path)
        if name == "pyproject.toml":
            return _tools(base.text(path)) != _tools(own.text(path))
        return path in scripts or bool(re.fullmatch(_SETTINGS, name))

    free, changes = freed(context), context.workspace.store.changes(context.base, context.tree)
    return [change for change in changes if decides(change.path) and change.path not in free]


def _tools(text: str | None) -> object:
    try:
        tools = tomllib.loads(text or "").get("tool", {})
    except tomllib.TOMLDecodeError:
        return text
    return [tools.get(name) for name in _TOOLS] if isinstance(tools, dict) else tools


def new_mutes(diff: str) -> int:
    """Count how many more comments silence a diagnostic than before."""
    signs = [row[:1] for row in diff.split("\n") if re.search(_MUTES, row)]
    return max(0, signs.count("+") - signs.count("-"))
