"""Carries out a mount plan with util-linux's `unshare`, and enter.py inside it."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from arena.core.result import Network
from arena.workspace.mounts import Mount, with_possible_layers
from arena.workspace.process import Launch


@dataclass(frozen=True)
class Unshare:
    name: ClassVar[str] = "unshare"
    can_mount: ClassVar[bool] = True
    offline: ClassVar[Network] = "closed"

    layers: bool

    def launch(
        self, argv: list[str], mounts: list[Mount], cwd: Path, env: dict[str, str], network: bool
    ) -> Launch:
        mounts = with_possible_layers(mounts, self.layers)
        plan = {
            "argv": argv,
            "cwd": str(cwd),
            "ids": [os.getuid(), os.getgid()],
            "loopback": not network,
            "mounts": [[m.kind, str(m.target), str(m.source)] for m in mounts],
        }
        words = [shutil.which("unshare") or "unshare", "--user", "--map-root-user", "--mount"]
        words += ["--ipc", "--uts", "--pid", "--kill-child", *([] if network else ["--net"])]
        script = str(Path(__file__).with_name("enter.py"))
        words += [sys.executable, "-I", "-S", script, json.dumps(plan)]
        return Launch(words, env, Path("/"), lifeline=True)
