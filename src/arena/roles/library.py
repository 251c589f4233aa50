"""Loads all roles: imported ones, and the project's over the user's over the built-in."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Self

from arena.core.errors import UsageError
from arena.core.text import estimate_tokens
from arena.messages import Language
from arena.roles import lessons, sections
from arena.roles.expertise import expertise
from arena.roles.installed import Imported, InstalledLibrary, installed_paths, read_installed
from arena.roles.matrix import Matrix, read_matrix
from arena.roles.role import SEATS, Role, narrowed
from arena.roles.template import RoleFile, inherit, normal_id, read_role, render
from arena.settings import Home

FOLDER = ".arena/roles/"
MATRIX = "matrix.toml"
_BUILT_IN = Path(__file__).parent / "builtin"
_FAMILIES = ("base", *SEATS)


class Library:
    """Looks roles up by id: an own role, an imported one, or `role+imported` for both together."""

    def __init__(self, home: Home, project: Mapping[str, bytes]) -> None:
        self.home = home
        self._project = project
        # Each id's files, the one in force last.
        self._files: dict[str, list[RoleFile]] = {}
        self._matrices: list[tuple[str, bytes]] = []

    @classmethod
    def load(cls, home: Home, project: Mapping[str, bytes]) -> Self:
        """Read all role files, and raise any fault in them before work begins."""
        library = cls(home, project)
        library._add_layer("built-in", _read_folder(_BUILT_IN))
        library._add_layer("user", _read_folder(home.roles))
        library._add_layer("project", (f for f in project.items() if f[0].startswith(FOLDER)))
        library._check()
        return library

    def get(self, id: str) -> Role:
        own, imported = self._resolve(id)
        role = inherit(self._chain(own))
        if role.seat == "reviewer":
            role = replace(role, version=role.version + len(self.lessons_of(own)))
        return role if imported is None else _with_expertise(role, imported)

    def all(self) -> tuple[Role, ...]:
        solver = self.get("solver")
        return (*self.own(), *(_with_expertise(solver, role) for role in self.imported.values()))

    def own(self) -> tuple[Role, ...]:
        """List the roles that are not imported: solvers, then reviewers, then staff."""
        roles = (self.get(id) for id in self._files if id not in _FAMILIES)
        return tuple(sorted(roles, key=lambda role: (SEATS.index(role.seat), role.id)))

    def prompt(
        self,
        id: str,
        *,
        language: Language = "en",
        max_tokens: int = 100_000,
        task: str = "",
        parts: Sequence[int] | None = None,
    ) -> str:
        """Render a role. `task` and `parts` select from an imported one: see `expertise`."""
        own, imported = self._resolve(id)
        chain = self._chain(own)
        openings, rest = render(chain, inherit(chain), language)
        if imported is None:
            return sections.fit(openings, rest, max_tokens)
        # Arena's own rules come first, and imported text gets the rest of the room.
        share = max(max_tokens // 2, min(max_tokens, estimate_tokens(sections.join(openings)) + 1))
        contract = sections.fit(openings, rest, share)
        body = self.text_of(imported)
        room = max_tokens - sections.cost(contract)
        added = expertise(imported.name, imported.description, body, room, task, parts)
        return sections.join([contract, added])

    def text_of(self, imported: Imported) -> str:
        return self.libraries[imported.library].text(imported)

    def lessons_of(self, id: str) -> tuple[lessons.Lesson, ...]:
        """List a reviewer's lessons, retired ones too, so that its version never falls."""
        own = normal_id(id.partition("+")[0])
        return tuple(x for x in self._lessons if x.reviewer.partition("+")[0] == own)

    @cached_property
    def matrix(self) -> Matrix:
        return read_matrix(self._matrices, self.get)

    @cached_property
    def libraries(self) -> dict[str, InstalledLibrary]:
        return {path.name: read_installed(path) for path in installed_paths(self.home.libraries)}

    @cached_property
    def imported(self) -> dict[str, Imported]:
        return {
            role.id: role for installed in self.libraries.values() for role in installed.index.roles
        }

    @cached_property
    def _lessons(self) -> tuple[lessons.Lesson, ...]:
        return lessons.load(self._project)

    def _add_layer(self, origin: str, files: Iterable[tuple[str, bytes]]) -> None:
        seen: dict[str, str] = {}
        for source, data in sorted(files):
            if PurePosixPath(source).name == MATRIX:
                self._matrices.append((source, data))
            elif lessons.is_entry(source):
                file = read_role(data, source, origin)
                if seen.setdefault(file.id, source) != source:
                    raise file.header.error(
                        "role_id", f"{seen[file.id]} is `{file.id}` too", "Change one `role_id`"
                    )
                self._files.setdefault(file.id, []).append(file)

    def _check(self) -> None:
        chains = [self._chain(id) for id in self._files]
        parents = {file.id for chain in chains for file in chain[1:] if file.id != chain[0].id}
        for chain in chains:
            if any(file.origin != "built-in" for file in chain):
                role = inherit(chain)
                # A parent may leave placeholders for its children to fill.
                if role.id not in parents:
                    render(chain, role, "en")

    def _chain(self, id: str) -> list[RoleFile]:
        chain = [self._files[id][-1]]
        while parent := self._parent(chain[-1]):
            if parent in chain:
                path = " → ".join(file.id for file in (*chain, parent))
                culprit = next(file for file in reversed(chain) if file.origin != "built-in")
                raise culprit.header.error(
                    "extends", f"roles extend each other in a cycle: {path}", "Change one `extends`"
                )
            chain.append(parent)
        return chain

    def _parent(self, file: RoleFile) -> RoleFile | None:
        layers = self._files[file.id]
        below = layers[: layers.index(file)]
        name = normal_id(file.header.text("extends"))
        if name == file.id and below:
            return below[-1]
        if not name and below:
            return self._parent(below[-1])
        if not name:
            return None if file.id == "base" else self._files["solver"][-1]
        if name not in self._files:
            raise file.header.error(
                "extends", f"there is no role `{name}` to extend", _suggest(name, self._files)
            )
        return self._files[name][-1]

    def _resolve(self, id: str) -> tuple[str, Imported | None]:
        if normal_id(id) in self._files:
            return normal_id(id), None
        own, plus, rest = id.partition("+")
        if plus and normal_id(own) in self._files:
            return normal_id(own), self._find_imported(rest)
        return "solver", self._find_imported(id)

    def _find_imported(self, id: str) -> Imported:
        if id in self.imported:
            return self.imported[id]
        wanted = normal_id(id)
        roles = self.imported.values()
        found = [r for r in roles if f"/{normal_id(r.id)}".endswith(f"/{wanted}")]
        found = found or [role for role in roles if normal_id(role.name) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            ids = ", ".join(role.id for role in found)
            raise UsageError(f"Several roles are called `{id}`", f"Name one of {ids}")
        known = [*self._files, *(role.stem for role in roles)]
        raise UsageError(f"There is no role `{id}`", _suggest(wanted.rpartition("/")[2], known))


def working_files(root: Path) -> dict[str, bytes]:
    """Read the project's roles and lessons as they lie on disk, in the form that `load` takes."""
    files = (file for name in (FOLDER, lessons.FOLDER) for file in _read_folder(root / name))
    return {Path(path).relative_to(root).as_posix(): data for path, data in files}


def _with_expertise(role: Role, imported: Imported) -> Role:
    alone = role.id == "solver"
    # A list that leaves no means to open a file names another program's tools, and limits nothing.
    is_foreign = set(imported.tools or ()) <= {"search"}
    return replace(
        role,
        id=imported.id if alone else f"{role.id}+{imported.id}",
        name=imported.name,
        name_zh="",
        description=imported.description,
        tools=narrowed(role.tools, None if is_foreign else imported.tools),
        origin=imported.library,
    )


def _suggest(name: str, known: Iterable[str]) -> str:
    ids = list(dict.fromkeys(known))
    near = difflib.get_close_matches(name, ids, 3, 0.7) or [id for id in ids if name in id][:3]
    if not near:
        return "See `arena roles list`"
    return f"Did you mean {' or '.join(f'`{id}`' for id in near)}?"


def _read_folder(folder: Path) -> list[tuple[str, bytes]]:
    paths = (p for p in folder.rglob("*") if p.suffix.lower() in (".md", ".toml") and p.is_file())
    return [(path.as_posix(), path.read_bytes()) for path in paths]
