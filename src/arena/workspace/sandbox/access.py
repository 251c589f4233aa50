"""Turns a mount plan into rules, for a back end that can only allow and deny.

Every folder stays at its own path. A private folder stands in for an empty /tmp and an empty home,
and a layer is read-only.
"""

import json
import os
import secrets
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from arena.workspace.mounts import Mount, covering
from arena.workspace.process import Launch

Access = Literal["deny", "read", "write"]
_ACCESS: dict[str, Access] = {"read": "read", "layer": "read", "write": "write", "hide": "deny"}


@dataclass(frozen=True)
class Rules:
    # By real path, outer ones first. The innermost rule decides.
    paths: dict[Path, Access]
    # It lasts as long as the command.
    private: Path
    # What the stand-in for the home links to. None keeps the real home.
    home_links: dict[Path, Path] | None

    @classmethod
    def of(cls, mounts: list[Mount]) -> Self:
        # Not in /tmp, which agents can write. The name is short, as a socket's path must be.
        parent = Path("/var/tmp" if os.access("/var/tmp", os.W_OK) else "/tmp").resolve()
        private = parent / f"arena-{secrets.token_hex(6)}"
        paths: dict[Path, Access] = {} if parent.parent.name != "var" else {parent: "deny"}
        for mount in mounts:
            if access := _ACCESS.get(mount.kind):
                paths[(mount.target if access == "deny" else mount.source).resolve()] = access
        paths[private] = "write"
        ordered = dict(sorted(paths.items(), key=lambda rule: len(rule[0].parts)))
        return cls(ordered, private, _home_links(mounts))

    def launch(self, argv: list[str], cwd: Path, env: dict[str, str], *, landlock: bool) -> Launch:
        """Prepare the command, under supervise.py."""
        env = {**env, "TMPDIR": str(self.private)}
        links = {}
        # A command may come with a home of its own.
        if self.home_links is not None and Path(env.get("HOME", Path.home())) == Path.home():
            home = self.private / "home"
            env["HOME"] = str(home)
            places = self.home_links.items()
            links = {str(home / p.relative_to(Path.home())): str(to) for p, to in places}
        if self.home_links is not None:
            # Java reads neither variable.
            places_for_java = f'-Djava.io.tmpdir="{self.private}" -Duser.home="{env["HOME"]}"'
            env["JAVA_TOOL_OPTIONS"] = (
                f"{env.get('JAVA_TOOL_OPTIONS', '')} {places_for_java}".strip()
            )
        plan = {
            "argv": argv,
            "private": str(self.private),
            "links": links,
            "landlock": {str(p): access for p, access in self.paths.items()} if landlock else None,
        }
        script = str(Path(__file__).with_name("supervise.py"))
        words = [sys.executable, "-I", "-S", script, json.dumps(plan)]
        return Launch(words, env, cwd, lifeline=True, temporary=self.private)


def _home_links(mounts: list[Mount]) -> dict[Path, Path] | None:
    home = Path.home()
    if not (over := covering(mounts, home)) or over.kind != "empty":
        return None
    shown = {m.target: m.source for m in mounts if m.kind not in ("empty", "hide")}
    # A read-only link would keep Go from making a cache that it can write.
    shown.pop(home / ".cache/go-build", None)
    inside = {path for path in shown if home in path.parents}
    return {path: shown[path] for path in sorted(inside) if inside.isdisjoint(path.parents)}
