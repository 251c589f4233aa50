"""Finds the roles in a folder written for another tool, among the Markdown that is not roles."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import yaml

from arena.core.errors import UsageError
from arena.core.text import language_of, one_line, printable
from arena.formats.encoding import decode
from arena.roles.header import Header, has_header, read_header
from arena.roles.installed import Imported
from arena.roles.lessons import is_entry
from arena.roles.role import TOOLS

_NOT_ROLES = {"commands", "integrations", "skills", "node_modules", "output-styles"}
MAX_ROLE_BYTES = 1_000_000
# The words by which other programs name each tool: `Read`, `read_file`, `edit/editFiles`.
_TOOL_WORDS = {
    "read": {"read", "view", "codebase"},
    "search": {"search", "grep", "glob", "ls", "list", "find", "codebase", "usages"},
    "edit": {"edit", "write", "replace", "patch", "multiedit"},
    "run": {"run", "bash", "shell", "terminal", "execute", "command", "commands"},
}
# These work on the web, a to-do list or another server, and not on the project's files.
_ELSEWHERE = re.compile(r"mcp_|(google_)?web|todo|kill", re.IGNORECASE)


@dataclass(frozen=True)
class ForeignRole:
    role: Imported
    body: str


@dataclass(frozen=True)
class ForeignRoles:
    roles: tuple[ForeignRole, ...]
    # Files that look like roles and could not be read, each with its cause.
    faults: tuple[str, ...]


def find_roles(source: Path) -> ForeignRoles:
    """Read the roles in a folder or one file. Their ids do not yet name the library."""
    headers: dict[PurePosixPath, Header] = {}
    faults = []
    for path, relative in _markdown(source):
        try:
            if header := _role_header(path, relative):
                headers[relative] = header
        except UsageError as error:
            faults.append(str(error))
    ids = _ids(list(headers))
    roles = (_found(ids[path], header) for path, header in headers.items())
    return ForeignRoles(tuple(roles), tuple(faults))


def _markdown(source: Path) -> Iterator[tuple[Path, PurePosixPath]]:
    if source.is_file():
        yield source, PurePosixPath(source.name)
    for folder, folders, names in os.walk(source):
        folders[:] = sorted(
            name
            for name in folders
            if name.lower() not in _NOT_ROLES and (name == ".claude" or not name.startswith("."))
        )
        for path in (Path(folder, name) for name in sorted(names)):
            # A link could bring a private file into a prompt.
            plain = path.is_file() and not path.is_symlink()
            if plain and is_entry(path.name) and path.name.lower() != "skill.md":
                yield path, PurePosixPath(printable(path.relative_to(source).as_posix()))


def _role_header(path: Path, relative: PurePosixPath) -> Header | None:
    with path.open("rb") as file:
        data = file.read(MAX_ROLE_BYTES + 1)
    text = decode(data)
    if not has_header(text) or not re.search(r"(?im)^\W?name\W?\s*[:：]", text):
        return None
    if len(data) > MAX_ROLE_BYTES:
        raise UsageError(f"{relative}:1: a role may hold 1 MB", "Shorten it")
    header = read_header(text, str(relative), verbatim=("name", "description"))
    _tools(header)
    return header if header.text("name") and header.text("description") else None


def _ids(paths: list[PurePosixPath]) -> dict[PurePosixPath, str]:
    """Name each role by its stem, adding folders where stems repeat."""
    stems = Counter(path.stem for path in paths)
    ids = {}
    for path in paths:
        others = [other for other in paths if other.stem == path.stem] * (stems[path.stem] > 1)
        folders = [f for f in path.parent.parts if not all(f in other.parts for other in others)]
        ids[path] = "/".join([*folders, path.stem])
    taken = Counter(ids.values())
    return {p: id if taken[id] == 1 else str(p.with_suffix("")) for p, id in ids.items()}


def _found(id: str, header: Header) -> ForeignRole:
    description = one_line(header.text("description").replace("\\n", " "), 1000)
    role = Imported(
        id=id,
        name=one_line(header.text("name"), 100),
        description=description,
        language=language_of(description),
        tools=_tools(header),
    )
    return ForeignRole(role, header.body)


def _tools(header: Header) -> tuple[str, ...] | None:
    """Pick Arena's tools from those named. Other names grant nothing."""
    node = header.nodes.get("tools")
    allowed, denied = set(TOOLS), _ours(header.names("disallowedtools"))
    if isinstance(node, yaml.MappingNode):
        denied |= _ours(name for name, on in header.table("tools").items() if on == "false")
    elif node is not None and node.value != "" and "*" not in header.names("tools"):
        allowed = _ours(header.names("tools"))
        # Some programs have no tool for reading, since their editor reads.
        allowed |= {"read"} if "edit" in allowed else set()
    left = tuple(tool for tool in TOOLS if tool in allowed - denied)
    return None if left == TOOLS else left


def _ours(names: Iterable[str]) -> set[str]:
    # "Bash(git log:*)" allows one command, which is not the right to run any.
    named = re.sub(r"\w+\([^)]*\)", "", " ".join(names)).split()
    local = " ".join(name for name in named if not _ELSEWHERE.match(name))
    words = {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", local)}
    return {tool for tool, own in _TOOL_WORDS.items() if own & words}
