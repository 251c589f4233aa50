"""Reads the files that the user attaches to a task."""

from collections.abc import Iterable
from pathlib import Path

from arena.core.errors import UsageError
from arena.core.task import MAX_MATERIAL_BYTES, Material
from arena.formats.encoding import decode_saved


def attach(files: Iterable[Path]) -> tuple[Material, ...]:
    materials, room = [], MAX_MATERIAL_BYTES
    for file in files:
        try:
            with file.open("rb") as stream:
                data = stream.read(room + 1)
        except OSError as error:
            raise UsageError(
                f"{file} cannot be read: {error.strerror}", "Name a text file"
            ) from None
        if (room := room - len(data)) < 0:
            raise UsageError(
                f"With {file}, the material is over {MAX_MATERIAL_BYTES:,} bytes",
                "Attach less, or leave it in the project and name it in the task",
            )
        if data.startswith(b"%PDF-"):
            raise UsageError(f"{file} is not text", "Save it as text or Markdown first")
        materials.append(Material(file.name, decode_saved(data, str(file))))
    return tuple(materials)
