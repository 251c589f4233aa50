"""Adds and removes libraries of roles written for other tools."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

import msgspec

from arena.core.errors import UsageError
from arena.core.text import printable
from arena.roles.importing.foreign import ForeignRole, find_roles
from arena.roles.importing.sources import LibrarySource, obtain
from arena.roles.installed import (
    FORMAT,
    INDEX,
    Imported,
    Index,
    installed_paths,
    read_installed,
    text_path,
)
from arena.roles.search.embedding_model import Notify, fetch_encoder
from arena.roles.search.index import Text, Vectors, Words
from arena.settings import Home
from arena.system.files import replace_folder, staging

_WHAT_A_ROLE_IS = "A role is a Markdown file whose front matter has `name` and `description`"


@dataclass(frozen=True)
class Added:
    library: str
    roles: int
    replaced: bool
    # False: its roles are matched by their words alone.
    vectors: bool
    skipped: tuple[str, ...]


def add(
    home: Home,
    given: str,
    *,
    name: str | None = None,
    words_only: bool = False,
    notify: Notify = lambda _: None,
) -> Added:
    """Install a library, replacing an earlier copy. A failure leaves what was there."""
    if name is not None and not re.fullmatch(r"\w[\w.-]{0,59}", name):
        raise UsageError(f"{name!r} cannot name a library", "Use letters, digits and hyphens")
    with staging(home.libraries) as scratch:
        source = obtain(given, scratch / "source")
        found = find_roles(source.path)
        if not found.roles:
            raise UsageError(
                f"There are no roles in {source.origin}",
                found.faults[0] if found.faults else _WHAT_A_ROLE_IS,
            )
        name = name or _free_name(home, source, found.roles)
        built, target = scratch / "built", home.libraries / name
        texts = _write(built, name, source.origin, found.roles)
        Words.build(texts).write(built)
        encoder = None if words_only else fetch_encoder(home, notify)
        if encoder:
            notify(f"Indexing {name}")
            Vectors.build(texts, encoder).write(built)
        replaced = target.exists()
        replace_folder(built, target)
    return Added(name, len(texts), replaced, encoder is not None, found.faults)


def remove(home: Home, name: str) -> None:
    with staging(home.libraries) as scratch:
        names = [path.name for path in installed_paths(home.libraries)]
        if name not in names:
            remedy = f"Choose from {', '.join(names)}" if names else "None has been added"
            raise UsageError(f"There is no library `{name}`", remedy)
        (home.libraries / name).rename(scratch / name)


def _free_name(home: Home, source: LibrarySource, roles: Sequence[ForeignRole]) -> str:
    """Choose a name that replaces no other library: two may come in folders called `agents`."""
    names = (source.name if n == 1 else f"{source.name}-{n}" for n in count(1))
    return next(name for name in names if _replaceable(home.libraries / name, source, roles))


def _replaceable(path: Path, source: LibrarySource, roles: Sequence[ForeignRole]) -> bool:
    try:
        old = read_installed(path).index
    except (FileNotFoundError, UsageError):
        return True
    before = {(role.stem, role.name) for role in old.roles}
    kept = before & {(found.role.stem, found.role.name) for found in roles}
    return old.source == source.origin or len(kept) >= 0.8 * len(before)


def _write(folder: Path, name: str, origin: str, found: Sequence[ForeignRole]) -> list[Text]:
    folder.mkdir()
    roles: list[Imported] = []
    texts = []
    for row, entry in enumerate(found):
        role = replace(entry.role, id=f"{name}/{entry.role.id}")
        text_path(folder, row).write_text(entry.body, "utf-8")
        roles.append(role)
        # The stem is often the only English in a Chinese role.
        texts.append(Text(f"{role.name}: {role.description}", f"{role.stem}\n" * 5 + entry.body))
    index = Index(FORMAT, printable(origin), tuple(roles))
    (folder / INDEX).write_bytes(msgspec.json.encode(index))
    return texts
