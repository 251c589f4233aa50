"""Carries out a mount plan, with bubblewrap or with util-linux's `unshare`."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.workspace.mounts import Mount
from arena.workspace.process import Launch, started

BACKENDS = {"bubblewrap": "bwrap", "unshare": "unshare"}
# How each backend starts the line that says that it could not set the sandbox up.
FAILURES = ("bwrap: ", "unshare: ", "arena-sandbox: ")


@dataclass(frozen=True)
class Sandbox:
    name: str
    program: str
    # Whether it can lay a throwaway layer over a folder. If not, the folder is read-only.
    layers: bool

    def launch(
        self, argv: list[str], mounts: list[Mount], cwd: Path, env: dict[str, str], network: bool
    ) -> Launch:
        plan = [
            m._replace(kind="read") if m.kind == "layer" and not self._can_layer(m) else m
            for m in mounts
        ]
        build = _bubblewrap if self.name == "bubblewrap" else _unshare
        words = [self.program, *build(argv, plan, cwd, network)]
        return Launch(words, env, Path("/"), lifeline=self.name == "unshare")

    def _can_layer(self, mount: Mount) -> bool:
        return self.layers and mount.source.is_dir()


def choose(sample: Path) -> Sandbox:
    """Choose the most capable backend that works here. `sample` is a folder to try a layer on."""
    wanted = os.environ.get("ARENA_SANDBOX")
    if wanted and wanted not in BACKENDS:
        raise UsageError(f"ARENA_SANDBOX cannot be {wanted!r}", f"Use {' or '.join(BACKENDS)}")
    problem = "neither bubblewrap nor unshare is installed"
    for layers in (True, False):
        for name in [wanted] if wanted else BACKENDS:
            if program := shutil.which(BACKENDS[name]):
                sandbox = Sandbox(name, program, layers)
                if not (problem := _trial(sandbox, sample)):
                    return sandbox
    raise SetupError(
        f"There is no working sandbox ({problem})",
        "Install bubblewrap and allow user namespaces, or pass --no-sandbox to run unconfined",
    )


def _trial(sandbox: Sandbox, sample: Path) -> str:
    mounts = [Mount("read", Path("/"), Path("/")), Mount("layer", sample, sample)]
    launch = sandbox.launch(["/bin/sh", "-c", ":"], mounts, Path("/"), {}, network=False)
    with started(launch, subprocess.DEVNULL, subprocess.PIPE, subprocess.STDOUT) as process:
        said = process.communicate()[0].decode(errors="replace")
    return "" if process.returncode == 0 else one_line(said) or f"{sandbox.name} failed"


def _bubblewrap(argv: list[str], mounts: list[Mount], cwd: Path, network: bool) -> list[str]:
    words = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL"]
    words += ["--share-net"] if network else []
    whole = [mount for mount in mounts if mount.target == Path("/")]
    words += [word for mount in whole for word in _bubblewrap_mount(mount)]
    words += ["--proc", "/proc", "--dev", "/dev"]
    words += [word for mount in mounts[len(whole) :] for word in _bubblewrap_mount(mount)]
    for mount in mounts:
        if mount.kind == "hide" and mount.target.is_dir():
            words += ["--remount-ro", str(mount.target)]
    return [*words, "--chdir", str(cwd), "--", *argv]


def _bubblewrap_mount(mount: Mount) -> list[str]:
    source, target = str(mount.source), str(mount.target)
    if mount.kind == "hide" and not mount.target.is_dir():
        return ["--dev-bind", os.devnull, target]
    return {
        "read": ["--ro-bind", source, target],
        "write": ["--bind", source, target],
        "layer": ["--overlay-src", source, "--tmp-overlay", target],
        "empty": ["--tmpfs", target],
        "hide": ["--tmpfs", target],
        "link": ["--symlink", source, target],
    }[mount.kind]


def _unshare(argv: list[str], mounts: list[Mount], cwd: Path, network: bool) -> list[str]:
    plan = {
        "argv": argv,
        "cwd": str(cwd),
        "ids": [os.getuid(), os.getgid()],
        "loopback": not network,
        "mounts": [[m.kind, str(m.target), str(m.source)] for m in mounts],
    }
    spaces = ["--user", "--map-root-user", "--mount", "--ipc", "--uts", "--pid", "--kill-child"]
    spaces += [] if network else ["--net"]
    script = str(Path(__file__).with_name("enter.py"))
    return [*spaces, sys.executable, "-I", "-S", script, json.dumps(plan)]
