"""Lists what the user's shell has and a check is not given: variables, ignored files, servers."""

import contextlib
import os
import re
from functools import cached_property
from pathlib import Path

from arena.formats.encoding import decode
from arena.languages.paths import is_prose, name_of
from arena.workspace.sandbox import network_of
from arena.workspace.toolchain import is_installed
from arena.workspace.workspace import Workspace

# Every shell has these, or Arena sets them itself.
_OF_THE_SHELL = re.compile(
    r"(OLD)?PWD|TERM|NO_COLOR|CI|SHELL|SHLVL|TMPDIR|_?ARENA_.*|PYTEST_(CURRENT_TEST|VERSION|XDIST.*)"
    r"|PYTHONDONTWRITEBYTECODE|_"
)
_DOTENV = re.compile(r"\.env(\..+)?|.+\.env")
_ASSIGNED = re.compile(r"""(?m)^\s*(?:export\s+)?([A-Za-z_]\w*)\s*=\s*["']?(.*?)["']?\s*$""")
# The address of a database or a queue, which a library may read under a name of its own.
_SERVER = re.compile(r"(?i)(?!https?:|socks|file:)[a-z][\w+:]*://")
_LEFT_BY_TOOLS = re.compile(r"__pycache__|.*\.pyc|\..*cache|\.(coverage|hypothesis|arena|git.*)")


class Withheld:
    def __init__(self, workspace: Workspace, tree: str) -> None:
        self._workspace, self._tree, self._root = workspace, tree, workspace.project.root

    @property
    def is_network_closed(self) -> bool:
        workspace = self._workspace
        return network_of(workspace.isolation, workspace.settings.allow_network) == "closed"

    @cached_property
    def ignored(self) -> list[str]:
        """List the outermost paths that git ignores and nothing carries."""
        paths = (path.rstrip("/") for path in self._workspace.loose)
        return [
            path
            for path in paths
            if path not in self._workspace.toolchain.carried
            and not any(map(_LEFT_BY_TOOLS.fullmatch, path.split("/")))
            and not is_installed(self._root, path)
        ]

    def is_left_behind(self, path: str) -> bool:
        def is_under(folders: tuple[str, ...] | list[str]) -> bool:
            return any(Path(path).is_relative_to(folder) for folder in folders)

        is_given = path in self._workspace.store.files(self._tree)
        is_given |= is_under(self._workspace.toolchain.carried)
        return not is_given and is_under(self.ignored) and os.access(self._root / path, os.F_OK)

    @cached_property
    def dotenvs(self) -> list[str]:
        named = (path for path in self.ignored if _DOTENV.fullmatch(name_of(path)))
        return [path for path in named if (self._root / path).is_file()]

    @cached_property
    def variables(self) -> dict[str, tuple[str, str]]:
        """Map each name to its value, and to the ignored file that sets it, if one does."""
        found: dict[str, tuple[str, str]] = {}
        for path in reversed(self.dotenvs):
            with contextlib.suppress(OSError):
                pairs = _ASSIGNED.findall(decode((self._root / path).read_bytes()))
                found |= {name: (value, path) for name, value in pairs}
        found |= {name: (value, "") for name, value in os.environ.items()}
        given = self._workspace.toolchain.env
        return {n: found[n] for n in found if n not in given and not _OF_THE_SHELL.fullmatch(n)}

    def likely_read(self) -> list[str]:
        """List the variables that the project may read, also where it does not spell them out."""
        spellings = {name: _spellings(name) for name in sorted(self.variables)}
        named = set(self.named_in_code(sorted(set().union(*spellings.values()))))
        return [
            name
            for name, forms in spellings.items()
            if forms & named or _SERVER.match(self.variables[name][0])
        ]

    def named_in_code(self, names: list[str]) -> list[str]:
        """Keep the names that a file of the project holds, other than its documents."""
        store = self._workspace.store
        files = store.mentioning(self._tree, *names)
        files = [
            path for path in files if not is_prose(path) and not name_of(path).endswith("ignore")
        ]
        text = os.fsdecode(b"\n".join(store.read_many(self._tree, files[:500]).values()))
        words = {*re.findall(r"\w+", text), *re.findall(r"[\w.-]+", text)}
        return [name for name in names if name in words]

    @cached_property
    def ports(self) -> set[str]:
        """List the ports on which the machine listens, if a check has a network of its own."""
        found: set[str] = set()
        for table in ("tcp", "tcp6") if self.is_network_closed else ():
            with contextlib.suppress(OSError):
                rows = map(str.split, Path("/proc/net", table).read_text().splitlines()[1:])
                found |= {str(int(r[1].rpartition(":")[2], 16)) for r in rows if r[3] == "0A"}
        return found


def _spellings(name: str) -> set[str]:
    """List the names by which code may read a variable: SHOP_API_KEY as `api_key`, say."""
    longer = [form for form in (name, name.partition("_")[2]) if "_" in form.strip("_")]
    return {name, *longer, *map(str.lower, longer)}
