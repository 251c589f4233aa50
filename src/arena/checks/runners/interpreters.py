"""Makes Python, Node and Ruby load Arena's reporters when they start."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Interpreter:
    # The file that it loads first: each runner's `startup` line, and then `install`.
    entry: str
    install: str
    # Given the entry's path, what to put in front of which variables so that it is loaded.
    variables: Callable[[Path], dict[str, str]]
    # Programs whose shims put those values back, in case a recipe has replaced them.
    programs: tuple[str, ...]


def separator(variable: str) -> str:
    return " " if "OPT" in variable else ":"


def _ruby_variables(entry: Path) -> dict[str, str]:
    # RUBYOPT has no quoting. RUBYLIB is second choice, since a Rakefile may replace it.
    if re.search(r"\s", str(entry)):
        return {"RUBYLIB": str(entry.parent), "RUBYOPT": f"-r{entry.name}"}
    return {"RUBYOPT": f"-r{entry}"}


PYTHON = Interpreter(
    "sitecustomize.py",
    "__import__('_arena_hook').install()",
    lambda entry: {"PYTHONPATH": str(entry.parent)},
    (
        *("python", "python3", *(f"python3.{minor}" for minor in range(7, 16))),
        *"pytest py.test coverage django-admin nose2 tox nox uv poetry pdm hatch pipenv".split(),
    ),
)
NODE = Interpreter(
    "_arena_start.cjs",
    'require("./_arena_node.cjs").install();',
    lambda entry: {"NODE_OPTIONS": f'--require "{entry}"'},
    ("node",),
)
RUBY = Interpreter(
    "_arena_start.rb",
    "ArenaHook.install",
    _ruby_variables,
    ("ruby", "rake", "bundle", "rspec"),
)
