"""`arena trace`: a fixed fault's lines, origin and class."""

from collections.abc import Sequence
from pathlib import Path

import click

from arena.cli.output import json_option, say, say_json
from arena.core.text import one_line
from arena.history.records import Location, Origin, Spot, Trace, Weakness
from arena.history.repository import Repository
from arena.history.trace import trace as trace_fix


@click.command("trace")
@click.argument("fix")
@click.option("--repo", "folder", default=".", metavar="DIR", help="The repository, bare or not.")
@click.option("--baseline", metavar="REV", help="Give the faulty lines as they stand here.")
@click.option("--blind", is_flag=True, help="Ignore origins that FIX names, and later history.")
@json_option
def trace(fix: str, folder: str, baseline: str | None, blind: bool, as_json: bool) -> None:
    """Trace the fault that commit FIX mends to its lines, its origin and its CWE class.

    This only reads the repository, and runs none of its code.
    """
    found = trace_fix(Repository(Path(folder)), fix, baseline=baseline, blind=blind)
    if as_json:
        say_json(found.as_json())
    else:
        _show(found)


def _show(found: Trace) -> None:
    say(f"Fix {found.fix[:12]}  {found.subject}")
    for note in found.notes:
        say(f"Note: {note}")
    if found.locations:
        at = found.baseline if found.in_baseline else None
        where = f"the baseline, {at[:12]}" if at else f"the fix's parent, {found.parent[:12]}"
        say(f"\nFaulty lines, at {where}")
        _show_locations(found.locations[:5])
    if found.introduced:
        say("\nIntroduced by")
        _show_origins(found.introduced[:3])
    if found.cwe:
        say("\nClass")
        _show_classes(found.cwe[:3])
    if len(found.faults) > 1:
        say("\nParts of the fix that may be separate faults")
        for fault in found.faults:
            first = fault.locations[0]
            origin = "".join(f"  from {one.commit[:12]}" for one in fault.introduced[:1])
            say(f"  {one_line(first.file)}:{first.line}  {first.function}{origin}")


def _show_locations(locations: Sequence[Location]) -> None:
    for location in locations:
        remarks = [
            *(["the fix guards this"] if location.kind == "guarded" else []),
            *(["not in the baseline"] if location.in_baseline is False else []),
        ]
        remark = f"  ({'; '.join(remarks)})" if remarks else ""
        say(f"  {_spot(location.at_baseline or location.before_fix)}{remark}")
        if location.at_baseline and location.at_baseline != location.before_fix:
            say(f"    before the fix: {_spot(location.before_fix)}")


def _spot(spot: Spot) -> str:
    return f"{one_line(spot.file)}:{spot.line}  {one_line(spot.text, 110)}"


def _show_origins(origins: Sequence[Origin]) -> None:
    for origin in origins:
        say(f"  {origin.confidence:4.0%}  {origin.commit[:12]}  {origin.date}  {origin.subject}")
        say(f"        {one_line(origin.why, 400)}")
        facts = [_risk(origin)]
        if origin.first_tag:
            facts.append(f"affects {origin.first_tag} to {origin.last_tag}")
        if origin.in_baseline is False:
            facts.append("not an ancestor of the baseline")
        if origin.patch_id:
            facts.append(f"patch id {origin.patch_id[:12]}")
        say(f"        {'; '.join(facts)}")


def _risk(origin: Origin) -> str:
    if origin.verified:
        return "the risk is in it and not in its parent"
    return (
        "the risk is not shown to start here"
        if origin.risk_present
        else "the risk is not shown in it"
    )


def _show_classes(classes: Sequence[Weakness]) -> None:
    for weakness in classes:
        say(f"  {weakness.confidence:4.0%}  {weakness.id}  {weakness.name}")
        say(f"        {one_line(weakness.why, 400)}")
