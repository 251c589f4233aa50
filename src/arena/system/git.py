"""Starts git processes. Each caller decides what git may inherit and what a failure means."""

import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from arena.core.errors import SetupError

_QUIET = {"GIT_OPTIONAL_LOCKS": "0", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


def run_git(
    *words: str,
    env: Mapping[str, str],
    inherit: Callable[[str], bool],
    cwd: Path | None = None,
    stdin: bytes = b"",
    timeout: float | None = None,
    detached: bool = False,
) -> subprocess.CompletedProcess[bytes]:
    """Run git with `env`, and with only those of the user's GIT_ variables that `inherit` picks."""
    # A hook's GIT_DIR or GIT_INDEX_FILE would aim the command at the wrong repository.
    ambient = {k: v for k, v in os.environ.items() if not k.startswith("GIT_") or inherit(k)}
    argv, env = ["git", "-c", "core.fsmonitor=false", *words], {**ambient, **_QUIET, **env}
    try:
        return subprocess.run(
            argv,
            cwd=cwd,
            env=env,
            input=stdin,
            capture_output=True,
            timeout=timeout,
            start_new_session=detached,
        )
    except FileNotFoundError as error:
        if error.filename != "git":
            raise
        raise SetupError("git is not installed", "Put git 2.32 or later on PATH") from None
