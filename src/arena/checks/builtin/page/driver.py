"""Opens each page at each width and records what the browser shows. Runs in the sandbox."""

import contextlib
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

from playwright.sync_api import Browser, Error, Page, sync_playwright

from arena.checks.builtin.page.static import Site
from arena.checks.builtin.page.traffic import Traffic
from arena.checks.builtin.serving import Job, Server, answer
from arena.core.errors import SetupError

_FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
_MAX_SLIDES = 40
_MAX_PICTURE_HEIGHT = 6000
_AUDIT = """axe.run(document, {resultTypes: ['violations'], iframes: false, preload: false})
  .then(result => result.violations.map(rule => ({
    rule: rule.id, impact: rule.impact, help: rule.help, count: rule.nodes.length,
    nodes: rule.nodes.slice(0, 3).map(node => ({
      what: node.target.join(' '), html: node.html, remedy: node.failureSummary || ''}))})))"""


def main() -> None:
    answer(_look_at_all)


def _look_at_all(job: Job) -> Job:
    server = Server(job["serve"], job["port"], job["max_wait"]) if job["serve"] else None
    site = server or Site(Path(job["root"]), job["articles"])
    visits = []
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=job["browser"], args=_FLAGS)
        except Error as error:
            raise SetupError(
                f"{job['browser']} did not start: {error.message[:300]}",
                "Set `browser` to a Chromium that is not a snap or a flatpak",
            ) from None
        for name in job["pages"]:
            if isinstance(site, Site):
                site.page = name
            path = name if server else f"/{quote(name, errors='surrogateescape')}"
            for screen in job["screens"]:
                seen = _visit(browser, site.origin, path, screen, job)
                visits.append({"page": name, "screen": screen["name"], **seen})
    return {"visits": visits, "server_output": server.output if server else ""}


def _visit(browser: Browser, origin: str, path: str, screen: Job, job: Job) -> Job:
    seen: Job = {"views": [], "faults": [], "outside": []}
    context = browser.new_context(
        viewport={"width": screen["width"], "height": screen["height"]},
        reduced_motion="reduce",
        accept_downloads=False,
    )
    with contextlib.closing(context):
        page = context.new_page()
        page.set_default_timeout(max(job["max_wait"], 5) * 500)
        traffic = Traffic(page, origin, job["allow_network"])
        try:
            page.goto(origin + path)
            traffic.settle()
            _page_through(page, traffic, Path(job["pictures"]), seen["views"])
        except Error as error:
            why = error.message.partition("\n")[0].replace(origin, "")
            seen["faults"].append({"kind": "load", "what": why})
        seen["faults"] += traffic.faults()
        seen["outside"] = list(traffic.outside)
    return seen


def _page_through(page: Page, traffic: Traffic, pictures: Path, views: list[Job]) -> None:
    """Capture the page, or each slide for as long as the arrow key shows a new one."""
    world = _World(page)
    world.run(_script("axe_playwright_python", "axe.min.js"))
    world.run(_script("arena.checks.builtin.page", "layout.js"))
    world.run("wake()")
    traffic.settle(0.5)
    shown = set()
    while len(views) < _MAX_SLIDES:
        view = world.run("measure()")
        if (text := view.pop("text")) in shown:
            return
        shown.add(text)
        view["picture"] = _screenshot(page, view["size"], pictures)
        view["violations"] = world.run(_AUDIT)
        views.append(view)
        if not view["slides"]:
            return
        page.keyboard.press("ArrowRight")
        traffic.settle(0.5)


def _screenshot(page: Page, size: list[int], folder: Path) -> str:
    """Capture the whole page at the screen's width, so that overflow shows as cut off."""
    name = f"picture-{len(list(folder.glob('picture-*')))}.png"
    page.screenshot(
        path=folder / name,
        full_page=True,
        clip={"x": 0, "y": 0, "width": size[0], "height": min(size[1], _MAX_PICTURE_HEIGHT)},
    )
    return name


class _World:
    """Runs scripts in an isolated world, where the page can neither replace nor forbid them."""

    def __init__(self, page: Page) -> None:
        self._session = page.context.new_cdp_session(page)
        frame = self._session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        made = self._session.send("Page.createIsolatedWorld", {"frameId": frame})
        self._options = {
            "contextId": made["executionContextId"],
            "awaitPromise": True,
            "returnByValue": True,
        }

    def run(self, script: str) -> Any:
        done = self._session.send("Runtime.evaluate", {"expression": script, **self._options})
        if failure := done.get("exceptionDetails"):
            raise Error(failure.get("exception", {}).get("description", failure["text"]))
        return done["result"].get("value")


@cache
def _script(package: str, name: str) -> str:
    return files(package).joinpath(name).read_text(encoding="utf-8") + "\n;null"
