"""Locates the embedding model that ranks roles, and downloads it once."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

from arena.core.errors import ArenaError, Cancelled, SetupError
from arena.roles.search.encoder import Encoder
from arena.settings import Home
from arena.system.files import replace_folder, staging

Notify = Callable[[str], None]

MODEL = "ibm-granite/granite-embedding-107m-multilingual"
_FILES = ("config.json", "tokenizer.json", "model.safetensors")


def model_folder(home: Home) -> Path:
    return home.models / "hiring" / MODEL.partition("/")[2]


def stored_encoder(home: Home) -> Encoder | None:
    """Load the model without downloading it. Returns None if it is absent or damaged."""
    try:
        return _load(model_folder(home))
    except (ImportError, OSError, ValueError, KeyError):
        return None


def fetch_encoder(home: Home, notify: Notify) -> Encoder | None:
    """Download the model if need be. Where it cannot be had, say why and give None."""
    if encoder := stored_encoder(home):
        return encoder
    folder = model_folder(home)
    try:
        with staging(folder.parent) as scratch:
            # The process that held the lock may have fetched it.
            if stored_encoder(home) is None:
                _download(scratch / "model", notify)
                replace_folder(scratch / "model", folder)
        return _load(folder)
    except Cancelled:
        raise
    except (ArenaError, ImportError, OSError, ValueError, KeyError) as error:
        cause = error.cause if isinstance(error, ArenaError) else str(error)
        notify(
            f"{cause.rstrip('.')}. Hiring will match words only, which seldom works across "
            "languages. Add the library again to retry; HF_ENDPOINT names a mirror."
        )
        return None


def _download(folder: Path, notify: Notify) -> None:
    from arena.models.local.hub import HubRepository
    from arena.models.local.progress import progress

    repository = HubRepository(MODEL)
    if missing := [name for name in _FILES if name not in repository.files]:
        raise SetupError(f"{MODEL} lacks {missing[0]}")
    total = sum(map(repository.size, _FILES))
    notify(f"Downloading {MODEL} ({total / 1e6:.0f} MB), once, into {folder.parents[1]}")
    with progress("Downloading", total, notify) as advance:
        for name in _FILES:
            repository.download(name, folder, advance)


@lru_cache(maxsize=1)
def _load(folder: Path) -> Encoder:
    return Encoder(folder)
