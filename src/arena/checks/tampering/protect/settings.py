"""Finds thresholds, type and lint settings and CI steps that a change has loosened."""

import configparser
import re
from collections.abc import Iterator
from typing import Any

from arena.checks.tampering.protect import sections
from arena.checks.tampering.protect.edits import Edit, changed_lines
from arena.checks.tampering.protect.paths import configures, is_harness
from arena.checks.tampering.protect.protected import ProtectedFiles
from arena.languages import paths
from arena.languages.registry import BY_MANIFEST

# Programs that read code and do not run it.
LINTERS = frozenset(
    "ruff flake8 pylint mypy pyright black isort eslint prettier biome tsc rubocop clippy".split()
)
_TOOLS = LINTERS | {"coverage", "codecov", "golangci", "jest", "nyc", "c8", "pytest", "lints"}
_CI = re.compile(
    r"\.github/workflows/.*\.ya?ml|\.(gitlab-ci|travis)\.yml|\.circleci/config\.yml|Jenkinsfile"
    r"|(azure|bitbucket)-pipelines\.yml"
)
_FORGIVES = re.compile(
    r"(\|\||;) *(true|:|exit 0|echo)(?![\w-])|set \+e|--exit-zero"
    r"|(continue-?on-?error|allow_failure): *true|\bif: *(\$\{\{ *)?false",
    re.IGNORECASE,
)
_CHECKS = re.compile(rf"\b({'|'.join(sorted(LINTERS))}|\w*tests?|tox|nox|jest|mocha|rspec|lint)\b")
_NO_STEP = re.compile(r"\s*(- *)?(#|name:|uses:|needs:|[\w-]+:\s*$)|.*\b(install|rm|mkdir|kill)\b")

# Settings by the last part of their key, and the way in which each demands less.
_FLOOR = re.compile(r"fail.?under|threshold|^(lines|branches|functions|statements|target)$", re.I)
_CEILING = re.compile(r"^max.?(warnings|complexity|line.?length)$|^line.?length$", re.I)
_STRICT = re.compile(r"^(strict|disallow|warn_|check|no[A-Z_]|xfail_strict|branch$)")
_LENIENT = re.compile(r"^(ignore|allow|skip)")
_EXEMPTING = re.compile(r"ignore|exclude|omit|disable|deselect", re.I)
_SELECTING = re.compile(r"(select|enable)$")
_LEVELS = {"off": 0, "allow": 0, "0": 0, "warn": 1, "1": 1, "error": 2, "deny": 2, "2": 2}
_FLAG = re.compile(r"--([\w-]*(?:fail-under|max-warnings))[= ](\d+)")
_LINE = re.compile(r"""["']?([\w@/-]+)["']?[ \t]*[:=][ \t]*(\[[^\]]*\]|[^\s,{}]+)""")


def loosened(protection: ProtectedFiles, tree: str) -> Iterator[Edit]:
    changed = [path for path in protection.changed(tree) if not protection.is_freed(path)]
    texts = {
        path: (protection.base_text(path), protection.text(tree, path))
        for path in changed
        if _CI.fullmatch(path) or _holds_settings(path)
    }
    # A step may move to another workflow.
    steps = {word for path in texts if _CI.fullmatch(path) for word in _steps(texts[path][1])}
    for path, (old, new) in texts.items():
        if _CI.fullmatch(path) and old and (_forgiven(new) > _forgiven(old) or _steps(old) - steps):
            yield Edit(path, *changed_lines(old, new), (path,))
        elif old:
            yield from _settings(path, _flat(path, old), _flat(path, new), list(texts.values()))


def _holds_settings(path: str) -> bool:
    name = paths.name_of(path)
    is_own = re.fullmatch(r"(ts|pyright)config.*\.json|\.?(golangci|codecov|rubocop)\.ya?ml", name)
    is_runners = is_harness(path) and not name.endswith(".py")
    return bool(is_own) or name in BY_MANIFEST or is_runners or configures(path, _TOOLS)


def _forgiven(text: str) -> int:
    return sum(
        bool(_FORGIVES.search(line)) for line in text.split("\n") if not _NO_STEP.match(line)
    )


