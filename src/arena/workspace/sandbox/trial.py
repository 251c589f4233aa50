"""Proves that a sandbox starts on this machine, and that each of its denials holds."""

import os
import subprocess
import tempfile
from pathlib import Path

from arena.core.errors import SetupError
from arena.core.text import one_line
from arena.workspace.mounts import Mount
from arena.workspace.process import started
from arena.workspace.sandbox.base import Sandbox
from arena.workspace.toolchain import SYSTEM

# Each is a shell command that must fail, in a folder of the trial's own.
_DENIALS = {
    "reading a file outside the sandbox": "read -r line < unlisted/file",
    "reading a hidden file": "read -r line < open/hidden/file",
    "listing a hidden folder": 'test "$(echo open/hidden/*)" = open/hidden/file',
    "changing a read-only file": "echo changed >> kept/file",
    "creating a file in a read-only folder": "echo new > kept/new",
    "removing a read-only file": "rm -f kept/file",
    "changing a read-only file in a writable folder": "echo changed >> open/kept/file",
    "moving a read-only folder away": "mv open/kept open/moved",
}
_WORK = "read -r line < kept/file && echo written > open/own/file"


def try_out(sandbox: Sandbox, sample: Path) -> str:
    """Say why the sandbox does not start, or nothing. One that starts and leaks raises."""
    with tempfile.TemporaryDirectory(prefix="arena-trial-") as name:
        folder = Path(name).resolve()
        mounts = _lay_out(folder, sample)
        tries = [f"({command}) 2>/dev/null && echo '{what}'" for what, command in _DENIALS.items()]
        script = "\n".join([f'cd "$0" && {_WORK} || exit', *tries, "exit 0"])
        argv, env = ["/bin/sh", "-c", script, str(folder)], {"PATH": os.environ.get("PATH", "")}
        # The interpreter of a supervising script may need this to start at all.
        env |= {name: os.environ[name] for name in os.environ.keys() & {"LD_LIBRARY_PATH"}}
        launch = sandbox.launch(argv, mounts, Path("/"), env, network=False)
        with started(launch, subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT) as process:
            said = process.communicate()[0].decode(errors="replace")
    if process.returncode:
        return one_line(said) or f"it exited with status {process.returncode}"
    if allowed := [what for what in _DENIALS if what in said.splitlines()]:
        raise SetupError(
            f"The {sandbox.name} sandbox does not prevent {allowed[0]}",
            "Mend its installation, or choose another with ARENA_SANDBOX",
        )
    return ""


def _lay_out(folder: Path, sample: Path) -> list[Mount]:
    for name in ("unlisted", "kept", "open/hidden", "open/kept", "open/own"):
        (folder / name).mkdir(parents=True)
        (folder / name / "file").write_text("text\n")
    return [
        *(Mount("read", path, path) for path in map(Path, SYSTEM) if path.exists()),
        Mount("layer", sample, sample),
        Mount("read", folder / "kept", folder / "kept"),
        Mount("write", folder / "open", folder / "open"),
        Mount("hide", folder / "open/hidden"),
        Mount("read", folder / "open/kept", folder / "open/kept"),
    ]
