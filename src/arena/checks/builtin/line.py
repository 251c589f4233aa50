"""Parses the words after a built-in check's name."""

import argparse
import shlex
from pathlib import PurePosixPath
from typing import NoReturn
from urllib.parse import urlsplit

from arena.core.errors import UsageError

LOOPBACK = ("localhost", "127.0.0.1", "::1", "0.0.0.0")


class CommandLine(argparse.ArgumentParser):
    """Parses arguments, and reports each mistake as one line that ends with the usage."""

    def __init__(self, usage: str) -> None:
        super().__init__(prog=usage.split()[0], usage=usage, add_help=False, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}", f"Usage: {self.usage}")

    def read(self, text: str) -> argparse.Namespace:
        return self.parse_intermixed_args(self.split(text))

    def split(self, text: str) -> list[str]:
        try:
            return shlex.split(text)
        except ValueError as error:
            self.error(str(error).lower())

    def shell_command(self, text: str) -> str:
        """Take the rest of a line as typed, so that pipes survive. It may be quoted as a whole."""
        text = text.removeprefix("-- ").strip()
        if text[:1] in ("'", '"') and len(words := self.split(text)) == 1:
            text = words[0].strip()
        if not text:
            self.error("the command is missing")
        if text.startswith("-"):
            self.error(f"{text.split()[0]} is not an option, or lacks its value")
        return text

    def project_path(self, path: str) -> str:
        if not path.strip() or path.startswith(("/", "~")):
            self.error(f"{path!r} is not a path relative to the project")
        return str(PurePosixPath(path))

    def local_url(self, url: str) -> str:
        if problem := url_problem(url):
            self.error(problem)
        return url

    def port(self, targets: list[str]) -> int | None:
        """Find the one port that the URLs among the targets name, if any does."""
        urls = [self.local_url(target) for target in targets if _is_url(target)]
        ports = {urlsplit(url).port for url in urls} - {None}
        if len(ports) > 1:
            self.error("the URLs name different ports")
        return next(iter(ports), None)


def _is_url(target: str) -> bool:
    return "://" in target and not target.startswith("/")


def server_path(target: str) -> str:
    if _is_url(target):
        target = urlsplit(target)._replace(scheme="", netloc="").geturl()
    return "/" + target.lstrip("/")


def url_problem(url: str) -> str:
    """Say why `url` cannot be an address of the candidate's own server, or give ""."""
    try:
        parts = urlsplit(url)
        _ = parts.port
    except ValueError:
        return f"{url} is not a valid URL"
    if parts.scheme != "http" or parts.hostname not in LOOPBACK:
        return f"{url} is not on the candidate's server; write http://localhost:PORT/PATH"
    return ""


def count(text: str) -> int:
    if not text.replace(",", "").isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text.replace(",", ""))
