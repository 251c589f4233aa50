"""Fetches and names a library of roles: a folder, an archive or a git repository."""

import json
import lzma
import os
import re
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO

from arena.core.errors import UsageError
from arena.core.text import printable
from arena.formats.encoding import decode
from arena.roles.importing.foreign import MAX_ROLE_BYTES
from arena.workspace.git import GitError, git

_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:")
_ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)
_MAX_MEMBERS = 100_000
_MAX_UNPACKED = 500_000_000
_DAMAGED = (tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError)
_CLASHES = (FileExistsError, IsADirectoryError, NotADirectoryError)


@dataclass(frozen=True)
class LibrarySource:
    path: Path
    # What to call the library, and where it came from, without any password.
    name: str
    origin: str


@dataclass(frozen=True)
class _Member:
    name: str
    size: int
    regular: bool
    open: Callable[[], IO[bytes] | None]


def obtain(given: str, scratch: Path) -> LibrarySource:
    """Use a folder or a file in place, and unpack or clone anything else into `scratch`."""
    if _URL.match(given):
        origin = re.sub(r"(?<=://)[^/]*@", "", given)
        _clone(given, origin, scratch)
        return LibrarySource(scratch, _plain(re.split("[/:]", origin.rstrip("/"))[-1]), origin)
    path = Path(given).expanduser().resolve()
    if not given.strip() or not (path.is_dir() or path.is_file()):
        raise UsageError(
            f"There is no folder or file {given!r}",
            "Give a folder, a .zip or .tgz archive (`npm pack NAME` makes one), or a git URL",
        )
    if (path / "HEAD").is_file() and (path / "objects").is_dir():
        _clone(str(path), str(path), scratch)
    elif path.is_dir() or path.suffix.lower() == ".md":
        return LibrarySource(path, _package_name(path) or _folder_name(path), str(path))
    else:
        _unpack(path, scratch)
    return LibrarySource(scratch, _package_name(scratch) or _folder_name(path), str(path))


def _plain(name: str) -> str:
    name = re.sub(r"(\.git|\.md|-main|-master|-v?\d+(\.\d+)+)$", "", _ARCHIVE.sub("", name))
    return re.sub(r"[^\w.]+", "-", name.lower()).strip("-.")[:60] or "library"


def _folder_name(path: Path) -> str:
    """Name a library after its project's folder: `shop/.claude/agents` is called shop."""
    parts = path.parts[:-1] if path.parts[-2:] == (".claude", "agents") else path.parts
    return _plain(next((part for part in reversed(parts) if not part.startswith(".")), ""))


def _package_name(folder: Path) -> str:
    for manifest in (folder / "package.json", folder / "package" / "package.json"):
        try:
            return _plain(json.loads(decode(manifest.read_bytes()))["name"])
        except (OSError, ValueError, KeyError, TypeError):
            continue
    return ""


def _clone(url: str, shown: str, folder: Path) -> None:
    if _ARCHIVE.search(url):
        raise UsageError(f"{shown} is an archive, not a git URL", "Download it and add the file")
    own = {k: v for k, v in os.environ.items() if k.startswith(("GIT_SSL", "GIT_SSH"))}
    limits = {
        "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file",
        "GIT_HTTP_LOW_SPEED_LIMIT": "1",
        "GIT_HTTP_LOW_SPEED_TIME": "60",
        "GIT_LFS_SKIP_SMUDGE": "1",
    }
    words = ("clone", "--quiet", "--depth=1", "--config=core.symlinks=false", "--", url)
    try:
        git(*words, str(folder), cwd=folder.parent, env=own | limits)
    except GitError as error:
        raise UsageError(
            error.cause.replace(url, shown),
            "Check the URL, or clone it yourself and add the folder",
        ) from None


def _unpack(archive: Path, folder: Path) -> None:
    """Write out Markdown and package.json alone: no links, no modes, nothing outside `folder`."""
    folder.mkdir()
    total = 0
    try:
        for count, member in enumerate(_members(archive), 1):
            total += member.size
            if count > _MAX_MEMBERS or total > _MAX_UNPACKED:
                raise UsageError(
                    f"{archive} holds more than 100,000 files or 500 MB", "Pack only the roles"
                )
            _write(member, archive, folder)
    # zipfile raises RuntimeError for a password or an unknown compression.
    except (*_DAMAGED, RuntimeError, OSError) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, _CLASHES):
            raise
        raise UsageError(
            f"{archive} is damaged, or not a zip or tar archive",
            "Download it again, or unpack it and add the folder",
        ) from None


def _write(member: _Member, archive: Path, folder: Path) -> None:
    path = PurePosixPath(member.name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts:
        raise UsageError(
            f"{archive} holds a path that leads outside it: {member.name}",
            "Nothing was added; get the library from a source that you trust",
        )
    wanted = path.suffix.lower() == ".md" or path.name == "package.json"
    if member.regular and wanted and (stream := member.open()):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with stream:
            (folder / path).write_bytes(stream.read(MAX_ROLE_BYTES + 1))


def _members(archive: Path) -> Iterator[_Member]:
    if not tarfile.is_tarfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            for entry in zipped.infolist():
                regular = not entry.is_dir() and not stat.S_ISLNK(entry.external_attr >> 16)
                yield _Member(
                    _zip_name(entry), entry.file_size, regular, partial(zipped.open, entry)
                )
        return
    with tarfile.open(archive) as tar:
        for item in tar:
            yield _Member(item.name, item.size, item.isfile(), partial(tar.extractfile, item))


def _zip_name(entry: zipfile.ZipInfo) -> str:
    """Decode a member's name. Windows and macOS leave out the flag that says UTF-8."""
    if entry.flag_bits & 0x800:
        return entry.filename
    return printable(decode(entry.orig_filename.encode("cp437")))
