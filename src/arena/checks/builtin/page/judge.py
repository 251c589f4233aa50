"""Turns what the browser saw into findings, measurements and screenshots."""

import posixpath
import re
from collections import Counter

from arena.checks.builtin.files import TreeFiles, line_of
from arena.checks.builtin.markdown import MARKDOWN
from arena.checks.builtin.page.kinds import IMAGES, MERMAID
from arena.checks.builtin.page.visit import Seen
from arena.checks.builtin.report import Observations

_FAILING = ("serious", "critical")
_MAX_PER_KIND = 5


def visits_of(page: str, answer: Seen | None) -> list[Seen]:
    return [visit for visit in answer["visits"] if visit["page"] == page] if answer else []


def judge(page: str, visits: list[Seen], files: TreeFiles, report: Observations) -> None:
    """Record the visits of one page. Each has the faults that count under "counted"."""
    for visit in visits:
        _attach(visit, report, with_figures=visit is visits[0])
        _record(visit, report)
    _raise_faults(page, visits, files, report)


def identity(fault: Seen) -> str:
    return " ".join(filter(None, map(fault.get, ("kind", "rule", "what", "text", "file"))))


def _attach(visit: Seen, report: Observations, with_figures: bool) -> None:
    name, views = f"{visit['page']} {visit['screen']}", visit["views"]
    for number, view in enumerate(views, 1):
        label = f"{name} slide {number}" if len(views) > 1 else name
        figures = view["figures"] if with_figures else []
        pictures = {f"{label} figure {n}": data for n, data in enumerate(figures, 1)}
        # A picture's frame adds nothing to it.
        is_alone = figures and visit["page"].lower().endswith((*IMAGES, *MERMAID))
        pictures = {label: figures[0]} if is_alone else {label: view["picture"], **pictures}
        for title, data in pictures.items():
            if data is None:
                report.fault(report.say("builtin.no_screenshot", name=name), name)
            else:
                report.attach(title, ".png", data, "image/png")
                report.examined += 1


def _record(visit: Seen, report: Observations) -> None:
    name, views = f"{visit['page']} {visit['screen']}", visit["views"]
    if views:
        faults = [fault for fault in visit["counted"] if fault["kind"] != "excused"]
        size = "{} x {} px".format(*views[0]["size"])
        kinds = ", ".join(sorted({fault["kind"] for fault in faults})) or "none"
        hint = "" if views[0]["fits_phones"] else "; no viewport tag, so phones will shrink it"
        report.measurements[name] = f"{size}; faults: {kinds}{hint}"
        rules = {f"{v['rule']} ({v['impact']})" for view in views for v in view["violations"]}
        if visit["is_audited"]:
            said = ", ".join(sorted(rules)) or "no violations"
            report.measurements[f"{name} accessibility"] = said
    if visit["outside"]:
        hosts = ", ".join(list(visit["outside"])[:5])
        report.measurements[f"{visit['page']} not loaded, from outside hosts"] = hosts
        report.note(report.say("builtin.outside_so_not") + hosts)


def faults_of(visit: Seen) -> list[Seen]:
    found = list(visit["faults"])
    for view in visit["views"]:
        found += view["faults"]
        found += [
            {"kind": "axe", "rule": rule["rule"], "detail": rule["help"], **node}
            for rule in view["violations"]
            if rule["impact"] in _FAILING
            for node in rule["nodes"]
        ]
    return found


def _raise_faults(page: str, visits: list[Seen], files: TreeFiles, report: Observations) -> None:
    """Raise one finding for each fault, at however many widths it shows."""
    faults: dict[str, tuple[Seen, list[str]]] = {}
    for visit in visits:
        for fault in visit["counted"]:
            faults.setdefault(identity(fault), (fault, []))[1].append(visit["screen"])
    raised: Counter[str] = Counter()
    for name, (fault, screens) in faults.items():
        raised[kind := f"{fault['kind']} {fault.get('rule')}"] += 1
        if raised[kind] > _MAX_PER_KIND:
            continue
        if fault["kind"] == "excused":
            why = report.say("builtin.put_down_outside")
            report.note(why + fault["what"])
            continue
        what = report.say(f"builtin.page_{fault['kind']}", **fault)
        if fault["kind"] == "plug_in":
            report.note(f"{page}: {what}")
            continue
        what = what if fault.get("file") in (None, "", page) else f"{fault['file']}: {what}"
        file, line = _place(page, fault, files)
        source = (files.text(file) or "").split("\n") if file and line else []
        report.fault(
            f"{page} ({', '.join(dict.fromkeys(screens))}): {what}",
            f"{page} {name}",
            file=file,
            line=line,
            quote="".join(source[(line or 1) - 1 : line]),
            expected=fault.get("remedy"),
        )


def _place(page: str, fault: Seen, files: TreeFiles) -> tuple[str | None, int | None]:
    script, _, line = fault.get("place", "").rpartition(":")
    if script in files.listing and not script.lower().endswith(MARKDOWN):
        return script, int(line)
    if (picture := fault.get("file", "")) in files.listing:
        return picture, line_of(files.text(picture) or "", fault.get("text", ""))
    if page not in files.listing:
        return None, None
    tag = fault.get("html", "").partition(">")[0]
    names = re.findall(r'\b(?:id|src|href|class)="([^"]+)"', tag)
    needles = [tag if " " in tag else "", fault.get("text", ""), *names, tag]
    if fault["kind"] == "request":
        needles = [posixpath.basename(fault["what"])]
    return page, line_of(files.text(page) or "", *needles)
