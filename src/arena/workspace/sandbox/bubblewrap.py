"""Carries out a mount plan with bubblewrap."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from arena.core.result import Network
from arena.workspace.mounts import Mount, with_possible_layers
from arena.workspace.process import Launch


@dataclass(frozen=True)
class Bubblewrap:
    name: ClassVar[str] = "bubblewrap"
    can_mount: ClassVar[bool] = True
    offline: ClassVar[Network] = "closed"

    layers: bool

    def launch(
        self, argv: list[str], mounts: list[Mount], cwd: Path, env: dict[str, str], network: bool
    ) -> Launch:
        mounts = with_possible_layers(mounts, self.layers)
        words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
        words += ["--cap-drop", "ALL", *(["--share-net"] if network else [])]
        whole = [mount for mount in mounts if mount.target == Path("/")]
        words += [word for mount in whole for word in _words(mount)]
        words += ["--proc", "/proc", "--dev", "/dev"]
        words += [word for mount in mounts[len(whole) :] for word in _words(mount)]
        for mount in mounts:
            if mount.kind == "hide" and mount.target.is_dir():
                words += ["--remount-ro", str(mount.target)]
        return Launch([*words, "--chdir", str(cwd), "--", *argv], env, Path("/"))


def _words(mount: Mount) -> list[str]:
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
