"""Sets the variables that aim a command at its checkout, and not at the user's tree."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from arena.workspace.store import TreeListing

QUIET = {
    # Not "dumb", under which Node's readline ignores keys, and tests of prompts fail.
    "TERM": "xterm",
    "NO_COLOR": "1",
    "CI": "1",
    "UV_NO_SYNC": "1",
    "npm_config_update_notifier": "false",
}


def for_bytecode(files: TreeListing, scratch: Path) -> dict[str, str]:
    """Keep Python from using bytecode, since a stale .pyc can pass a broken candidate."""
    # A prefix makes Python compile every library again, so it is for a tree that holds some.
    prefix = {"PYTHONPYCACHEPREFIX": str(scratch / "bytecode")} if files.has_bytecode else {}
    return {"PYTHONDONTWRITEBYTECODE": "1", **prefix}


def for_imports(
    given: Mapping[str, str], editable: Iterable[str], root: Path, path: Path, inside: Path
) -> dict[str, str]:
    """Put the checkout's source in front of an editable install that names another folder."""
    inherited = given.get("PYTHONPATH", "").replace(str(root), str(inside))
    sources = [inside / os.path.relpath(_import_root(path / name), path) for name in editable]
    search = ":".join(filter(None, [*map(str, sources), inherited]))
    return {"PYTHONPATH": search} if search else {}


def _import_root(folder: Path) -> Path:
    """Find the folder to import from. An editable install names a package or its parent."""
    is_package = (folder / "__init__.py").exists() or not folder.is_dir()
    return folder.parent if is_package else folder


def activated(
    given: Mapping[str, str], root: Path, inside: Path, venv: str | None
) -> dict[str, str]:
    """Put what `setup` installs in the place of the user's own, and its Python first on PATH."""

    def moved(entry: str) -> str:
        is_own = Path(entry).is_relative_to(root)
        return str(inside / Path(entry).relative_to(root)) if is_own else entry

    search = [moved(entry) for entry in given.get("PATH", os.defpath).split(":")]
    kept = {name: value for name, value in given.items() if name != "VIRTUAL_ENV"}
    if venv is None:
        return kept | {"PATH": ":".join(search)}
    return kept | {
        "PATH": ":".join([f"{inside / venv}/bin", *search]),
        "VIRTUAL_ENV": str(inside / venv),
    }
