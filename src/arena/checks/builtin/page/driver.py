"""Opens each page at each width and records what the browser shows. Runs in the sandbox."""

import contextlib
import re
from pathlib import Path
from urllib.parse import quote

from playwright.sync_api import Browser, Error, Page, sync_playwright

from arena.checks.builtin.page.capture import Capture
from arena.checks.builtin.page.static import FRAMED, Site
from arena.checks.builtin.page.traffic import Traffic
from arena.checks.builtin.serving import Job, Server, answer
from arena.core.errors import SetupError

_FLAGS = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
_MAX_REDIRECTS = 5
_REDIRECT_WAIT = 3.0
_MAY_REDIRECT = (
    r"(?is)http-equiv=.?refresh|setTimeout.{0,200}?\blocation(\.(href\s*=|replace|assign)|\s*=)"
)


def main() -> None:
    answer(_look_at_all)


def _look_at_all(job: Job) -> Job:
    server = Server(job["serve"], job["port"], job["max_wait"]) if job["serve"] else None
    site = server or Site(Path(job["root"]), job["articles"], job["aliases"])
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
            path += f"?{FRAMED}" if name in job["articles"] else ""
            for screen in job["screens"]:
                seen = _visit(browser, name, site.origin, path, screen, job)
                visits.append({"page": name, "screen": screen["name"], **seen})
    return {"visits": visits, "server_output": server.output if server else ""}


def _visit(browser: Browser, name: str, origin: str, path: str, screen: Job, job: Job) -> Job:
    seen: Job = {"views": [], "faults": [], "is_audited": job["audit"]}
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
            page.goto(origin + path, wait_until="commit")
            seen["views"] = _follow(Capture(page, traffic, name, job))
        except Error as error:
            why = error.message.partition("\n")[0].replace(origin, "")
            seen["faults"].append({"kind": "load", "what": why})
        seen["faults"] += traffic.faults()
        seen["has_scripts"] = traffic.has_scripts
        seen["outside"] = traffic.outside
    return seen


def _follow(capture: Capture) -> list[Job]:
    """Capture the page on which the browser comes to rest, starting again after a redirect."""
    page, traffic = capture.page, capture.traffic
    for _ in range(_MAX_REDIRECTS):
        count = traffic.navigations
        try:
            page.wait_for_load_state()
            traffic.settle()
            if _announces_redirect(page):
                traffic.await_navigation(count, _REDIRECT_WAIT)
            views = capture.views() if traffic.navigations == count else []
        except Error:
            traffic.await_navigation(count, 0.5)
            if traffic.navigations == count:
                raise
            continue
        if traffic.navigations == count:
            return views
    raise Error(f"it redirected {_MAX_REDIRECTS} times")


def _announces_redirect(page: Page) -> bool:
    return re.search(_MAY_REDIRECT, page.content()) is not None
