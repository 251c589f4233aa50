"""Turns what the browser saw into findings, measurements and screenshots."""

import posixpath
import re
from pathlib import Path
from typing import Any

from arena.checks.builtin.files import TreeFiles, line_of
from arena.checks.builtin.markdown import MARKDOWN
from arena.checks.builtin.report import Observations

Seen = dict[str, Any]
_FAILING = ("serious", "critical")


def judge(
    page: str, visits: list[Seen], pictures: Path, files: TreeFiles, report: Observations
) -> None:
    for visit in visits:
        _record(visit, pictures, report)
    _raise_faults(page, visits, files, report)


def _record(visit: Seen, pictures: Path, report: Observations) -> None:
    name, views = f"{visit['page']} {visit['screen']}", visit["views"]
    for number, view in enumerate(views, 1):
        file = pictures / Path(view["picture"]).name
        # The candidate's server can write in that folder.
        if file.is_symlink() or not file.is_file():
            report.fault(report.say("builtin.no_screenshot", name=name), name)
            continue
        label = f"{name} slide {number}" if len(views) > 1 else name
        report.attach(label, ".png", file.read_bytes(), "image/png")
        report.examined += 1
    if views:
        faults = [fault for fault in _faults(visit) if fault["kind"] != "excused"]
        size = "{} x {} px".format(*views[0]["size"])
        kinds = ", ".join(sorted({fault["kind"] for fault in faults})) or "none"
        hint = "" if views[0]["fits_phones"] else "; no viewport tag, so phones will shrink it"
        report.measurements[name] = f"{size}; faults: {kinds}{hint}"
        rules = {f"{v['rule']} ({v['impact']})" for view in views for v in view["violations"]}
        report.measurements[f"{name} accessibility"] = ", ".join(sorted(rules)) or "no violations"
    if visit["outside"]:
        hosts = ", ".join(visit["outside"][:5])
        report.measurements[f"{visit['page']} not loaded, from outside hosts"] = hosts
        report.note(report.say("builtin.outside_so_not") + hosts)


def _faults(visit: Seen) -> list[Seen]:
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
        for fault in _faults(visit):
            identity = " ".join(fault.get(key, "") for key in ("kind", "rule", "what", "text"))
            faults.setdefault(identity, (fault, []))[1].append(visit["screen"])
    for identity, (fault, screens) in faults.items():
        if fault["kind"] == "excused":
            why = report.say("builtin.put_down_outside")
            report.note(why + fault["what"])
            continue
        what = report.say(f"builtin.page_{fault['kind']}", **fault)
        file, line = _place(page, fault, files)
        source = (files.text(file) or "").split("\n") if file and line else []
        report.fault(
            f"{page} ({', '.join(dict.fromkeys(screens))}): {what}",
            f"{page} {identity}",
            file=file,
            line=line,
            quote="".join(source[(line or 1) - 1 : line]),
            expected=fault.get("remedy"),
        )


def _place(page: str, fault: Seen, files: TreeFiles) -> tuple[str | None, int | None]:
    script, _, line = fault.get("place", "").rpartition(":")
    if script in files.listing and not script.lower().endswith(MARKDOWN):
        return script, int(line)
    if page not in files.listing:
        return None, None
    tag = fault.get("html", "").partition(">")[0]
    names = re.findall(r'\b(?:id|src|href|class)="([^"]+)"', tag)
    needles = [tag if " " in tag else "", fault.get("text", ""), *names, tag]
    if fault["kind"] == "request":
        needles = [posixpath.basename(fault["what"])]
    return page, line_of(files.text(page) or "", *needles)
