"""`@page --changed` draws what a change alters, and holds only new faults against it."""

import re
from collections.abc import Callable
from dataclasses import replace

from arena.checks.builtin.markdown import HTML
from arena.checks.builtin.page import judge
from arena.checks.builtin.page.kinds import CHANGED
from arena.checks.builtin.page.visit import Screen, Seen, Visitor
from arena.checks.builtin.page.visuals import Visuals
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext
from arena.core.errors import SetupError
from arena.core.evidence import CheckRun
from arena.core.text import one_line
from arena.languages.paths import suffix_of

MAX_FILES = 20
_UNBUILT = r"module specifier|load module script|outside a module|WebSocket"


class ChangedPages:
    def __init__(self, command: str, screens: tuple[Screen, ...], context: CheckContext) -> None:
        self._context, self._screens = context, screens
        self._report = Observations(command, "page", context)
        self._visuals = Visuals(context)
        self._to_see: list[str] = []
        self._unrendered = ""
        # What was passed over, for the user.
        self.notes: list[str] = []

    def run(self, is_judged: Callable[[str], bool] = lambda _: False) -> CheckRun:
        """Draw and judge the files, less those that `is_judged` says another check has seen."""
        report = self._report
        self._to_see = [path for path in self._visuals.paths if not is_judged(path)]
        pages = [path for path in self._to_see if not self._visuals.is_deck(path)]
        if len(pages) < len(self._to_see):
            self._unrendered = report.say("builtin.deck_not_drawn")
        if len(pages) > MAX_FILES:
            self._unrendered = report.say("builtin.too_many_to_draw", most=MAX_FILES)
        try:
            if pages:
                self._look_at(pages[:MAX_FILES])
        except SetupError as error:
            self._unrendered = str(error)
        if not report.examined:
            report.nothing_applies(self._unrendered or report.say("builtin.there_no_page"))
        return replace(report.finish(), visuals=tuple(self._to_see), unrendered=self._unrendered)

    def _look_at(self, pages: list[str]) -> None:
        context, visuals = self._context, self._visuals
        old_figures = {page: visuals.old_figures(page) for page in pages}
        # A browser that breaks down is no fault of the change, so the driver reports elsewhere.
        aside = Observations(CHANGED, "page", context)
        visitor = Visitor(context, aside, self._screens, audit=False, old_figures=old_figures)
        now = visitor.visit(context.tree, pages)
        old = [p for p in pages if p in visuals.base.listing and now and _needs_base(p, now)]
        before = visitor.visit(context.base, old) if old else None
        if aside.failed:
            self._unrendered = one_line(aside.finish().output, 300)
            return
        for page in pages:
            self._judge(page, judge.visits_of(page, now), judge.visits_of(page, before))

    def _judge(self, page: str, visits: list[Seen], before: list[Seen]) -> None:
        report = self._report
        if suffix_of(page) in HTML and any(map(self._needs_server, visits)):
            self._to_see.remove(page)
            self.notes.append(report.say("builtin.needs_its_server", page=page))
            report.note(self.notes[-1])
            return
        known = {(v["screen"], judge.identity(f)) for v in before for f in judge.faults_of(v)}
        for visit in visits:
            faults = (f for f in judge.faults_of(visit) if self._counts(page, f, visit))
            visit["counted"] = [
                f for f in faults if (visit["screen"], judge.identity(f)) not in known
            ]
            if any(view["figures_left_out"] for view in visit["views"]):
                self._unrendered = report.say("builtin.too_many_figures", page=page)
        judge.judge(page, visits, self._visuals.files, report)
        if _pictures(visits) and _pictures(visits) == _pictures(before):
            self._to_see.remove(page)
            report.note(report.say("builtin.looks_as_before", page=page))

    def _needs_server(self, visit: Seen) -> bool:
        faults = judge.faults_of(visit)
        is_blank = any(fault["kind"] == "blank" for fault in faults)
        return (is_blank and self._visuals.has_program and visit["has_scripts"]) or any(
            self._is_for_server(fault)
            or (fault["kind"] == "console" and re.search(_UNBUILT, fault["what"]))
            for fault in faults
        )

    def _is_for_server(self, fault: Seen) -> bool:
        """Tell a call to a server from a request for a missing file, such as `data.json`."""
        is_call = fault.get("resource") in ("fetch", "xhr", "eventsource")
        return is_call and (self._visuals.has_program or not suffix_of(fault["what"]))

    def _counts(self, page: str, fault: Seen, visit: Seen) -> bool:
        if fault["kind"] in ("blank", "excused") and "script" in visit["outside"].values():
            # Mermaid's script is not missed, since Arena's own copy has drawn the diagrams.
            if "mermaid is not defined" not in fault["what"]:
                self._unrendered = self._report.say("builtin.needs_outside_script", page=page)
            return False
        if fault["kind"] in ("mermaid", "plug_in") and fault["what"] in self._visuals.old_figures(
            page
        ):
            return False
        if fault["kind"] == "plug_in":
            self._unrendered = self._report.say("builtin.page_plug_in")
        if fault["kind"] == "console" and self._visuals.has_program:
            # The program that opens the page may supply what its scripts miss here.
            said = self._report.say("builtin.page_console", what=fault["what"])
            self._report.note(f"{page}: {said}")
            return False
        return not self._visuals.is_unchanged(fault.get("file", ""))


def _needs_base(page: str, now: Seen) -> bool:
    """Tell whether to draw the base too: for HTML always, else only to compare faults."""
    return suffix_of(page) in HTML or any(map(judge.faults_of, judge.visits_of(page, now)))


def _pictures(visits: list[Seen]) -> list[bytes]:
    """Give the screenshots, if they show the whole page."""
    views = [view for visit in visits for view in visit["views"]]
    lacks_scripts = any("script" in visit["outside"].values() for visit in visits)
    is_whole = all(view["is_whole"] for view in views) and not lacks_scripts
    return [view["picture"] for view in views] if is_whole else []
