"""Lays out a private home with the user's toolchains and their settings, less the passwords."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from arena.languages.registry import LANGUAGES
from arena.system.files import write_whole
from arena.workspace.mounts import Mount, covering

# Where package managers put what they fetch, and the variables that move those folders.
STORES = tuple(sorted({name for each in LANGUAGES for name in each.package_stores}))
STORE_VARIABLES = {name for each in LANGUAGES for name in each.store_variables}
SETTINGS = tuple(sorted({name for each in LANGUAGES for name in each.home_settings}))

_SECRET = rb"(?:token|passw(?:or)?d|passphrase|secret|private_?key|api_?key|_auth|authident|key)"
_CREDENTIALS = (
    # An element of Maven's settings, a line of any other file, and the user in an address.
    re.compile(rb"(?is)<(httpHeaders|[\w.-]*" + _SECRET + rb"[\w.-]*)>.*?</\1\s*>"),
    re.compile(rb"(?im)^[^=<\[\r\n]*" + _SECRET + rb"[\w.\"'-]*[ \t]*[=:](?:\\\r?\n|[^\r\n])*"),
    re.compile(rb"(?<=://)[^\s/@\"'<]+@"),
)


def inside(slot: Path, can_mount: bool) -> Path:
    """Say where commands find a slot's home. With mounts, that is one path for all slots."""
    return (slot.parent if can_mount else slot) / "home"


def variables(ambient: Mapping[str, str], home: Path) -> dict[str, str]:
    """Move the home. Java reads its own from the list of users, so its tools are told apart."""
    kept = {name: value for name, value in ambient.items() if name not in STORE_VARIABLES}
    # Maven's launcher splits its options at spaces. The other variable makes Java print a line.
    name, option = (
        ("MAVEN_OPTS", home) if " " not in str(home) else ("JAVA_TOOL_OPTIONS", f'"{home}"')
    )
    options = f"{kept.get(name, '')} -Duser.home={option}".strip()
    return kept | {"HOME": str(home), "GRADLE_USER_HOME": f"{home}/.gradle", name: options}


def without_credentials(data: bytes) -> bytes:
    for pattern in _CREDENTIALS:
        data = pattern.sub(b"", data)
    return data


def settings_files(opened: Iterable[Path]) -> Iterator[tuple[str, bytes]]:
    """Read each package manager's settings, but for those that the user has opened as they are."""
    folders = list(opened)
    for name in SETTINGS:
        file = Path.home() / name
        is_opened = any(file.is_relative_to(folder) for folder in folders)
        if not is_opened and os.access(file, os.R_OK) and file.is_file():
            yield name, without_credentials(file.read_bytes())


def lay(home: Path, shown: Iterable[Path], opened: list[Path]) -> None:
    """Fill a home for `setup`. The user's package stores are left out: it writes its own."""
    home.mkdir(parents=True)
    for name, data in settings_files(opened):
        write_whole(home / name, data)
    stores = [Path.home() / name for name in STORES]
    holders = {above for store in stores for above in store.parents}
    tools = [p for p in shown if p not in holders and not any(map(p.is_relative_to, stores))]
    link(home, [*opened, *tools])


def link(home: Path, paths: Iterable[Path]) -> None:
    """Link those of `paths` that lie in the user's home, where nothing stands in their place."""
    for path in sorted(path for path in paths if Path.home() in path.parents):
        place = home.resolve() / path.relative_to(Path.home())
        is_blocked = any(above.is_symlink() or above.is_file() for above in place.parents)
        if not is_blocked and not os.path.lexists(place):
            place.parent.mkdir(parents=True, exist_ok=True)
            place.symlink_to(path)


def with_own_files(plan: list[Mount], opened: list[Path], folder: Path) -> list[Mount]:
    """Add the user's settings to a check's empty home, and let tools write in their stores.

    `folder` takes the copies of the settings.
    """
    stores = {Path.home() / name for name in STORES}
    plan = [
        m._replace(kind="layer") if m.kind == "read" and m.target in stores else m for m in plan
    ]
    for name, data in settings_files(opened):
        if (over := covering(plan, Path.home() / name)) and over.kind == "empty":
            write_whole(folder / name, data, 0o600)
            plan.append(Mount("read", Path.home() / name, folder / name))
    return plan
