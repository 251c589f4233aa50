"""Reads which pictures, styles and scripts a page or an article uses."""

import posixpath
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import unquote

from arena.checks.builtin.markdown import MARKDOWN, as_page

_ELSEWHERE = r"(?i)[a-z][a-z0-9+.-]*:|//"
_PLACEHOLDER = r"\{[{%]|<[%?]|\$\{|%[A-Z_]+%"


@dataclass
class References:
    """Holds a page's addresses and inline figures, as they are written."""

    images: list[str] = field(default_factory=list)
    # Scripts and style sheets.
    code: list[str] = field(default_factory=list)
    mermaid: list[str] = field(default_factory=list)
    inline_svg: list[str] = field(default_factory=list)


def references(path: str, text: str) -> References:
    page = as_page(text, path) if path.lower().endswith(MARKDOWN) else text
    reader = _Reader()
    # The parser raises on a marked section that it does not know, and a browser skips it.
    reader.feed(page.replace("<![", "<!"))
    reader.close()
    return reader.found


class _Reader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.found = References()
        self._open: tuple[str, list[str]] | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        if self._open:
            self.handle_data(self.get_starttag_text() or "")
        elif tag == "svg" or (
            tag in ("pre", "div") and "mermaid" in given.get("class", "").split()
        ):
            self._open = (tag, self.found.inline_svg if tag == "svg" else self.found.mermaid)
            self._open[1].append(repr(attrs) if tag == "svg" else "")
        elif tag == "img" and given.get("src"):
            self.found.images.append(given["src"])
        elif tag == "script" and given.get("src"):
            self.found.code.append(given["src"])
        elif tag == "link" and "stylesheet" in given.get("rel", "") and given.get("href"):
            self.found.code.append(given["href"])

    def handle_data(self, data: str) -> None:
        if self._open:
            self._open[1][-1] += data

    def handle_endtag(self, tag: str) -> None:
        if self._open and tag == self._open[0]:
            self._open = None


def url_path(page: str, address: str) -> str | None:
    """Give the path that a browser would ask for. None if it is another host's, or a template's."""
    address = unquote(re.split(r"[?#]", address.strip())[0])
    if not address or re.match(_ELSEWHERE, address) or re.search(_PLACEHOLDER, address):
        return None
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(page), address)).lstrip("/")


def file_of(page: str, address: str, paths: Collection[str]) -> str | None:
    """Find the file meant. A site serves `/a.png` from some folder, such as `static/`."""
    path = url_path(page, address)
    if path is None or path in paths:
        return path
    found = (one for one in paths if address.startswith("/") and one.endswith(f"/{path}"))
    return max(found, key=lambda one: len(posixpath.commonpath([one, page])), default=None)
