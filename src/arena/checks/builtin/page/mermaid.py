"""Fetches Mermaid's own script once, through the user's npm, and checks it against its hash."""

import hashlib
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.text import one_line
from arena.settings import Home
from arena.system.files import write_whole

PACKAGE = "mermaid@11.17.2"
_PACKAGE_SHA256 = "6ad2f42c3fc26bbf9e45cbb6d11898972573ea52b33a5f4ff51952899f950ffd"
_SCRIPT = "package/dist/mermaid.min.js"
_SCRIPT_SHA256 = "581ed7d74bd9048d0e3a91363927d72ef22942d7722546b27f7cc29e35390eb8"
_PACK = ("pack", PACKAGE, "--ignore-scripts", "--prefer-offline", "--fetch-retries=0")
_MAX_SECONDS = 120


def script(home: Home) -> str:
    """Give the script. A stored copy is checked at each use, and fetched anew if it is damaged."""
    stored = home.packages / f"{PACKAGE}.js"
    if not stored.is_file() or _sha256(data := stored.read_bytes()) != _SCRIPT_SHA256:
        data = _download()
        write_whole(stored, data)
    return data.decode()


def _download() -> bytes:
    # Outside the project, so that only the user's own settings choose the registry.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "package.json").write_text("{}")
        _pack(folder)
        archive = next(folder.glob("*.tgz"), None)
        if archive is None or _sha256(archive.read_bytes()) != _PACKAGE_SHA256:
            raise SetupError(
                f"The download of {PACKAGE} does not match its pinned hash, and was discarded",
                "Check the registry that `npm config get registry` names",
            )
        with tarfile.open(archive) as package:
            member = package.extractfile(_SCRIPT)
            assert member
            return member.read()


def _pack(folder: Path) -> None:
    if not (npm := shutil.which("npm")):
        raise SetupError(f"Drawing Mermaid needs {PACKAGE}, which npm fetches once", "Install npm")
    try:
        done = subprocess.run(
            [npm, *_PACK, "--loglevel=error", "--no-update-notifier", "--pack-destination=."],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_MAX_SECONDS,
        )
    except subprocess.TimeoutExpired:
        why = f"no end after {_MAX_SECONDS} s"
    else:
        if done.returncode == 0:
            return
        why = one_line(done.stderr.strip().partition("\n")[0], 200)
    raise SetupError(
        f"npm could not fetch {PACKAGE} ({why})",
        "Check your connection, and the registry that `npm config get registry` names",
    )


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
