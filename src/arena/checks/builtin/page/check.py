"""Parses `@page`, and runs its driver in a browser."""

import os
import shutil
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from pathlib import Path

from arena.checks.builtin.driving import drive
from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.line import CommandLine, server_path
from arena.checks.builtin.markdown import MARKDOWN, as_page
from arena.checks.builtin.page import targets
from arena.checks.builtin.page.judge import judge
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext
from arena.core.errors import SetupError, missing_extra
from arena.core.evidence import CheckRun
from arena.core.text import excerpt
from arena.settings import Settings
from arena.workspace.toolchain import is_too_wide

USAGE = "@page [FILE|GLOB|URL]... [--serve CMD] [--widths desktop,tablet,mobile,PIXELS]"
SCREENS = {"desktop": (1280, 800), "tablet": (768, 1024), "mobile": (375, 740)}
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")


@dataclass(frozen=True)
class Screen:
    name: str
    width: int
    height: int


@dataclass(frozen=True)
class PageCheck:
    command: str
    # Paths on the server if there is one, else files and globs.
    targets: tuple[str, ...]
    serve: str | None
    port: int | None
    screens: tuple[Screen, ...]
    protected: tuple[str, ...] = ()
    evidence: frozenset[str] = frozenset({"screenshots", "accessibility"})

    def run(self, context: CheckContext) -> CheckRun:
        report, files = (
            Observations(self.command, "page", context),
            TreeFiles(context, context.tree),
        )
        if self.serve:
            pages = list(self.targets)
        elif self.targets:
            pages = targets.named(self.targets, files, report)
        else:
            pages = targets.affected(context, files, report)
        if pages:
            self._visit(pages, files, context, report)
        elif not self.targets and not report.failed:
            report.nothing_applies(report.say("builtin.there_no_page"))
        return report.finish()

    def _visit(
        self, pages: list[str], files: TreeFiles, context: CheckContext, report: Observations
    ) -> None:
        browser = find_browser(context.workspace.settings)
        articles = [page for page in pages if page.lower().endswith(MARKDOWN) and not self.serve]
        installed = [path for path in (browser, browser.resolve().parent) if not is_too_wide(path)]
        with context.workspace.checkout(context.tree) as checkout:
            job = {
                "pages": pages,
                "articles": {page: as_page(files.text(page) or "", page) for page in articles},
                "screens": [asdict(screen) for screen in self.screens],
                "serve": self.serve,
                "port": self.port,
                "root": str(checkout.inside),
                "pictures": str(checkout.scratch),
                "browser": str(browser),
                "allow_network": context.workspace.settings.allow_network,
            }
            answer = drive(checkout, "arena.checks.builtin.page.driver", job, report, installed)
            if answer is None:
                return
            for page in pages:
                visits = [visit for visit in answer["visits"] if visit["page"] == page]
                judge(page, visits, checkout.scratch, files, report)
        if report.failed:
            report.note(excerpt(answer["server_output"].strip(), 1000))


def parse(command: str, text: str) -> PageCheck:
    line = CommandLine(USAGE)
    line.add_argument("targets", nargs="*")
    line.add_argument("--serve")
    line.add_argument("--widths", default="desktop,mobile")
    given = line.read(text)
    names = dict.fromkeys(given.widths.lower().replace("，", ",").replace(",", " ").split() or [""])
    screens = tuple(_screen(name, line) for name in names)
    port = line.port(given.targets)
    if given.serve:
        paths = tuple(dict.fromkeys(map(server_path, given.targets))) or ("/",)
        return PageCheck(command, paths, given.serve, port, screens)
    if urls := [target for target in given.targets if "://" in target]:
        line.error(f"{urls[0]} needs --serve, the command that starts its server")
    return PageCheck(command, tuple(map(line.project_path, given.targets)), None, None, screens)


def _screen(name: str, line: CommandLine) -> Screen:
    if name in SCREENS:
        return Screen(name, *SCREENS[name])
    if not name.isdecimal() or not 200 <= int(name) <= 4000:
        line.error(f"{name!r} is neither a named width nor 200 to 4000 pixels")
    return Screen(f"{int(name)}px", int(name), 800)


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
