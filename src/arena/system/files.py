"""Writing a file so that a crash leaves the old one or the new."""

import os
import tempfile
from pathlib import Path


def write_whole(path: Path, data: bytes, mode: int = 0o644) -> None:
    draft = write_draft(path, data, mode)
    try:
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_draft(path: Path, data: bytes, mode: int) -> Path:
    """Write beside the file, so that one rename puts the whole of it in place."""
    path.parent.mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=".arena-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(data)
        draft.chmod(mode)
    except BaseException:
        draft.unlink()
        raise
    return draft
