"""`arena trace`: a fixed fault's lines, origin and class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import click

from arena import settings
from arena.cli.output import json_option, say, say_json, tell
from arena.core.budget import Usage
from arena.core.codec import dump
from arena.core.errors import ProviderError, UsageError
from arena.core.text import one_line
from arena.trace.records import Location, Origin, Spot, Trace, Weakness
from arena.trace.repository import Repository
from arena.trace.trace import trace as trace_fix
from arena.trace.trace import with_origins
from arena.trace.versions.osv import record
from arena.trace.versions.states import Affects, affects, revisions


@click.command("trace")
@click.argument("fix")
@click.option("--repo", "folder", default=".", metavar="DIR", help="The repository, bare or not.")
@click.option("--baseline", metavar="REV", help="Give the faulty lines as they stand here.")
@click.option("--blind", is_flag=True, help="Ignore origins that FIX names, and later history.")
@click.option(
    "--affects",
    "names",
    multiple=True,
    metavar="REV",
    help="Say whether this branch or release has the fault. Repeat it, or give a pattern: 'v1.*'.",
)
@click.option("--origin", "known", multiple=True, metavar="REV", help="The origin, if you know it.")
@click.option("--osv", is_flag=True, help="Print an OSV record instead.")
@click.option("--model", metavar="SPEC", help="Let this model search and judge; git checks it.")
@click.option("--agent", metavar="NAME", help="Let this agent do so instead, confined.")
@click.option("--base-url", metavar="URL", help="The model's endpoint.")
@json_option
def trace(
    fix: str,
    folder: str,
    baseline: str | None,
    blind: bool,
    names: tuple[str, ...],
    known: tuple[str, ...],
    osv: bool,
    model: str | None,
    agent: str | None,
    base_url: str | None,
    as_json: bool,
) -> None:
    """Trace the fault that commit FIX mends to its lines, its origin and its CWE class.

    This only reads the repository, and runs none of its code. It needs no model.
    """
    if base_url and model is None:
        raise UsageError("--base-url has no use without a model", "Give --model too")
    investigates = model is not None or agent is not None
    if known and investigates:
        raise UsageError("--origin leaves no origin to search for", "Drop --model or --agent")
    repo = Repository(Path(folder))
    report = partial(_report, repo, revisions(repo, names), osv, as_json)
    refine = _tracer(repo, model, agent, base_url) if investigates else None
    found, usage = trace_fix(repo, fix, baseline=baseline, blind=blind), Usage()
    if known:
        found = with_origins(repo, found, known)
    try:
        if refine:
            found, usage = refine(found)
    except ProviderError:
        # What git found is still worth having.
        note = f"The {'agent' if agent else 'model'} failed, so this is what git alone shows."
        report(replace(found, notes=(*found.notes, note)), None)
        raise
    report(found, usage)


def _tracer(
    repo: Repository, model: str | None, agent: str | None, base_url: str | None
) -> Callable[[Trace], tuple[Trace, Usage]]:
    from arena.trace.model.tracer import open_investigator, refine

    home = settings.Home.find()
    # The repository studied is not asked for settings: it may be anyone's.
    chosen = settings.load({"model": model, "base_url": base_url}, home=home, root=repo.path)
    investigator = open_investigator(chosen, home, tell, model=model, agent=agent)
    return lambda found: refine(repo, found, investigator, budget=chosen.budget, notify=tell)


def _report(
    repo: Repository,
    named: Mapping[str, str],
    osv: bool,
    as_json: bool,
    found: Trace,
    usage: Usage | None,
) -> None:
    states = affects(repo, found, named) if named else []
    extra = {"affects": list(map(dump, states))} if named else {}
    if osv:
        written = record(repo, found)
        say_json({**written, "database_specific": written["database_specific"] | extra})
        return
    if as_json:
        say_json({**found.as_json(), **extra, "usage": dump(usage)})
        return
    _show(found)
    if states:
        say("\nBranches and releases")
        _show_states(states)
    if usage and usage.calls:
        say(f"\nModel calls: {usage.calls}, with {usage.tokens:,} tokens")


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


def _show_states(states: Sequence[Affects]) -> None:
    width = max(len(one_line(one.rev)) for one in states)
    for one in states:
        say(f"  {one_line(one.rev):<{width}}  {one.state:<10}  {one.why}")


def _show_locations(locations: Sequence[Location]) -> None:
    for location in locations:
        remarks = [
            *(["the fix guards this"] if location.kind == "guarded" else []),
            *(["named by the investigator"] if location.kind == "named" else []),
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
