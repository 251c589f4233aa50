"""Resolves `local` or `local:NAME` to a model's origin and its GGUF file."""

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import UsageError
from arena.core.text import one_line

PREFERRED = "Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
_HUB_ID = r"[A-Za-z0-9][\w.-]{0,95}/\w[\w.-]{0,95}"
_FORMS = "Give a GGUF file, a folder of safetensors, or a hub id such as OWNER/NAME"


@dataclass(frozen=True)
class ModelOrigin:
    """Holds a hub id or a folder to convert, and the file that comes of it."""

    place: str | Path
    file: Path


@dataclass(frozen=True)
class Source:
    """Lists the origins of one model, best first."""

    origins: tuple[ModelOrigin, ...]

    def ready(self) -> Path | None:
        return next((origin.file for origin in self.origins if origin.file.is_file()), None)

    def describe(self) -> str:
        if file := self.ready():
            return f"ready, {size(file.stat().st_size)} at {file}"
        first = self.origins[0]
        step = "converted" if isinstance(first.place, Path) else "downloaded"
        return f"not {step} yet; the first run puts {first.place} into {first.file.parent}"


def find(name: str, models: Path) -> Source:
    if not name:
        return Source((_on_hub(PREFERRED, models), _on_hub(FALLBACK, models)))
    try:
        path = Path(name).expanduser().absolute()
        if path.is_dir():
            return Source((_in_folder(path.resolve(), models),))
        if path.is_file():
            return Source((_as_file(path),))
    except (OSError, RuntimeError) as error:
        raise UsageError(f"The model {one_line(name)} cannot be read: {error}", _FORMS) from None
    if re.fullmatch(_HUB_ID, name, re.ASCII) and not re.search(r"\.gguf$|--|\.\.|[.-](/|$)", name):
        return Source((_on_hub(name, models),))
    raise UsageError(f"The model {one_line(name)} does not exist", _FORMS)


def size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def best_gguf(names: list[str]) -> str | None:
    """Choose the single-file model that runs fastest on a CPU at little loss."""
    order = ("q4_0.", "q4_k_m", "q4", "q5", "q6", "q8", "")
    part = r"mmproj|imatrix|-\d{5}-of-\d{5}"
    whole = sorted(n for n in names if n.endswith(".gguf") and not re.search(part, n))
    return next((name for mark in order for name in whole if mark in name.lower()), None)


def _on_hub(repository: str, models: Path) -> ModelOrigin:
    return ModelOrigin(repository, models / f"{repository.replace('/', '--')}.gguf")


def _as_file(path: Path) -> ModelOrigin:
    with path.open("rb") as stream:
        if stream.read(4) != b"GGUF":
            raise UsageError(f"{path} is not a GGUF file", _FORMS)
    return ModelOrigin(path, path)


def _in_folder(folder: Path, models: Path) -> ModelOrigin:
    if name := best_gguf([entry.name for entry in folder.iterdir()]):
        return _as_file(folder / name)
    weights = sorted(folder.glob("model*.safetensors"))
    if not weights:
        raise UsageError(f"{folder} holds no GGUF file and no model.safetensors", _FORMS)
    # Weights that were trained further must not be served from an older conversion.
    files = (*weights, *sorted(folder.glob("*.json")), *folder.glob("*.jinja"))
    stamp = "".join(f"{f}{f.stat().st_size}:{f.stat().st_mtime_ns}" for f in files)
    digest = hashlib.sha256(os.fsencode(stamp)).hexdigest()[:12]
    return ModelOrigin(folder, models / f"{folder.name[:60]}-{digest}.gguf")
