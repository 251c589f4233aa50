"""Parses `@page`, and judges the pages that it names."""

from dataclasses import dataclass

from arena.checks.builtin.files import TreeFiles
from arena.checks.builtin.line import CommandLine, server_path
from arena.checks.builtin.page import judge, targets
from arena.checks.builtin.page.changed import ChangedPages
from arena.checks.builtin.page.visit import Screen, Visitor
from arena.checks.builtin.report import Observations
from arena.checks.context import CheckContext
from arena.core.evidence import CheckRun
from arena.core.text import excerpt

USAGE = "@page [FILE|GLOB|URL]... [--serve CMD] [--changed] [--widths desktop,tablet,mobile,PIXELS]"
SCREENS = {"desktop": (1280, 800), "tablet": (768, 1024), "mobile": (375, 740)}


@dataclass(frozen=True)
class PageCheck:
    command: str
    # Paths on the server if there is one, else files and globs.
    targets: tuple[str, ...]
    serve: str | None
    port: int | None
    screens: tuple[Screen, ...]
    only_changed: bool = False
    protected: tuple[str, ...] = ()
    evidence: frozenset[str] = frozenset({"screenshots", "accessibility"})

    def run(self, context: CheckContext) -> CheckRun:
        if self.only_changed:
            return ChangedPages(self.command, self.screens, context).run()
        report = Observations(self.command, "page", context)
        files = TreeFiles(context, context.tree)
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
        visitor = Visitor(context, report, self.screens, self.serve, self.port)
        if not (answer := visitor.visit(context.tree, pages)):
            return
        for page in pages:
            visits = [{**v, "counted": judge.faults_of(v)} for v in judge.visits_of(page, answer)]
            judge.judge(page, visits, files, report)
        if report.failed:
            report.note(excerpt(answer["server_output"].strip(), 1000))


def parse(command: str, text: str) -> PageCheck:
    line = CommandLine(USAGE)
    line.add_argument("targets", nargs="*")
    line.add_argument("--serve")
    line.add_argument("--changed", action="store_true")
    line.add_argument("--widths")
    given = line.read(text)
    default = "desktop" if given.changed else "desktop,mobile"
    widths = default if given.widths is None else given.widths
    names = dict.fromkeys(widths.lower().replace("，", ",").replace(",", " ").split() or [""])
    screens = tuple(_screen(name, line) for name in names)
    if given.changed:
        if given.targets or given.serve:
            line.error("--changed finds its own targets, and starts no server")
        return PageCheck(command, (), None, None, screens, True, (), frozenset({"screenshots"}))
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
