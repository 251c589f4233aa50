"""Finds the settings files that apply: the user's own, and the project's."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from arena.core.errors import UsageError
from arena.formats.encoding import decode
from arena.settings.home import Home
from arena.settings.parsing import Values, checked, file_values, joined, parse, pyproject_values

# Gives a file of the project by its path from the root, or None.
Read = Callable[[str], bytes | None]


@dataclass(frozen=True)
class ProjectFile:
    path: str
    values: Values
    # Git ignores it, so an agent could have written it without that showing in any change.
    is_unseen: bool = False


def user_values(home: Home, root: Path | None, folder: str) -> list[Values]:
    """Give the file's general settings, then those for each folder from the root down."""
    source = str(home.settings)
    try:
        table = parse(home.settings.read_bytes(), source)
    except FileNotFoundError:
        return []
    projects = table.pop("project", {})
    if not isinstance(projects, dict) or not all(isinstance(t, dict) for t in projects.values()):
        raise UsageError(f"{source}: `project` is malformed", 'Write [project."/its/path"]')
    own = [(_project_path(path, source), checked(t, source)) for path, t in projects.items()]
    places = [root / name for name in _folders(folder)] if root else []
    return [
        file_values(table, source),
        *(joined((values for path, values in own if path == place), source) for place in places),
    ]


def project_files(read: Read, unseen: Read, folder: str) -> list[ProjectFile]:
    """Read the files of each folder from the root down to the one where Arena is run."""
    files = []
    for name in _folders(folder):
        here = list(_files_in(name, read, unseen))
        # Neither of a folder's two files outranks the other.
        joined((file.values for file in here), " and ".join(file.path for file in here))
        files += here
    return files


def _files_in(folder: PurePosixPath, read: Read, unseen: Read) -> Iterator[ProjectFile]:
    for name, values_of in (("pyproject.toml", pyproject_values), ("arena.toml", file_values)):
        path = str(folder / name)
        seen = read(path)
        data = unseen(path) if seen is None else seen
        if data is not None and (table := _table(data, path)):
            yield ProjectFile(path, values_of(table, path), is_unseen=seen is None)


def _table(data: bytes, path: str) -> Values:
    if not path.endswith("pyproject.toml"):
        return parse(data, path)
    text = decode(data)
    try:
        table = parse(data, path) if "arena" in text else {}
    except UsageError:
        # A broken pyproject.toml may be the very task, so it matters only if it speaks to Arena.
        if "tool.arena" in text:
            raise
        return {}
    return table if isinstance(table.get("tool"), dict) and "arena" in table["tool"] else {}


def _folders(folder: str) -> list[PurePosixPath]:
    return [*reversed(PurePosixPath(folder).parents), PurePosixPath(folder)]


def _project_path(path: str, source: str) -> Path:
    if "\0" in path or not (path.startswith(("/", "~/")) or path == "~"):
        cause = f"{source}: the project {path!r} is not a full path"
        raise UsageError(cause, 'Write [project."/its/path"]')
    return Path(path).expanduser().resolve()
