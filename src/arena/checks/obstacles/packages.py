"""Finds a change that asks for packages which the user lacks, where no `setup` installs them."""

import contextlib
import json
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath

from packaging.utils import canonicalize_name

from arena.checks.obstacles import requirements
from arena.checks.obstacles.obstacle import Obstacle
from arena.checks.obstacles.requirements import LOCKED, MAIN, Requirement
from arena.formats.encoding import decode
from arena.languages.manifests import is_manifest
from arena.languages.paths import is_code, is_in_test_folder
from arena.workspace.store import Store
from arena.workspace.workspace import Workspace

ADVICE = "It installs the packages that the project declares, and `arena init` writes one"
_ASIDE = re.compile(r"(^|/)(docs?|examples?|samples?|templates?|fixtures|website|benchmarks?)/")
_INSTALLS = re.compile(r"\b(install|ci|sync|tox|nox|hatch)\b")
_LIST = (
    "import importlib.metadata as m\n"
    "for d in m.distributions(): print('installed', d.metadata['Name'], d.version)"
)


def first_declared(store: Store, tree: str, names: Iterable[str]) -> str | None:
    """Find among the names of modules one that a manifest of the tree asks for."""
    if not (wanted := list(names)):
        return None
    declared = {
        one.name for found in _of_tree(store, tree).values() for one in found if one.group != LOCKED
    }
    return next((name for name in wanted if declared & {name, canonicalize_name(name)}), None)


def _of_tree(store: Store, tree: str, paths: Iterable[str] = ()) -> dict[str, set[Requirement]]:
    manifests = (p for p in paths or store.files(tree) if is_manifest(p) and _is_of_project(p))
    texts = store.read_many(tree, manifests)
    return {path: requirements.read(path, decode(data)) for path, data in texts.items()}


def _is_of_project(path: str) -> bool:
    is_fixture = is_in_test_folder(path) and path.count("/") > 1
    return not (_ASIDE.search(path) or is_fixture)


class Packages:
    def __init__(self, workspace: Workspace, base: str, tree: str, checks: Sequence[str]) -> None:
        self._workspace, self._store = workspace, workspace.store
        self._base, self._tree, self._checks = base, tree, "\n".join(checks)

    def unmet(self) -> Obstacle | None:
        settings = self._workspace.settings
        changed = [
            c.path for c in self._store.changes(self._base, self._tree) if is_manifest(c.path)
        ]
        installs_itself = settings.allow_network and _INSTALLS.search(self._checks)
        if settings.setup or installs_itself or not changed:
            return None
        old, new = (_of_tree(self._store, tree, changed) for tree in (self._base, self._tree))
        for path in changed:
            for fault in self._faults(path, old.get(path, set()), new.get(path, set())):
                cause = f"The change cannot be judged with the packages that you have: {fault}"
                return Obstacle(cause, "setup", advice=f"{ADVICE}. Or install them yourself")
        return None

    def _faults(self, path: str, old: set[Requirement], new: set[Requirement]) -> Iterator[str]:
        for one in sorted(new - old, key=str):
            if self._is_in_use(path, one, old) and not self._is_met(path, one):
                version = self._version(path, one)
                has = f"{version} is installed" if version else "it is not installed"
                yield f"{path} asks for {f'{one.name} {one.wanted}'.strip()}, and {has}"
        for one in sorted(old - new, key=str):
            is_dropped = one.group == MAIN and all(one.name != other.name for other in new)
            if is_dropped and self._version(path, one) and (user := self._undeclared_user(one)):
                yield f"{path} no longer asks for {one.name}, which {user} imports"

    def _is_in_use(self, path: str, one: Requirement, old: set[Requirement]) -> bool:
        """Tell whether the requirement counts. An extra does if the user has all the rest of it."""
        here = PurePosixPath(self._workspace.project.folder)
        if one.group in (MAIN, LOCKED) and here.is_relative_to(PurePosixPath(path).parent):
            return True
        beside = [other for other in old if other.group == one.group]
        return bool(beside or one.group == MAIN) and all(self._is_met(path, x) for x in beside)

    def _is_met(self, path: str, one: Requirement) -> bool:
        """Tell whether the installed version fits. A locked package may be absent, as optional."""
        version = self._version(path, one)
        return one.group == LOCKED if version is None else one.allows(version)

    def _version(self, path: str, one: Requirement) -> str | None:
        if one.kind == "python":
            return self._python_versions.get(one.name)
        root = self._workspace.project.root
        for folder in Path(path).parents:
            if (root / folder / ".pnp.cjs").exists():
                # Yarn compares its lock file with what it has, each time that it runs a script.
                return one.wanted.split()[0] if one.wanted else ""
            for inside in ("node_modules", "node_modules/.pnpm/node_modules"):
                with contextlib.suppress(OSError, ValueError, AttributeError):
                    file = root / folder / inside / one.name / "package.json"
                    return str(json.loads(file.read_bytes()).get("version", "0"))
        return None

    @cached_property
    def _python_versions(self) -> dict[str, str]:
        printed: list[bytes] = []
        with self._workspace.checkout(self._base) as checkout:
            command = f"{self._python()} -c {shlex.quote(_LIST)}"
            checkout.run(command, timeout=120, on_stdout=printed.append)
        found = re.findall(
            r"(?m)^installed (\S+) (\S+)$", b"".join(printed).decode(errors="replace")
        )
        return {canonicalize_name(name): version for name, version in reversed(found)}

    def _python(self) -> str:
        """Name the interpreter that the checks use."""
        if named := re.search(r"[\w./~-]+/bin/(?=python|pytest)", self._checks):
            return f"{named[0]}python"
        if runner := re.search(r"\b(uv|poetry|pdm|pipenv) run\b", self._checks):
            return f"{runner[0]} python"
        if named := re.search(r"\bpython[\d.]*", self._checks):
            return named[0]
        has_own = (self._workspace.project.root / self._workspace.project.folder / ".venv").is_dir()
        return ".venv/bin/python" if has_own and "pytest" not in self._checks else "python3"

    def _undeclared_user(self, one: Requirement) -> str | None:
        """Find a file that imports a package which nothing in the tree asks for any more."""
        module = one.name.replace("-", "_") if one.kind == "python" else one.name
        name = re.escape(module)
        imports = rf"""(?m)^(import|from) {name}\b|(from |import |require\()["']{name}["'/]"""
        files = filter(is_code, self._store.mentioning(self._tree, module))
        texts = self._store.read_many(self._tree, files)
        user = next((path for path in texts if re.search(imports, decode(texts[path]))), None)
        declared = _of_tree(self._store, self._tree).values() if user else ()
        return None if any(x.name == one.name for found in declared for x in found) else user
