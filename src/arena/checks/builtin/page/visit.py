"""Has the driver open pages of one tree in a browser, in the sandbox."""

import html
import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

from arena.checks.builtin.driving import drive
from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.markdown import MARKDOWN, as_page, in_frame
from arena.checks.builtin.page import mermaid
from arena.checks.builtin.page.kinds import IMAGES, MERMAID
from arena.checks.builtin.page.references import file_of, references, url_path
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext
from arena.core.errors import SetupError, missing_extra
from arena.languages.paths import suffix_of
from arena.settings import Settings
from arena.workspace.toolchain import is_too_wide

Seen = dict[str, Any]
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


@dataclass(frozen=True)
class Screen:
    name: str
    width: int
    height: int


@dataclass(frozen=True)
class Visitor:
    context: CheckContext
    report: Observations
    screens: tuple[Screen, ...]
    serve: str | None = None
    port: int | None = None
    audit: bool = True
    # By page, the figures that need no second look.
    old_figures: Mapping[str, list[str]] = field(default_factory=dict)

    def visit(self, tree: str, pages: Sequence[str]) -> Seen | None:
        """Give the driver's answer, with each picture's bytes. None if the driver failed."""
        workspace = self.context.workspace
        browser = find_browser(workspace.settings)
        installed = [path for path in (browser, browser.resolve().parent) if not is_too_wide(path)]
        site = self._site(TreeFiles(self.context, tree), () if self.serve else pages)
        with workspace.checkout(tree) as checkout:
            job = {
                **site,
                "pages": pages,
                "screens": [asdict(screen) for screen in self.screens],
                "serve": self.serve,
                "port": self.port,
                "audit": self.audit,
                "old_figures": self.old_figures,
                "root": str(checkout.inside),
                "pictures": str(checkout.scratch),
                "browser": str(browser),
                "allow_network": workspace.settings.allow_network,
            }
            driver = "arena.checks.builtin.page.driver"
            answer = drive(checkout, driver, job, self.report, installed)
            for visit in answer["visits"] if answer else ():
                for view in visit["views"]:
                    _take_in(view, checkout.scratch, site["aliases"])
        return answer

    def _site(self, files: TreeFiles, pages: Sequence[str]) -> Seen:
        """Prepare what the plain files need: frames, the files behind addresses, and Mermaid."""
        articles, aliases, has_mermaid = {}, {}, False
        for page in pages:
            if framed := _framed(page, files):
                articles[page] = framed
            found = references("", framed or files.text(page) or "")
            has_mermaid |= bool(found.mermaid)
            for address in (*found.images, *found.code):
                if file := file_of(page, address, files.listing):
                    aliases[url_path(page, address)] = file
        script = mermaid.script(self.context.workspace.home) if has_mermaid else ""
        return {"articles": articles, "aliases": aliases, "mermaid": script}


def _framed(page: str, files: TreeFiles) -> str | None:
    """Give the HTML that shows a file which is not HTML itself."""
    if suffix_of(page) in MARKDOWN:
        return as_page(files.text(page) or "", page)
    if suffix_of(page) in MERMAID:
        return in_frame(f'<pre class="mermaid">{html.escape(files.text(page) or "")}</pre>', page)
    if suffix_of(page) in IMAGES:
        address = quote(page, errors="surrogateescape")
        return in_frame(f'<img src="/{address}" alt="{html.escape(page)}">', page)
    return None


def _take_in(view: Seen, folder: Path, aliases: Mapping[str, str]) -> None:
    view["picture"] = _picture(folder, view["picture"])
    view["figures"] = [_picture(folder, name) for name in view["figures"]]
    for fault in view["faults"]:
        if "file" in fault:
            fault["file"] = aliases.get(fault["file"], fault["file"])


def _picture(folder: Path, name: str) -> bytes | None:
    file = folder / Path(name).name
    # The candidate's server can write in that folder.
    return None if file.is_symlink() or not file.is_file() else file.read_bytes()


def find_browser(settings: Settings) -> Path:
    """Find the browser's program, and check that its Python driver is installed."""
    if not (find_spec("playwright") and find_spec("axe_playwright_python")):
        raise missing_extra("@page", "browser")
    names = [os.fspath(Path(settings.browser).expanduser())] if settings.browser else _BROWSERS
    if found := next(filter(None, map(shutil.which, names)), None):
        return Path(found).absolute()
    raise SetupError(
        f"@page found no browser at {settings.browser or 'any place on PATH'}",
        "Install Chromium (`apt install chromium`), or set `browser` in your own settings",
    )
