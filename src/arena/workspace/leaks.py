"""Takes secrets out of an agent's files before those are stored as a candidate."""

import os
from collections.abc import Iterable
from pathlib import Path

from arena.system import secrets
from arena.system.files import write_whole
from arena.workspace.store import Store

_LARGEST_FILE = 50_000_000


def mask_new_secrets(store: Store, base: str, work: Path, paths: Iterable[str]) -> None:
    """Mask each secret that the base does not hold. The examiner then rejects the mask."""
    known = secrets.known().distinctive
    if not known.values:
        return
    for file in map(work.resolve().joinpath, paths):
        # Never through a link: one may lead to the user's own files.
        if file.resolve() != file or not file.is_file() or file.stat().st_size > _LARGEST_FILE:
            continue
        text = os.fsdecode(file.read_bytes())
        new = {n: v for n, v in known.found_in(text).items() if not _holds(store, base, v)}
        if new:
            masked = os.fsencode(secrets.Secrets(new).named(text))
            write_whole(file, masked, file.stat().st_mode & 0o777)


def _holds(store: Store, tree: str, value: str) -> bool:
    # Through stdin, since anyone on the machine can read a command's arguments.
    asked = os.fsencode(max(value.splitlines(), key=len))
    return bool(store.git("grep", "-lF", "-f", "-", tree, stdin=asked, allow=(0, 1)))
