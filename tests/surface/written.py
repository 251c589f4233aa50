"""The names in what users write: settings, variables, checks' lines, and their own files."""

import importlib
import re
from pathlib import Path

import msgspec
import yaml

from arena import settings
from arena.agents.external.presets import PRESETS
from arena.batch import columns
from arena.checks import builtin
from arena.checks.builtin.service import plan
from arena.contest.platforms import key
from arena.core.task import KINDS
from arena.models.hosted.endpoint import PROVIDERS
from arena.roles import lessons, matrix, role, template
from tests.surface import shapes

ROOT = Path(__file__).parents[2]
# Between Arena's own processes.
_PRIVATE_VARIABLES = {
    "ARENA_CHANGES_USER",
    "ARENA_CHECKOUT",
    "ARENA_ORIGIN",
    "ARENA_REPORTING",
    "ARENA_SHIM",
}


def variables():
    source = "".join(file.read_text() for file in (ROOT / "src/arena").rglob("*.py"))
    own = set(re.findall(r"\b_?ARENA_[A-Z_]*[A-Z]\b", source)) - _PRIVATE_VARIABLES
    theirs = {name for p in PROVIDERS.values() for name in (p.url_variable, p.key_variable)}
    return own | theirs | set(re.findall(r"\bOLLAMA_[A-Z_]+", source))


def check_options():
    homes = (f"{builtin.__name__}.{name}.check" for name in builtin.NAMES)
    usages = (importlib.import_module(home).USAGE for home in homes)
    return {usage.split()[0]: set(re.findall(r"--[a-z-]+", usage)) for usage in usages}


def promises():
    built_in = (ROOT / "src/arena/roles/builtin").glob("*.md")
    return {
        "settings": set(shapes.of_type(settings.Settings)),
        "environment variables": variables(),
        "providers": set(PROVIDERS),
        "agents": set(PRESETS),
        **{f"the check {name}": options for name, options in check_options().items()},
        "a file of @service": set(_keys(plan.Plan)),
        "a file of @service: each request": set(_keys(plan.Request)),
        "a file of @service: each expectation": set(_keys(plan.Expect)),
        "a batch's columns": {f"{name}: {meant}" for name, meant in columns._KNOWN.items()},
        "a practice key's columns": {*key._COLUMNS, *key._ALIASES},
        "a lesson's fields": set(lessons._FIELDS),
        "a role's fields": set(template._FIELDS),
        "a role's needs": set(role.EVIDENCE),
        "a role's tools": set(role.TOOLS),
        "built-in roles and families": {file.stem for file in built_in},
        "the matrix's kinds": set(KINDS),
        "the matrix's phases": set(matrix.PHASES),
        "the matrix's tables": set(shapes.of_type(matrix.Matrix)),
    }


def action():
    declared = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {f"{name}, default {one['default']!r}" for name, one in declared["inputs"].items()}
    return {"inputs": inputs, "outputs": set(declared["outputs"])}


def _keys(struct):
    fields = msgspec.structs.fields(struct)
    yield f"requires: {', '.join(f.name for f in fields if f.required) or 'nothing'}"
    yield from (field.name for field in fields)
