"""Works out how to start the Postgres or Redis that a project's tests look for."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from arena.checks.ecosystems.folder import Folder
from arena.formats.encoding import decode
from arena.init.plan import Plan
from arena.languages import paths
from arena.languages.manifests import is_manifest

# Where a project says how its tests reach a server.
_SETTINGS = re.compile(
    r"(^|/)(\.env[^/]*|(docker-)?compose[^/]*\.ya?ml|\.gitlab-ci\.yml|\.github/workflows/[^/]*"
    r"|[^/]*(settings|config|conf|database)[^/]*|settings/[^/]*|pytest\.ini)$"
)
_URL = (
    r"(?:\b(?P<variable>[A-Z][A-Z\d_]*)[\"']?\s*[=:,]\s*(?:default=)?[\"']?)?"
    r"(?P<scheme>{}(?:\+\w+)?)://(?:(?P<user>[\w.-]*)(?::[^\s@/]*)?@)?"
    r"[\w.-]*(?::(?P<port>\d{{1,5}}))?(?:/(?P<name>[\w.-]*))?"
)
_REFUSED_PORT = re.compile(r"(?:\bport |localhost:|127\.0\.0\.1:|\.s\.PGSQL\.)(\d{4,5})\b")


class Clues:
    """Holds what the user's shell and the project's files say about servers."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder

    @cached_property
    def manifests(self) -> str:
        return self._folder.text(*filter(is_manifest, self._folder.files))

    @cached_property
    def project(self) -> str:
        files = self._folder.files
        tests = (path for path in files if paths.is_test(path) and paths.is_code(path))
        ignored = (self._folder.here / name for name in (".env", ".env.test", ".env.local"))
        own = [decode(file.read_bytes()) for file in ignored if file.is_file()]
        settings = self._folder.text(*filter(_SETTINGS.search, files))
        return "\n".join([*own, settings, self._folder.text(*tests)])

    def urls(self, scheme: str, output: str) -> list[re.Match[str]]:
        """Find the addresses of one kind of server, those of the user's shell first."""
        known = f"{self.project}\n{output}"
        given = [(name, value) for name, value in os.environ.items() if re.match(scheme, value)]
        shell = "".join(f"{name}={value}\n" for name, value in given if name in known)
        return list(re.finditer(_URL.format(scheme), shell + known))


@dataclass(frozen=True)
class Server:
    scheme: str
    port: int
    # Patterns for its name or its drivers', and for the variables that usually hold its address.
    signs: str
    variables: str

    def commands(self, port: int, urls: Sequence[re.Match[str]], text: str) -> list[str]:
        """List the commands that start and fill it; none if it is not installed."""
        raise NotImplementedError

    def addresses(self, port: int, names: dict[str, re.Match[str] | None]) -> dict[str, str]:
        raise NotImplementedError

    def plans(self, plan: Plan, clues: Clues, output: str) -> Iterator[Plan]:
        """List the plans that add this server, one for each port that the tests may try."""
        urls, text = clues.urls(self.scheme, output), f"{clues.project}\n{output}"
        # A driver alone is no reason to run green tests again.
        if not (urls or re.search(self.signs, text + (output and clues.manifests), re.I)):
            return
        names: dict[str, re.Match[str] | None] = dict.fromkeys(re.findall(self.variables, text))
        names |= {url["variable"]: url for url in reversed(urls) if url["variable"]}
        named = [int(url["port"]) for url in urls if url["port"]]
        is_refused = re.search(self.signs, output, re.I)
        refused = map(int, _REFUSED_PORT.findall(output)[:1] if is_refused else ())
        for port in [p for p in dict.fromkeys([*refused, self.port, *named[:1]]) if p < 2**16]:
            if commands := self.commands(port, urls, text):
                variables = dict(plan.variables) | self.addresses(port, names)
                found = tuple(variables.items()) if plan.commands else ()
                yield replace(plan.adding("services", *commands), variables=found)


