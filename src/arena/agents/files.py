"""A checkout's files, as a model may reach them.

This runs outside the sandbox on a tree that a model wrote, so every path is resolved first, and
git is never run here: the checkout's own git settings can name commands.
"""

import os
import stat
import tempfile
from collections.abc import Mapping
from pathlib import Path

from arena.agents.textfile import EditError, TextFile
from arena.core.text import one_line

MAX_FILE_BYTES = 4_000_000
_UNLISTED = frozenset(
    (".git", ".arena", ".venv", "node_modules", "__pycache__", ".tox", ".mypy_cache")
) | {".pytest_cache", ".ruff_cache"}


class Files:
    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def names(self, folder: str = ".") -> list[str]:
        """The files under a folder, in a fixed order. Links to folders are not followed."""
        top = self._resolve(folder)
        if top.is_file():
            return [self.name(folder)]
        found = []
        for parent, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name not in _UNLISTED]
            prefix = Path(parent).relative_to(self._root).as_posix() + "/"
            found += [(prefix + name).removeprefix("./") for name in files if name != ".git"]
        # A name that is not valid Unicode cannot be sent to a model.
        return sorted(name for name in found if not any("\ud800" <= c <= "\udfff" for c in name))

    def name(self, name: str) -> str:
        """The path from the checkout's top, with links resolved."""
        return self._resolve(name).relative_to(self._root).as_posix()

    def exists(self, name: str) -> bool:
        return os.path.lexists(self._resolve(name))

    def read(self, name: str) -> TextFile:
        path = self._resolve(name)
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise EditError("it is not a file")
            if status.st_size > MAX_FILE_BYTES:
                raise EditError(f"it has {status.st_size:,} bytes, over {MAX_FILE_BYTES:,}")
            return TextFile.of(path.read_bytes())
        except (OSError, EditError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise EditError(f"{name} cannot be read: {reason}") from None

    def text(self, name: str) -> str:
        """A file's text, or nothing if it cannot be read."""
        try:
            return self.read(name).text
        except EditError:
            return ""

    def write(self, texts: Mapping[str, str], *, retyped: bool = False) -> list[str]:
        """Put the texts in their files, all or none, and name those that changed."""
        staged: dict[str, tuple[Path, Path]] = {}
        try:
            for name, text in texts.items():
                path, there = self._resolve(name), self.exists(name)
                data = (self.read(name) if there else TextFile()).holding(text, retyped=retyped)
                if not there or data != path.read_bytes():
                    staged[name] = (_stage(path, data), path)
            for draft, path in staged.values():
                draft.replace(path)
        except (NotADirectoryError, FileExistsError, PermissionError) as error:
            # Other failures, such as a full disk, are the machine's and not the model's.
            raise EditError(f"{name} cannot be written: {error.strerror}") from None
        finally:
            for draft, _ in staged.values():
                draft.unlink(missing_ok=True)
        return list(staged)

    def delete(self, name: str) -> None:
        """A link is removed itself, wherever it points."""
        given = Path(name)
        if given.name.lower() in ("", "..", ".git"):
            raise EditError(f"{name} is not a file that can be deleted")
        try:
            (self._resolve(str(given.parent)) / given.name).unlink()
        except (OSError, ValueError):
            raise EditError(f"{name} is not a file that can be deleted") from None

    def _resolve(self, name: str) -> Path:
        shown = one_line(name, 120)
        try:
            if any(len(os.fsencode(part)) > 255 for part in name.split("/")) or len(name) > 1000:
                raise ValueError(name)
            path = (self._root / name).resolve()
            # After a loop of links, resolve() gives up and leaves later links in the path.
            if path != path.resolve():
                raise ValueError(name)
        except (OSError, ValueError, RuntimeError):
            raise EditError(f"{shown} is not a usable path") from None
        if not path.is_relative_to(self._root):
            raise EditError(f"{shown} is outside the project; give a path from its top folder")
        if any(part.lower() == ".git" for part in path.relative_to(self._root).parts):
            raise EditError(f"{shown} belongs to git and is off limits")
        return path


def _stage(path: Path, data: bytes) -> Path:
    """Write beside the file, with its mode, so that one rename puts the whole of it in place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".arena-edit-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.write(data)
        fresh = 0o755 if data.startswith(b"#!") else 0o644
        draft.chmod(stat.S_IMODE(path.stat().st_mode) if path.exists() else fresh)
    except OSError:
        draft.unlink()
        raise
    return draft
