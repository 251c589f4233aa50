"""Reads an obstacle from what a check printed, where the user's machine bears it out."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from arena.checks.compare import word
from arena.checks.obstacles import packages
from arena.checks.obstacles.obstacle import OUTAGE, Obstacle
from arena.checks.obstacles.withheld import Withheld
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.languages.paths import name_of
from arena.workspace.setup.registries import NETWORK_FAULT, REFUSED
from arena.workspace.workspace import Workspace

_ABSENT = (
    r"No such file|ENOENT|not found|does not exist|can(?:'t|not) open|(?i:could not|cannot) find"
)
_DENIED = r"Permission denied|EACCES|not permitted"
_READ_ONLY = r"Read-only file system|EROFS"
_UNSET = re.compile(
    r"(?i)KeyError|unbound|not (?:set|defined|found|present)|unset|undefined|missing|required"
    r"|must be set|\bset the\b|NotPresent"
)
# A runner echoes the test's source and the values that it compared, and neither is a complaint.
_QUOTED = re.compile(
    r"(?i)^(>|(E {2,})?[-+?] |\s*\d+ \||\s*(expected|received|actual|left|right|got|want)\b)"
    r"|\bassert(ion(error| failed)|\b|equal)|\bexpect\(|^ {4,}\S.*(\(.*\)|:)\s*$|^\s*(#|\w+ += )"
)
_OFFLINE = re.compile(
    r"(in|for|using) offline mode|offline mode \(via|--offline was specified|ENOTCACHED"
)
_INSTALLER = re.compile(
    r"(?i)\b(pip|pypi|tox|uv|p?npm|yarn|cargo|crates|registry|mvn|artifact|gradlew?|golang)\b"
)
_SERVERS = {
    "Redis": ("6379", "redis", "redis-server --save ''"),
    "Postgres": (
        "5432",
        "postgres|psycopg|asyncpg",
        'initdb -A trust -U postgres -D "$TMPDIR/pg" && postgres -D "$TMPDIR/pg" -k "$TMPDIR"',
    ),
    "MySQL": ("3306", "mysql|mariadb", ""),
    "MongoDB": ("27017", "mongo", 'mongod --dbpath "$TMPDIR"'),
    "Memcached": ("11211", "memcache", "memcached"),
    "RabbitMQ": ("5672", "rabbitmq|amqp", ""),
}
_NO_SOCKET = r"connection to server on socket|connecting to unix socket|server through socket"
_PRIVATE_HOME = re.compile(r"/(?:var/)?tmp/arena-\w{12}/home|/\S*/checkouts/\w{12}(?:/\w{8})?/home")


class Symptoms:
    """Reads `text`: what a failed check printed, or the reasons that a run gave for its skips."""

    def __init__(self, run: CheckRun, text: str, workspace: Workspace, withheld: Withheld) -> None:
        self._run, self._workspace, self._withheld = run, workspace, withheld
        self._text, self._root = text, workspace.project.root
        self._lines = [line[:1000] for line in text.splitlines() if not _QUOTED.search(line[:1000])]
        self._check = f"The check `{one_line(run.command)}`"

    def of_failure(self) -> Obstacle | None:
        finders = (self._django, self._package, self._variable, self._file, self._server)
        others = (self._network, self._history, self.of_paths)
        return next(filter(None, (find() for find in (*finders, *others))), None)

    def of_skips(self) -> Obstacle | None:
        """Find a file, or a server that the user has running, for want of which tests skip."""
        server = self._known_server()
        port = next(iter(self._withheld.ports & set(re.findall(r"\d+", self._text))), None)
        if port or (server and _SERVERS[server][0] in self._withheld.ports):
            return self._needs_server(server, port, "skips tests that need")
        return self._left_behind(self._text, "skips tests that need")

    def _saying(self, pattern: str | re.Pattern[str]) -> str:
        return "\n".join(line for line in self._lines if re.search(pattern, line))

    def _django(self) -> Obstacle | None:
        manage = self._root / self._workspace.project.folder / "manage.py"
        is_unconfigured = self._saying("settings are not configured|AppRegistryNotReady")
        if not is_unconfigured or "-m unittest" not in self._run.command or not manage.is_file():
            return None
        cause = f"{self._check} does not load Django's settings"
        return Obstacle(cause, advice="Give `--check 'python manage.py test'`")

    def _package(self) -> Obstacle | None:
        pattern = r"(?:No module named|Cannot find (?:module|package)) '(@?[\w/-]+)'"
        names = re.findall(pattern, self._saying(pattern))
        name = packages.first_declared(self._workspace.store, self._run.tree, names)
        if name is None:
            return None
        cause = f"{self._check} needs {name}, which the project declares and is not installed"
        return Obstacle(cause, "setup", advice=packages.ADVICE, name=word(name))

    def _variable(self) -> Obstacle | None:
        names = re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", self._saying(_UNSET))
        name = next((name for name in names if name in self._withheld.variables), None)
        return for_variable(f"{self._check} needs", name, self._withheld) if name else None

    def _file(self) -> Obstacle | None:
        modules = re.findall(r"No module named '([\w.]+)'", self._saying("No module named"))
        stems = [top + name.replace(".", "/") for name in modules for top in ("", "src/")]
        suffixes = [file.name.partition(".")[2] for file in map(Path, self._withheld.ignored)]
        named = [f"{stem}.{end}" for stem in stems for end in dict.fromkeys(["py", *suffixes])]
        return self._left_behind("\n".join([self._saying(_ABSENT), *named[:200]]), "needs")

    def _left_behind(self, text: str, verb: str) -> Obstacle | None:
        # Without mounts, a path names the checkout's own folder.
        text = re.sub(r"/\S*/checkouts/\w{12}/\w{8}/tree", lambda _: str(self._root), text)
        here = self._root / self._workspace.project.folder
        for name in dict.fromkeys(re.findall(r"[\w./-]{0,249}\w", text)[:500]):
            path = os.path.relpath(here / name, self._root)
            is_a_path = "/" in name or "." in name or f"'{name}'" in text
            if is_a_path and self._withheld.is_left_behind(path):
                return for_file(f"{self._check} {verb}", path)
        return None

    def _known_server(self) -> str | None:
        text = "\n".join([self._text, *self._run.failing])
        patterns = {name: rf"(?i)\b{port}\b|{words}" for name, (port, words, _) in _SERVERS.items()}
        return next((name for name in patterns if re.search(patterns[name], text)), None)

    def _server(self) -> Obstacle | None:
        """Find a server that refuses the check. An unknown one may be the project's own."""
        if not (self._saying(REFUSED) or self._saying(_NO_SOCKET)):
            return None
        server, ports = self._known_server(), sorted(self._withheld.ports)
        said = [port for port in ports if re.search(rf"(?<!line )(?<!\.py:)\b{port}\b", self._text)]
        written = self._withheld.named_in_code([port for port in ports if int(port) > 1024])
        port = next(iter(said or written), None)
        if self._workspace.settings.services and not said:
            return None
        return self._needs_server(server, port, "needs") if server or port else None

    def _needs_server(self, server: str | None, port: str | None, verb: str) -> Obstacle:
        _, words, command = _SERVERS.get(server or "", ("", port or "", ""))
        cause = f"{self._check} {verb} {server or f'a server on port {port}'}, and reaches none"
        advice = (
            "`allow_network = true` in your own would let it use this machine's" if port else ""
        )
        return Obstacle(cause, "services", command, advice, OUTAGE, words)

    def _network(self) -> Obstacle | None:
        if not (said := self._saying(NETWORK_FAULT) or self._saying(_OFFLINE)):
            return None
        cause = f"{self._check} needs the network: {one_line(said, 200)}"
        if _INSTALLER.search(f"{self._run.command}\n{said}"):
            advice = f"{packages.ADVICE}. Or set `allow_network = true` in your own"
            return Obstacle(cause, "setup", advice=advice, topic=OUTAGE)
        if self._withheld.is_network_closed:
            return Obstacle(cause, "allow_network", topic=OUTAGE)
        return None

    def _history(self) -> Obstacle | None:
        is_copy = self._workspace.project.git_dir is None and self._workspace.project.common_dir
        if not (is_copy and self._saying("fatal: No (names found|tags can describe)")):
            return None
        advice = "Run the task without --fleet, or let the check do without them"
        return Obstacle(f"{self._check} needs git's tags, which no worker has", advice=advice)

    def of_paths(self) -> Obstacle | None:
        workspace = self._workspace
        if workspace.isolation == "none" and not workspace.settings.setup:
            return None
        for path in self._paths(_READ_ONLY if workspace.can_mount else _DENIED):
            folder = next(one for one in (path, *path.parents) if os.access(one, os.F_OK))
            is_write = workspace.can_mount or folder != path or self._is_shown(path)
            if is_write and os.access(folder, os.W_OK):
                folder = folder if folder.is_dir() else folder.parent
                return self._needs_path("allow_write", "write in", folder, path)
        for path in self._paths(_ABSENT if workspace.can_mount else f"{_ABSENT}|{_DENIED}"):
            if not self._is_shown(path) and os.access(path, os.R_OK):
                return self._needs_path("allow_read", "read", path, path)
        return None

    def _needs_path(self, setting: str, verb: str, value: Path, path: Path) -> Obstacle:
        cause = f"{self._check} may not {verb} {value}, outside the project"
        return Obstacle(cause, setting, str(value), topic=word(path.name))

    def _is_shown(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._workspace.toolchain.paths)

    def _paths(self, complaint: str) -> Iterator[Path]:
        """List the outside paths that the check complains of, as the user knows them."""
        text = _PRIVATE_HOME.sub(lambda _: str(Path.home()), self._saying(complaint))
        for name in re.findall(r"(?<![\w.:/])/[\w./@+-]{1,250}(?!\S*: (?:line )?\d)", text):
            is_arena_s = re.search(r"/checkouts/\w{12}/|/arena-\w{12}/", name)
            is_system = name.startswith(("/bin/", "/usr/bin/", "/proc/", "/dev/"))
            path = Path(name)
            if not (is_arena_s or is_system or path.is_relative_to(self._root)) and path.parts[2:]:
                yield path


def for_variable(lead: str, name: str, withheld: Withheld) -> Obstacle:
    if file := withheld.variables[name][1]:
        cause = f"{lead} {name}, which is set in {file}, a file that git ignores"
        return Obstacle(cause, "carry", file, name=f"{word(name)}|{word(name_of(file))}")
    cause = f"{lead} {name}, which your shell has and checks are not given"
    return Obstacle(cause, "allow_env", name, name=word(name))


def for_file(lead: str, path: str) -> Obstacle:
    """Describe a needed file that git ignores. A task that names it may be to write it."""
    advice = "If it is built from the source, build it in the check or in `setup` instead"
    cause, named = f"{lead} {path}, which git ignores", word(name_of(path))
    if name_of(path).startswith(".env"):
        return Obstacle(cause, "carry", path, name=named)
    return Obstacle(cause, "carry", path, advice, topic=named)