class Postgres(Server):
    def commands(self, port: int, urls: Sequence[re.Match[str]], text: str) -> list[str]:
        search = _postgres_path()
        if search is None:
            return []
        place = '"$TMPDIR/pg"'
        start = (
            f"{search}initdb -A trust -U postgres -E UTF8 --no-sync -D {place}"
            f' && exec postgres -F -D {place} -k "$TMPDIR" -p {port}'
        )
        users = [url["user"] for url in urls] + _named("POSTGRES_USER|PGUSER", "role", text)
        names = [url["name"] for url in urls] + _named("POSTGRES_DB|PGDATABASE", "database", text)
        return [start, *_creating(port, users, names)]

    def addresses(self, port: int, names: dict[str, re.Match[str] | None]) -> dict[str, str]:
        found = {"PGHOST": "127.0.0.1", "PGUSER": "postgres"}
        found |= {"PGPORT": str(port)} if port != self.port else {}
        for variable, url in names.items():
            scheme, user, name = url.group("scheme", "user", "name") if url else [""] * 3
            place = f"{user or 'postgres'}@127.0.0.1:{port}/{name or 'postgres'}"
            found[variable] = f"{scheme or 'postgresql'}://{place}"
        return found


class Redis(Server):
    def commands(self, port: int, urls: Sequence[re.Match[str]], text: str) -> list[str]:
        program = next(filter(shutil.which, ("redis-server", "valkey-server")), None)
        options = f"--bind 127.0.0.1 --port {port} --save '' --dir \"$TMPDIR\""
        return [f"{program} {options}"] if program else []

    def addresses(self, port: int, names: dict[str, re.Match[str] | None]) -> dict[str, str]:
        place = f"redis://127.0.0.1:{port}"
        return {name: f"{place}/{(url and url['name']) or 0}" for name, url in names.items()}


POSTGRES = Postgres(
    r"postgres(?:ql)?",
    5432,
    r"postgres|psycopg|asyncpg|pg8000|\bpsql\b|[\"']pg[\"']|jackc/pgx|lib/pq|\b5432\b",
    r"\b[A-Z_]*(?:DATABASE|POSTGRES(?:QL)?|PG|DB)_(?:URL|URI|DSN)\b",
)
REDIS = Redis("redis", 6379, r"redis\b|valkey|\b6379\b", r"\b[A-Z_]*REDIS_(?:URL|URI|DSN)\b")


def plans(plan: Plan, started: Sequence[str], clues: Clues, output: str) -> Iterator[Plan]:
    """List the plans that add a server, or what Postgres says it lacks. `started`: all services."""
    running = "\n".join(started)
    if port := re.search(r"exec postgres .* -p (\d+)", running):
        users, names = (_named("", kind, output) for kind in ("role", "database"))
        yield plan.adding("services", *_creating(int(port[1]), users, names))
    for server in (POSTGRES, REDIS):
        if not re.search(server.signs, running):
            yield from server.plans(plan, clues, output)


def _named(variables: str, kind: str, text: str) -> list[str]:
    """Find the names of roles or databases: in variables, and in Postgres's own complaints."""
    given = re.findall(rf"\b(?:{variables})\s*[=:]\s*[\"']?([a-z][\w.-]*)[\"']?\s*$", text, re.M)
    lacking = re.findall(rf'FATAL: +{kind} "([\w.-]+)" does not exist', text)
    return [*(given if variables else ()), *lacking]


def _creating(port: int, users: Sequence[str | None], names: Sequence[str | None]) -> list[str]:
    def new(found: Sequence[str | None]) -> list[str]:
        wanted = (
            name for name in found if name and not re.match(r"postgres$|template\d|pg_", name)
        )
        return list(dict.fromkeys(wanted))[:4]

    steps = [f'CREATE ROLE "{user}" SUPERUSER LOGIN' for user in new(users)]
    steps += [f'CREATE DATABASE "{name}"' for name in new(names)]
    psql = f"{_postgres_path()}psql -h 127.0.0.1 -p {port} -U postgres -c"
    return [f"{psql} {shlex.quote(step)}" for step in steps]


def _postgres_path() -> str | None:
    """Give what must come before a command for it to find the server, which Debian keeps apart."""
    if all(map(shutil.which, ("initdb", "postgres", "psql"))):
        return ""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    return f'PATH="{found[-1].parent}:$PATH"; ' if found else None
