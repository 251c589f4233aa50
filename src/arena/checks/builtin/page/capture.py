"""Measures and photographs one loaded page, with its slides and figures. Runs in the sandbox."""

import contextlib
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import FloatRect, Page

from arena.checks.builtin.page.traffic import Traffic, is_outside
from arena.checks.builtin.page.world import World, packaged
from arena.checks.builtin.serving import Job

_MAX_SLIDES = _MAX_FIGURES = 40
_MAX_PICTURE_HEIGHT = 6000
# In a page, a smaller picture is an icon or a logo, and the page's screenshot shows it.
_SMALLEST_FIGURE = (200, 100)
_SVG = r"(?i)^data:image/svg|\.svg([?#]|$)"
_AUDIT = """axe.run(document, {resultTypes: ['violations'], iframes: false, preload: false})
  .then(result => result.violations.map(rule => ({
    rule: rule.id, impact: rule.impact, help: rule.help, count: rule.nodes.length,
    nodes: rule.nodes.slice(0, 3).map(node => ({
      what: node.target.join(' '), html: node.html, remedy: node.failureSummary || ''}))})))"""


@dataclass(frozen=True)
class Capture:
    page: Page
    traffic: Traffic
    name: str
    job: Job

    def views(self) -> list[Job]:
        """Capture the page, or each slide for as long as the arrow key shows a new one."""
        world = World(self.page)
        undrawn = self._draw_mermaid(world)
        if self.job["audit"]:
            world.load(packaged("axe_playwright_python", "axe.min.js"))
        world.run("wake()")
        self.traffic.settle(0.5)
        views: dict[str, Job] = {}
        while len(views) < _MAX_SLIDES and (view := world.run("measure()"))["text"] not in views:
            views[view.pop("text")] = view
            view["faults"] += undrawn
            self._complete(view, world)
            if not view["slides"]:
                break
            self.page.keyboard.press("ArrowRight")
            self.traffic.settle(0.5)
        return list(views.values())

    def _draw_mermaid(self, world: World) -> list[Job]:
        if not (self.job["mermaid"] and world.run("undrawnMermaid().length")):
            return []
        world.load(self.job["mermaid"])
        return list(world.run("drawMermaid()"))

    def _complete(self, view: Job, world: World) -> None:
        width, height = view["size"]
        # At the screen's width, so that overflow shows as cut off.
        whole: FloatRect = {"x": 0, "y": 0, "width": width, "height": height}
        view["picture"] = self._screenshot(whole)
        view["violations"] = world.run(_AUDIT) if self.job["audit"] else []
        old = self.job["old_figures"].get(self.name, [])
        figures = world.run(f"describeFigures({int(view['slides'])})")
        figures = [f for f in figures if f["source"] not in old and not is_outside(f["url"])]
        view["faults"] += [fault for figure in figures for fault in figure["faults"]]
        for figure in list({f["url"]: f for f in figures if f["url"]}.values())[:_MAX_FIGURES]:
            view["faults"] += self._file_faults(figure)
        areas = [f["area"] for f in figures if f["is_loaded"] and self._is_figure(f["area"], view)]
        view["figures"] = [self._screenshot(area) for area in areas[:_MAX_FIGURES]]
        view["is_whole"] = height <= _MAX_PICTURE_HEIGHT
        view["figures_left_out"] = len(areas[_MAX_FIGURES:])

    def _is_figure(self, area: FloatRect, view: Job) -> bool:
        width, height = view["size"]
        is_large = area["width"] >= _SMALLEST_FIGURE[0] and area["height"] >= _SMALLEST_FIGURE[1]
        is_inside = area["x"] < width - 1 and area["y"] < height - 1
        return is_inside and not view["slides"] and (is_large or self.name in self.job["articles"])

    def _file_faults(self, figure: Job) -> list[Job]:
        """Open an SVG file by itself, since a page cannot look inside its images."""
        url = figure["url"]
        file = "" if url.startswith("data:") else unquote(urlsplit(url).path).lstrip("/")
        if self.traffic.has_failed(url):
            return []
        faults = []
        if re.search(_SVG, url):
            with contextlib.closing(self.page.context.new_page()) as alone:
                # As in an image, its scripts do not run.
                session = alone.context.new_cdp_session(alone)
                session.send("Emulation.setScriptExecutionDisabled", {"value": True})
                alone.goto(url)
                faults = World(alone).run("measureFile()")
        if not (faults or figure["is_loaded"]):
            faults = [{"kind": "not_picture", "what": ""}]
        return [{**fault, "file": file} for fault in faults]

    def _screenshot(self, area: FloatRect) -> str:
        folder = Path(self.job["pictures"])
        name = f"picture-{len(list(folder.glob('picture-*')))}.png"
        clip: FloatRect = {**area, "height": min(area["height"], _MAX_PICTURE_HEIGHT)}
        self.page.screenshot(path=folder / name, full_page=True, clip=clip)
        return name
