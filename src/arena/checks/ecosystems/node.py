"""Finds the `test` script of a package or a workspace, under npm, pnpm, Yarn or Bun."""

import re
import shutil
from collections.abc import Iterator

from arena.checks.ecosystems.base import Ecosystem, Install
from arena.checks.ecosystems.folder import Folder

_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "pnpm-workspace.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
}
# Each keeps to the lock file, and adds what only the manifest has, as in the user's shell.
_INSTALLS = {
    "npm": "npm install --no-audit --no-fund",
    "pnpm": "pnpm install --no-frozen-lockfile",
    "yarn": "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install",
    "bun": "bun install",
}
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
# pnpm stops at the first member that fails, which would hide the others' tests.
_BAILING = re.compile(r"\bpnpm\b(?!.*--no-bail).* (-r|--recursive|--filter|-F)\b")
_TESTING = re.compile(r"test|jest|mocha|\b(tap|tape|ava|unit|c8|nyc|spec)\b")


class Node(Ecosystem):
    manifests = ("package.json",)

    def check(self, folder: Folder) -> str | None:
        package = folder.holder("package.json")
        return _run(package, "test") if package else None

    def installs(self, folder: Folder, check: str) -> Iterator[Install]:
        package = folder.holder("package.json") or folder
        is_needed = any(
            one.table("package.json", key)
            for one in (package, *_members(package))
            for key in _DEPENDENCIES
        )
        yield Install(_INSTALLS[_manager(package)], check, is_last_resort=not is_needed)

    def stops_at_failure(self, folder: Folder, check: str) -> bool:
        package = folder.holder("package.json") or folder
        is_bailing = _BAILING.search(_script(package, "test")) and "--no-bail" not in check
        return bool(is_bailing) or any(map(_has_later_steps, (package, *_members(package))))

    def variants(self, folder: Folder, check: str) -> Iterator[str]:
        package = folder.holder("package.json") or folder
        build = _run(package, "build")
        is_built = "build" in check + _script(package, "pretest") + _script(package, "test")
        if build and not is_built:
            yield f"{build} && {check}"


def _script(package: Folder, name: str) -> str:
    script = package.table("package.json", "scripts").get(name)
    return script if isinstance(script, str) else ""


def _without_bail(package: Folder) -> str | None:
    """Spell out a script that only has pnpm test the members, so that every member is tested."""
    script = _script(package, "test")
    is_plain = re.fullmatch(r"pnpm [^&|;]*", script) and not _script(package, "posttest")
    if not (is_plain and _BAILING.search(script)):
        return None
    before = "pnpm run pretest && " * bool(_script(package, "pretest"))
    return before + script.replace("pnpm", "pnpm --no-bail", 1)


def _has_later_steps(package: Folder) -> bool:
    *earlier, _ = _script(package, "test").split("&&")
    return bool(_script(package, "posttest")) or any(map(_TESTING.search, earlier))


def _run(package: Folder, script: str) -> str | None:
    """Give the command for the package's script, or else for that of each of its members."""
    manager = _manager(package)
    # `bun test` is a runner of its own, and not the script.
    words = script if script == "test" and manager != "bun" else f"run {script}"
    if _has_script(package, script):
        return (script == "test" and _without_bail(package)) or f"{manager} {words}"
    if not any(_has_script(member, script) for member in _members(package)):
        return None
    if manager == "pnpm":
        return f"pnpm -r --no-bail {words}"
    if manager == "yarn" and package.has(".yarnrc.yml"):
        return f"yarn workspaces foreach -At run {script}"
    return f"npm run {script} --workspaces --if-present"


def _has_script(package: Folder, name: str) -> bool:
    script = _script(package, name)
    if "no test specified" in script or not script.strip():
        return False
    is_bare_runner = re.fullmatch(r"jest|vitest( run)?|mocha|node --test", script.strip())
    return not is_bare_runner or package.has_tests()


def _members(package: Folder) -> Iterator[Folder]:
    if package.has("pnpm-workspace.yaml") or package.table("package.json").get("workspaces"):
        yield from (package.at(f"{p}/..") for p in package.files if p.endswith("/package.json"))


def _manager(package: Folder) -> str:
    """Name the project's package manager. npm runs any script where that one is not installed."""
    top = package.holder(*_LOCKS) or package
    named = str(top.table("package.json").get("packageManager")).partition("@")[0]
    wanted = [named, *(manager for lock, manager in _LOCKS.items() if top.has(lock))]
    return next((name for name in wanted if name in _INSTALLS and shutil.which(name)), "npm")
