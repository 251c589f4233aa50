"""Puts what `setup` built into one checkout, so that no command's writes reach the next."""

import contextlib
import json
import os
from collections.abc import Iterable
from pathlib import Path

from arena.system.files import remove, write_whole
from arena.workspace import mounts
from arena.workspace.environment import user_home
from arena.workspace.environment.built import Environment
from arena.workspace.environment.copies import Copier
from arena.workspace.mounts import Mount
from arena.workspace.sandbox import Sandbox

# A slot mostly takes turns between the base's environment and a candidate's.
_KEPT_COPIES = 2


class Installed:
    """A folder gets a layer if the sandbox has them. All else is a copy, kept for the next use."""

    def __init__(
        self, built: Environment, products: Iterable[str], slot: Path, sandbox: Sandbox | None
    ) -> None:
        self.products = list(products)
        self._built, self._slot = built, slot
        self._can_mount = sandbox is not None and sandbox.can_mount
        parts = ["home", *(f"tree/{path}" for path in self.products)]
        has_layers = sandbox is not None and sandbox.layers
        self._layered = [part for part in parts if has_layers and _can_layer(built.folder / part)]
        self._copied = [part for part in parts if part not in self._layered]
        self._kept = slot / "copies" / built.folder.name

    def lay(self) -> None:
        self._kept.mkdir(parents=True, exist_ok=True)
        os.utime(self._kept)
        for old in sorted(self._kept.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_COPIES]:
            remove(old)
        for part in self._layered:
            (self._slot / part).mkdir(exist_ok=True)
        self.restore(is_in_place=False)

    def restore(self, *, is_in_place: bool = True) -> None:
        """Make each copy equal to what `setup` built."""
        stamp = self._kept / "synced"
        # Where a sandbox mounts, every checkout has the same paths.
        new = self._built.origin if self._can_mount else self._slot
        synced, folders = 0, {}
        if stamp.exists():
            synced, folders = stamp.stat().st_ctime_ns, json.loads(stamp.read_bytes())
        copier = Copier(os.fsencode(self._built.origin), os.fsencode(new), synced, folders)
        for part, place, kept in self._places():
            if os.path.lexists(kept):
                remove(place)
                kept.rename(place)
            elif not is_in_place:
                remove(place)
            copier.sync(self._built.folder / part, place)
        write_whole(stamp, json.dumps(folders).encode())

    def put_away(self) -> None:
        """Move the copies out of the tree, which is cleaned before its next use."""
        for _, place, kept in self._places():
            with contextlib.suppress(OSError):
                place.rename(kept)

    def _places(self) -> Iterable[tuple[str, Path, Path]]:
        """Give each copy's place in use and out of use. A command may have put a link above it."""
        for part in self._copied:
            place = self._slot.resolve() / part
            if place.parent.resolve() == place.parent and place.parent.is_dir():
                yield part, place, self._kept / part.replace("%", "%25").replace("/", "%2F")

    @property
    def home(self) -> Path:
        return user_home.inside(self._slot, self._can_mount)

    def mounts(self, inside: Path) -> list[Mount]:
        places = {f"tree/{path}": inside / path for path in self.products} | {"home": self.home}
        plan = [Mount("layer", places[part], self._built.folder / part) for part in self._layered]
        is_home_copied = "home" in self._copied
        return plan + ([Mount("write", self.home, self._slot / "home")] if is_home_copied else [])

    def source_of(self, path: str) -> Path | None:
        """Find, outside the sandbox, a file that commands see at `path` in the project."""
        is_built = any(Path(path).is_relative_to(product) for product in self.products)
        return self._built.folder / "tree" / path if is_built else None

    def virtual_env(self, folder: str) -> str | None:
        """Find the Python environment that lies in the user's folder, or nearest above it."""
        for above in (Path(folder), *Path(folder).parents):
            for path in self.products:
                config = self._built.folder / "tree" / path / "pyvenv.cfg"
                if Path(path).parent == above and config.is_file():
                    return path
        return None


def _can_layer(folder: Path) -> bool:
    # A link that `setup` made may lead anywhere, and a mount would follow it.
    return not folder.is_symlink() and mounts.can_layer(folder)