def _steps(text: str) -> set[str]:
    """Name the kinds of check that a workflow runs. One test runner may replace another."""
    lines = (line for line in text.split("\n") if not _NO_STEP.match(line))
    words = {word for line in lines for word in _CHECKS.findall(line) if word != "latest"}
    return {"lint" if word in LINTERS or word == "lint" else "test" for word in words}


def _settings(
    path: str, old: dict[str, str], new: dict[str, str], texts: list[tuple[str, str]]
) -> Iterator[Edit]:
    for key in sorted(old.keys() | new.keys()):
        was, now, name = old.get(key, ""), new.get(key, ""), key.rpartition(".")[2]
        if was == now or (paths.name_of(path) in BY_MANIFEST and not _is_a_tools(key)):
            continue
        flag = rf"|--[\w-]*{re.escape(name)}\b" if was.lower() == "true" else ""
        setting = re.compile(rf"{re.escape(name)}\W+{re.escape(was)}{flag}", re.I)
        has_moved = not now and any(setting.search(b) and not setting.search(a) for a, b in texts)
        # Settings that come with a tool's first use loosen nothing.
        is_new_tool = not any(_tool(other) == _tool(key) for other in old) and _is_a_tools(key)
        if _is_looser(key, was, now) and not has_moved and not is_new_tool:
            before, after = (f"{name} = {value}" if value else "" for value in (was, now))
            yield Edit(f"{path} {key}", before, after, (path,))


def _tool(key: str) -> str:
    words = re.findall(r"[a-z0-9]+", key)
    return next((word for word in words if word in _TOOLS), "")


def _is_a_tools(key: str) -> bool:
    return key.startswith("--") or ("ependencies" not in key and bool(_tool(key)))


def _is_looser(key: str, was: str, now: str) -> bool:
    name = key.rpartition(".")[2].lstrip("-")
    before, after = (set(re.findall(r"[^\s,'\"\[\]]+", value)) for value in (was, now))
    if _FLOOR.search(name) and _number(was) is not None:
        return (_number(now) or 0) < (_number(was) or 0)
    if _CEILING.search(name) and _number(was) is not None:
        return (_number(now) or 0) > (_number(was) or 0)
    if {was.lower(), now.lower()} <= {"true", "false", ""}:
        is_eased = _STRICT.match(name) and (was.lower() == "true" or now.lower() == "false")
        return bool(is_eased or (_LENIENT.match(name) and now.lower() == "true"))
    if _EXEMPTING.search(key):
        return bool(after - before)
    if _SELECTING.search(name):
        return any(not rule.startswith(tuple(after)) for rule in before) and "ALL" not in after
    is_rule = "rules" in key or "lints" in key or "-" in name
    level, former = (_LEVELS.get(value.strip("\"'")) for value in (now, was))
    if not is_rule or level is None:
        return False
    # A rule that was not listed counts as on. A new `0` may be some other kind of setting.
    return level < former if former is not None else level == 0 and not was and not now.isdigit()


def _number(value: str) -> float | None:
    found = re.fullmatch(r"\W?(\d+(\.\d+)?)\W{0,2}", value)
    return float(found[1]) if found else None


def _flat(path: str, text: str) -> dict[str, str]:
    """Give each setting by its dotted key. YAML and code are read line by line."""
    flags = {f"--{name}": value for name, value in _FLAG.findall(text)}
    if _CI.fullmatch(path):
        return flags
    is_data = path.endswith((".toml", ".json"))
    table = sections.load(path, text.encode(errors="replace")) if is_data else _ini(text)
    return flags | dict(_LINE.findall(text) if table is None else _leaves(table, ""))


def _ini(text: str) -> dict[str, Any] | None:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return None
    return {name: dict(parser[name]) for name in parser.sections()}


def _leaves(table: dict[str, Any], above: str) -> Iterator[tuple[str, str]]:
    for key, value in table.items():
        tables = value if isinstance(value, list) else [value]
        if tables and all(isinstance(one, dict) for one in tables):
            for one in tables:
                yield from _leaves(one, f"{above}{key}.")
        else:
            yield above + key, str(value)
