"""Shows by experiment whether a check renews an old build, and whether it needs one."""

import shlex
import tempfile
from dataclasses import dataclass
from pathlib import Path

from arena.checks.obstacles.experiments import BROKEN, rerun, time_for
from arena.core.evidence import CheckRun
from arena.workspace.mounts import Mount
from arena.workspace.workspace import Workspace

# What can be run or loaded. A compiler that serves as a linter may leave object files.
_LINKED = ("*.so", "*.dylib", "*.pyd", "*.class", "*.jar", "*.dll", "*.wasm", "*.node")
_MOST_MOUNTS = 500


@dataclass(frozen=True)
class OldBuild:
    """Holds `files`, in `place`, that may be built from an earlier version of `sources`."""

    place: Path
    files: list[Path]
    sources: list[str]
    is_compiled: bool

    def is_renewed_by(self, run: CheckRun, workspace: Workspace) -> bool:
        """Tell whether the check builds such files anew."""
        printed = bytearray()
        with workspace.checkout(run.tree) as checkout:
            root, stamp = workspace.project.root, checkout.scratch / "started"
            stamp.touch()
            is_carried = self.place.is_relative_to(root)
            place = checkout.inside / self.place.relative_to(root) if is_carried else self.place
            folders = shlex.quote(str(place))
            if self.is_compiled:
                folders += f" {shlex.quote(str(checkout.inside))}"
                folders += ' "${TMPDIR:-/tmp}"' if checkout.is_confined else ""
            search = f"find -H {folders} -type f -newer {shlex.quote(str(stamp))} {self._kinds()}"
            # One command, since what the check writes in an overlay is gone when it ends.
            command = f"( {run.command}\n) >/dev/null 2>&1; {search} 2>/dev/null"
            checkout.run(command, timeout=time_for(run), on_stdout=printed.extend)
        return bool(printed)

    def _kinds(self) -> str:
        """Give the part of `find` that prints what a build of this kind writes."""
        patterns = _LINKED if self.is_compiled else sorted({f"*{f.suffix}" for f in self.files})
        ways = [f"-name {shlex.quote(pattern)} -print" for pattern in patterns]
        if self.is_compiled:
            # An executable file that is not text.
            ways.append("-perm -u+x -size +0 -exec grep -IL '' {} +")
        return rf"\( {' -o '.join(ways)} \)"

    def run_without(self, run: CheckRun, workspace: Workspace) -> CheckRun:
        """Run the check where the old files are of no use. The user's own are never touched."""
        with tempfile.TemporaryDirectory() as folder:
            (junk := Path(folder, "junk")).write_bytes(BROKEN)
            # A file that a mount hides reads as empty, which is a valid module.
            covers = [
                Mount("read", file, junk) if workspace.can_mount else Mount("hide", file)
                for file in self.files
                if file.is_file() and not file.is_symlink()
            ]
            covers = covers if len(covers) <= _MOST_MOUNTS else [Mount("hide", self.place)]
            return rerun(run, workspace.mounting(covers))
