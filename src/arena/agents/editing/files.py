"""Reads and writes a checkout's files on a model's behalf.

This runs outside the sandbox on a tree that a model wrote, so every path is resolved first, and
git is never run here: the checkout's own git settings can name commands.
"""

import os
import re
import stat
from collections.abc import Iterator, Mapping
from pathlib import Path

from arena.agents.editing.textfile import EditError, TextFile
from arena.core.text import one_line
from arena.system.files import write_draft

MAX_FILE_BYTES = 4_000_000
_UNLISTED = frozenset(
    (".git", ".arena", ".venv", "node_modules", "__pycache__", ".tox", ".mypy_cache")
) | {".pytest_cache", ".ruff_cache"}
_SURROGATE = re.compile("[\ud800-\udfff]")


class CheckoutFiles:
    def __init__(self, root: Path) -> None:
        self._root = os.path.realpath(root)

    def names(self, folder: str = ".") -> list[str]:
        """List the files under a folder, in a fixed order. Links to folders are not followed."""
        top = self._resolve(folder)
        if top.is_file():
            return [self.name(folder)]
        found = []
        for parent, folders, files in os.walk(top):
            folders[:] = [name for name in folders if name not in _UNLISTED]
            prefix = f"{parent}/".removeprefix(f"{self._root}/")
            found += [prefix + name for name in files if name != ".git"]
        # A name that is not valid Unicode cannot be sent to a model.
        return sorted(name for name in found if name.isascii() or not _SURROGATE.search(name))

    def holding(self, wanted: str, folder: str = ".") -> Iterator[tuple[str, str]]:
        """Yield the name and text of each file that holds the lower-case `wanted`, in any case."""
        sought = wanted.encode(errors="replace")
        for name in self.names(folder):
            if self._may_hold(name, sought) and wanted in (text := self.text(name)).lower():
                yield name, text

    def _may_hold(self, name: str, sought: bytes) -> bool:
        """Rules most files out by their bytes: resolving and decoding each takes far longer."""
        try:
            handle = os.open(f"{self._root}/{name}", os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            try:
                size = os.fstat(handle).st_size
                data = os.read(handle, size) if size <= MAX_FILE_BYTES else b""
            finally:
                os.close(handle)
        except OSError:
            return True
        # Every encoding but UTF-16 and UTF-32, which hold zeros, spells ASCII the same.
        is_comparable = (sought.isascii() or data.isascii()) and b"\0" not in data
        return not is_comparable or sought in data.lower()

    def name(self, name: str) -> str:
        """Return the path from the checkout's top, with links resolved."""
        shown = one_line(name, 120)
        try:
            if any(len(part) > 255 for part in os.fsencode(name).split(b"/")) or len(name) > 1000:
                raise ValueError(name)
            real = name if self._is_direct(name) else self._follow(name)
        except (OSError, ValueError):
            raise EditError(f"{shown} is not a usable path") from None
        steps = real.lower().split("/")
        if steps[0] == "..":
            raise EditError(f"{shown} is outside the project; give a path from its top folder")
        if ".git" in steps:
            raise EditError(f"{shown} belongs to git and is off limits")
        return real

    def exists(self, name: str) -> bool:
        return os.path.lexists(f"{self._root}/{self.name(name)}")

    def read(self, name: str) -> TextFile:
        path = self._resolve(name)
        try:
            status = path.stat()
            if not stat.S_ISREG(status.st_mode):
                raise EditError("it is not a file")
            if status.st_size > MAX_FILE_BYTES:
                raise EditError(
                    f"it has {status.st_size:,} bytes, over {MAX_FILE_BYTES:,}; run a command on it"
                )
            return TextFile.of(path.read_bytes())
        except (OSError, EditError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise EditError(f"{name} cannot be read: {reason}") from None

    def text(self, name: str) -> str:
        """Return a file's text, or nothing if it cannot be read."""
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
                    staged[name] = (write_draft(path, data, _mode(path, data)), path)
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
        """Delete a file. A link is removed itself, wherever it points."""
        given = Path(name)
        if given.name.lower() in ("", "..", ".git"):
            raise EditError(f"{name} is not a file that can be deleted")
        try:
            (self._resolve(str(given.parent)) / given.name).unlink()
        except (OSError, ValueError):
            raise EditError(f"{name} is not a file that can be deleted") from None

    def _resolve(self, name: str) -> Path:
        return Path(f"{self._root}/{self.name(name)}")

    def _is_direct(self, name: str) -> bool:
        """Tell whether the path passes through no link, which is far quicker than resolving it."""
        path = self._root
        for step in name.split("/"):
            path += f"/{step}"
            if step in ("", ".", "..") or "\0" in step or os.path.islink(path):  # noqa: PTH114
                return False
        return True

    def _follow(self, name: str) -> str:
        path = os.path.realpath(Path(self._root, name))
        # After a loop of links, realpath gives up and leaves later links in the path.
        if path != os.path.realpath(path):
            raise ValueError(name)
        return os.path.relpath(path, self._root)


def _mode(path: Path, data: bytes) -> int:
    if path.exists():
        return stat.S_IMODE(path.stat().st_mode)
    return 0o755 if data.startswith(b"#!") else 0o644
