"""Runs llama.cpp in this process: one loaded copy of each model, one call at a time."""

import atexit
import json
import math
import os
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from arena.core.errors import Cancelled, ProviderError, SetupError
from arena.core.text import one_line
from arena.models.errors import Transient
from arena.system.waiting import abandoned, holding

# A prompt can be abandoned only between batches, and larger ones are hardly faster on a CPU.
_BATCH = 64
# Keeps the solver's prompt while the reviewer's is read, and the other way round.
_PROMPT_CACHE_MIB = 512
# A mended function is mostly a copy. When the last tokens written stand earlier in the text, those
# that followed there are tried in one batch of eight, which costs less than four written singly.
# llama.cpp guesses nothing if it is asked for fewer tokens than it matches.
_MATCHED, _GUESSED = 7, 7

_loaded: dict[tuple[Path, int], "Runtime"] = {}
_loading = threading.Lock()


def shared(file: Path, context_tokens: int) -> "Runtime":
    key = (file.resolve(), context_tokens)
    with holding(_loading):
        if key not in _loaded:
            _loaded[key] = Runtime(file, context_tokens)
        return _loaded[key]


class Runtime:
    def __init__(self, file: Path, context_tokens: int) -> None:
        self._turn = threading.Lock()
        self._closing = False
        self._server = _start(file, context_tokens)
        atexit.register(self._close)

    def chat(self, body: dict[str, Any], seconds: float) -> list[dict[str, Any]]:
        """Stream one reply in chunks, so that generation can be stopped."""
        chunks: list[bytes] = []
        stopped = False

        def receive(chunk: bytes) -> bool:
            nonlocal stopped
            chunks.append(chunk)
            stopped = self._closing or abandoned() or time.monotonic() > deadline
            return stopped

        streamed = {"stream": True, "return_progress": True}
        whole = {**body, **streamed, "stream_options": {"include_usage": True}}
        sent = json.dumps(whole, ensure_ascii=False).encode(errors="replace")
        with holding(self._turn):
            if self._closing:
                raise Cancelled
            deadline = time.monotonic() + seconds
            try:
                self._server.handle_chat_completions(sent, receive)
            except (ValueError, RuntimeError) as error:
                cause = f"The embedded model refused the request: {one_line(str(error))}"
                raise ProviderError(cause, "Choose another --model") from None
        if stopped and (self._closing or abandoned()):
            raise Cancelled
        if stopped:
            # What was read of the prompt stays in the cache, so a second try gets further.
            cause = f"The embedded model did not finish its reply within {seconds:g} s"
            raise Transient(cause, "Raise `request_timeout`", tries=2)
        decoded = (chunk.decode(errors="replace") for chunk in chunks)
        return [json.loads(chunk) for chunk in decoded if chunk.startswith("{")]

    def _close(self) -> None:
        """Stop before Python exits, since a call still in llama.cpp would abort the process."""
        self._closing = True
        # A second Ctrl-C must not cut this short; the wait is one batch at most.
        while self._server is not None:
            with suppress(KeyboardInterrupt), self._turn:
                self._server = None


def usable_cores() -> int:
    """Count the cores within the container's quota. More threads make llama.cpp far slower."""
    cores = os.cpu_count() or 1
    if hasattr(os, "sched_getaffinity"):
        cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores


def library() -> Any:
    # OpenMP's threads spin while they wait for each other, which is several times slower as soon
    # as a check runs beside them. It reads this once, on loading; no child process should see it.
    tune = not {"GOMP_SPINCOUNT", "OMP_WAIT_POLICY"} & os.environ.keys()
    if tune:
        os.putenv("GOMP_SPINCOUNT", "3000")
    try:
        import xllamacpp
    except ImportError as error:
        step = "Install the package libgomp1" if "libgomp" in str(error) else "Reinstall xllamacpp"
        raise SetupError(
            f"The embedded model cannot start on this machine: {error}",
            f"{step}, or choose a hosted --model",
        ) from None
    finally:
        if tune:
            os.unsetenv("GOMP_SPINCOUNT")
    return xllamacpp


def _start(file: Path, context_tokens: int) -> Any:
    xllamacpp = library()
    params = xllamacpp.CommonParams()
    params.model.path = str(file)
    # The weights are repacked for the CPU anyway, so a mapped file would be a second copy.
    params.load_mode = xllamacpp.llama_load_mode.LLAMA_LOAD_MODE_NONE
    params.n_ctx = context_tokens
    params.n_batch = params.n_ubatch = _BATCH
    params.n_parallel = params.n_threads_http = 1
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = usable_cores()
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    # On a CPU, flash attention slows writing more than it speeds up reading.
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED
    guessing = params.speculative
    guessing.types = [xllamacpp.common_speculative_type.COMMON_SPECULATIVE_TYPE_NGRAM_SIMPLE]
    guessing.ngram_simple.size_n, guessing.ngram_simple.size_m = _MATCHED, _GUESSED
    params.warmup = params.fit_params = params.ui = False
    params.verbosity = -1
    _read_ahead(file)
    # The library insists on listening. Its socket gets a private folder, which is then removed.
    short = None if len(tempfile.gettempdir()) < 60 else "/tmp"
    with tempfile.TemporaryDirectory(prefix="arena-", dir=short) as private:
        params.hostnames = [f"{private}/model.sock"]
        try:
            return xllamacpp.Server(params)
        except RuntimeError:
            raise SetupError(
                f"llama.cpp cannot load {file}: it is damaged, of an unknown kind, or too large",
                "Remove or replace the file, lower `context_tokens`, or choose another --model",
            ) from None


def _read_ahead(file: Path) -> None:
    """Read the file into the disk cache first, since loading holds the interpreter's lock."""
    buffer = bytearray(2**22)
    with suppress(OSError), file.open("rb", buffering=0) as stream:
        while stream.readinto(buffer):
            if abandoned():
                raise Cancelled
