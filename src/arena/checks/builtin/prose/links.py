"""Checks links within the project, and their anchors."""

import posixpath
import re
from pathlib import PurePosixPath
from urllib.parse import unquote

from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.markdown import HTML, MARKDOWN
from arena.checks.builtin.prose import document

# Another host or scheme; or a template's variable.
_NOT_A_FILE = r"(?i)^([a-z][a-z0-9+.-]*:|//)|\{\{|\{%"


class Links:
    def __init__(self, files: TreeFiles) -> None:
        self._files = files
        self._anchors: dict[str, set[str]] = {}

    def is_broken(self, path: str, link: str) -> bool:
        if re.search(_NOT_A_FILE, unquote(link)):
            return False
        address, _, anchor = link.partition("#")
        name, anchor = unquote(address.partition("?")[0]), unquote(anchor).lower()
        target = self._resolve(path, name) if name else path
        if target is None:
            return True
        if re.fullmatch(r"|top|l\d+(-l\d+)?", anchor) or target not in self._files.listing:
            return False
        return target.lower().endswith((*MARKDOWN, *HTML)) and anchor not in self._known(target)

    def _resolve(self, path: str, name: str) -> str | None:
        """Find a link's file. A site's root may be any folder above; `a` may mean `a.md`."""
        folders = PurePosixPath(path).parents
        for folder in folders if name.startswith("/") else folders[:1]:
            target = posixpath.normpath(posixpath.join(folder, name.lstrip("/")))
            for form in (target, f"{target.removesuffix('.html')}.md"):
                if self._files.exists(form):
                    return form
        return None

    def _known(self, path: str) -> set[str]:
        if path not in self._anchors:
            read = document.read(path, self._files.text(path) or "")
            titles = "\n".join(heading.title for heading in read.headings)
            chosen = re.findall(r"\{:? ?#(\S+?) ?\}", titles)
            self._anchors[path] = {name.lower() for name in (*read.anchors, *chosen)}
        return self._anchors[path]
