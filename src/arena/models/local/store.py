"""Makes a model's GGUF file, once. The file appears whole or not at all."""

import shutil
from collections.abc import Callable
from fnmatch import fnmatch
from functools import partial
from pathlib import Path

from arena.core.errors import SetupError, UsageError, is_disk_full
from arena.models.local import hub
from arena.models.local.progress import progress
from arena.models.local.source import ModelOrigin, Source, best_gguf, size
from arena.system.files import scratch_folder, sync
from arena.system.locks import locked

Notify = Callable[[str], None]

_SMALL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
# Q4_0 takes 4.5 bits for every 16, and the embeddings somewhat more.
_CONVERTED_SHARE = 0.36
_ELSEWHERE = "or set ARENA_MODELS to another folder"


def fetch(source: Source, notify: Notify) -> Path:
    models = source.origins[0].file.parent
    try:
        models.mkdir(parents=True, exist_ok=True)
        waiting = partial(notify, f"Waiting for another download into {models}")
        with locked(models / ".lock", on_wait=waiting):
            # The process that held the lock may have fetched this very model.
            return source.ready() or _first_available(source, notify)
    except OSError as error:
        remedy = "Free some space" if is_disk_full(error) else "Try again"
        cause = f"Cannot store the model in {models}: {error.strerror or error}"
        raise SetupError(cause, f"{remedy}, {_ELSEWHERE}") from None


def _first_available(source: Source, notify: Notify) -> Path:
    *preferred, last = source.origins
    for origin, following in zip(preferred, source.origins[1:], strict=True):
        try:
            return _make(origin, notify)
        except hub.HubRefused as refusal:
            notify(f"{refusal.cause}, so Arena uses {following.place} instead.")
        except hub.HubUnreachable:
            if not hub.cached(str(following.place)):
                raise
    try:
        return _make(last, notify)
    except hub.HubRefused as refusal:
        if not preferred:
            raise
        # The user named no model, so the fault lies with the machine's way to the hub.
        remedy = "Set HF_ENDPOINT to a mirror, or give --model local:FILE.gguf"
        raise SetupError(refusal.cause, remedy) from None


def _make(origin: ModelOrigin, notify: Notify) -> Path:
    with scratch_folder(origin.file.parent / ".partial") as staging:
        if isinstance(origin.place, Path):
            made = _converted(origin.place, staging, str(origin.place), notify)
        else:
            made = _downloaded(hub.HubRepository(origin.place), staging, notify)
        sync(made)
        made.replace(origin.file)
    notify(f"The model is ready: {size(origin.file.stat().st_size)} at {origin.file}")
    return origin.file


def _downloaded(repository: hub.HubRepository, staging: Path, notify: Notify) -> Path:
    if name := best_gguf(repository.files):
        return _download(repository, [name], staging, 1.0, notify)[0]
    weights = [name for name in repository.files if fnmatch(name, "model*.safetensors")]
    if not weights:
        raise UsageError(
            f"{repository.name} holds neither a model in one GGUF file nor model.safetensors",
            "Choose another, or download it yourself and give --model local:FILE.gguf",
        )
    from arena.models.local import convert

    for name in _SMALL_FILES:
        if name in repository.files:
            repository.download(name, staging, lambda _: None)
    convert.check(staging, repository.name)
    _download(repository, weights, staging, 1 + _CONVERTED_SHARE, notify)
    return _converted(staging, staging, repository.name, notify)


def _download(
    repository: hub.HubRepository, names: list[str], staging: Path, growth: float, notify: Notify
) -> list[Path]:
    total = sum(map(repository.size, names))
    _need_room(staging.parent, total * growth, repository.name)
    notify(f"Downloading {repository.name} ({size(total)}), once, into {staging.parent}")
    with progress("Downloading", total, notify) as advance:
        return [repository.download(name, staging, advance) for name in names]


def _converted(folder: Path, staging: Path, label: str, notify: Notify) -> Path:
    from arena.models.local import convert

    total = sum(file.stat().st_size for file in folder.glob("model*.safetensors"))
    _need_room(staging.parent, total * _CONVERTED_SHARE, label)
    convert.check(folder, label)
    notify(f"Converting {label} to Q4_0, once")
    target = staging / "converted.gguf"
    with progress("Converting", total, notify) as advance:
        convert.convert(folder, target, label, advance)
    return target


def _need_room(models: Path, needed: float, label: str) -> None:
    if (free := shutil.disk_usage(models).free) < needed:
        raise SetupError(
            f"{label} needs {size(needed)} in {models}, and {size(free)} is free",
            f"Free some space, {_ELSEWHERE}",
        )
