"""Finds the project's own checks, for a user who gave none."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from arena.checks.ecosystems import cargo, go, jvm, native, node, python, ruby
from arena.checks.ecosystems.base import Ecosystem
from arena.checks.ecosystems.folder import Folder
from arena.languages import paths
from arena.workspace.store import Store

_ECOSYSTEMS: tuple[Ecosystem, ...] = (
    *(python.Python(), node.Node(), cargo.Cargo(), go.Go()),
    *(ruby.Ruby(), jvm.Jvm(), native.CMake()),
)
_MANIFESTS = tuple(f"/{name}" for ecosystem in _ECOSYSTEMS for name in ecosystem.manifests)
# What lies in these is shown, copied or tested. It is no part of the project with tests of its own.
_NOT_A_PART = re.compile(
    r"(?i)(^|/)(\.[^/]*|docs?|examples?|samples?|demos?|templates?|fixtures?|bench(marks?|es)?|fuzz"
    r"|vendor(ed)?|third[_-]?party|extern(al)?|deps|contrib|node_modules|[^/]*\{\{[^/]*)/"
)
_DEEPEST = 2


@dataclass(frozen=True)
class Suite:
    """Holds one folder's tests of one kind. `check` runs them from that folder."""

    ecosystem: Ecosystem
    folder: Folder
    check: str


def touches_code(changed: Iterable[str]) -> bool:
    """Tell whether a change could alter what tests do: anything but documents and pictures."""
    return any(paths.is_test(path) or not paths.is_prose(path) for path in changed)


def discover(store: Store, tree: str) -> tuple[str, ...]:
    """Find one command for each suite, to be run from the user's folder."""
    start = store.project.folder
    return tuple(suite.folder.run_from(start, suite.check) for suite in suites(store, tree))


def suites(store: Store, tree: str) -> list[Suite]:
    folder = Folder(store, tree, store.project.folder)
    manifests = [path for path in folder.files if path.endswith(_MANIFESTS) and _is_a_part(path)]
    found = {each: list(_suites_of(each, folder, manifests)) for each in _ECOSYSTEMS}
    at_top = any(suite.folder is folder for each in found.values() for suite in each)
    # A Makefile above the parts says how the project itself runs their tests.
    made = [] if at_top else list(_suites_of(native.Make(), folder, []))
    return made or [suite for each in found.values() for suite in each]


def _suites_of(ecosystem: Ecosystem, folder: Folder, manifests: list[str]) -> Iterator[Suite]:
    """Look in the folder if it is a project of this kind, and otherwise in its parts that are."""
    check = ecosystem.check(folder)
    is_whole = check and folder.holder(*ecosystem.manifests)
    parts = [] if is_whole else list(_parts(ecosystem, folder, manifests))
    if check and (not parts or ecosystem.check(folder.without(part.folder for part in parts))):
        yield Suite(ecosystem, folder, check)
    yield from parts


def _parts(ecosystem: Ecosystem, folder: Folder, manifests: list[str]) -> Iterator[Suite]:
    places = {p.rpartition("/")[0] for p in manifests if paths.name_of(p) in ecosystem.manifests}
    taken: list[str] = []
    for place in sorted(places):
        part = folder.at(place)
        if not place.startswith(tuple(taken)) and (check := ecosystem.check(part)):
            taken.append(f"{place}/")
            yield Suite(ecosystem, part, check)


def _is_a_part(manifest: str) -> bool:
    is_apart = _NOT_A_PART.search(manifest) or paths.is_in_test_folder(manifest)
    return manifest.count("/") <= _DEEPEST and not is_apart
