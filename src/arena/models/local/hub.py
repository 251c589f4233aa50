"""Downloads model files from the Hugging Face hub."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import huggingface_hub
from huggingface_hub import constants
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from huggingface_hub.utils.tqdm import tqdm

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line

_SECONDS = 30


class HubRefused(UsageError):
    """The hub does not have this model, or will not give it."""

    def __init__(self, repository: str, status: int) -> None:
        super().__init__(
            f"The hub refused {repository} ({status})",
            "Check the id; a private or gated model needs HF_TOKEN",
        )


class HubUnreachable(SetupError):
    def __init__(self, repository: str, error: Exception) -> None:
        super().__init__(
            f"Cannot download {repository}: {one_line(str(error), 120) or type(error).__name__}",
            "Check the network, set HF_ENDPOINT to a mirror, or give --model local:FILE.gguf",
        )


def cached(name: str, revision: str | None = None) -> dict[str, Path]:
    """List the model's files that other programs have put in the hub's cache."""
    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    main = repository / "refs" / "main"
    if not (revision := revision or (main.read_text().strip() if main.is_file() else None)):
        return {}
    snapshot = repository / "snapshots" / revision
    return {f.relative_to(snapshot).as_posix(): f for f in snapshot.rglob("*") if f.is_file()}


class HubRepository:
    def __init__(self, name: str) -> None:
        self.name = name
        # Its advice about tokens and its retries would be stray lines in Arena's output.
        huggingface_hub.logging.set_verbosity(logging.ERROR)
        # A mirror passes on the hub's offer of the Xet protocol, and then cannot serve it.
        constants.HF_HUB_DISABLE_XET = True
        self._api = huggingface_hub.HfApi()
        try:
            with self._explained():
                info = self._api.model_info(name, files_metadata=True, timeout=_SECONDS)
        except (HubRefused, HubUnreachable):
            self._cached = cached(name)
            if not any(file.endswith((".gguf", ".safetensors")) for file in self._cached):
                raise
            self._sizes: dict[str, int | None] = {
                file: path.stat().st_size for file, path in self._cached.items()
            }
        else:
            self._cached = cached(name, info.sha)
            self._sizes = {file.rfilename: file.size for file in info.siblings or ()}
        self.files = list(self._sizes)

    def size(self, file: str) -> int:
        if known := self._sizes[file]:
            return known
        # A mirror may leave sizes out of the listing.
        with self._explained():
            url = huggingface_hub.hf_hub_url(self.name, file, endpoint=self._api.endpoint)
            return huggingface_hub.get_hf_file_metadata(url, timeout=_SECONDS).size or 0

    def download(self, file: str, folder: Path, advance: Callable[[int], None]) -> Path:
        if file in self._cached:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self._cached[file], folder / file)
            advance(self.size(file))
            return folder / file

        class Counter(tqdm):
            def __init__(self, **options: Any) -> None:
                super().__init__(total=options.get("total"), disable=True)  # type: ignore[no-untyped-call]

            def update(self, n: float | None = 1) -> None:
                advance(int(n or 0))

        with self._explained():
            return Path(
                self._api.hf_hub_download(self.name, file, local_dir=folder, tqdm_class=Counter)
            )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except HfHubHTTPError as error:
            if error.response.status_code in (401, 403, 404, 410, 451):
                raise HubRefused(self.name, error.response.status_code) from None
            raise HubUnreachable(self.name, error) from None
        except (httpx2.HTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
            raise HubUnreachable(self.name, error) from None
