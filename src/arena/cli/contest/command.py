"""`arena contest`: starting a contest, scanning it, and sending answers through the gate."""

import time
from pathlib import Path
from typing import Any

import click

from arena.cli import flags
from arena.cli.contest import reports, review, team
from arena.cli.contest.text import LEVEL, say_attempt, say_coverage, say_decision, say_status
from arena.cli.output import json_option, say, say_json, tell
from arena.contest import play as playing
from arena.contest.platforms.practice import Penalties
from arena.contest.review import find
from arena.contest.scanning.worker_pool import WorkerPool
from arena.contest.session import Changes, Session, begin
from arena.contest.submission.gate import Decision
from arena.contest.view import overview
from arena.core.codec import dump
from arena.core.errors import UsageError
from arena.core.text import one_line
from arena.fleet import fleet_pool

_COUNT, _SECONDS = click.IntRange(1, 10**6), click.FloatRange(0, 10**8)
_RULES = (
    click.option("--repo", metavar="DIR", help="The repository to study, bare or not."),
    click.option("--until", metavar="REV", help="Scan up to here. [default: HEAD]"),
    click.option("--ctfd", metavar="URL", help="Play on CTFd, with ARENA_CTFD_TOKEN."),
    click.option("--command", metavar="CMD", help="Play through this script, which speaks JSON."),
    click.option("--map", "mapping", multiple=True, metavar="NAME=ID,ID,ID", help="CTFd's levels."),
    click.option("--format", "formats", multiple=True, metavar="LEVEL=TEXT", help="Answer form."),
    click.option("--team", metavar="URL", help="The team server, with ARENA_TEAM_TOKEN; or none."),
    click.option("--reserve", type=click.IntRange(0), help="Attempts left unspent. [default: 1]"),
    click.option("--threshold", type=click.FloatRange(0, 1), help="Trace above. [default: 0.1]"),
    click.option("--timeout", type=_SECONDS, metavar="S", help="Per platform call. [default: 30]"),
)
_WITHOUT_TEAM = click.option("--without-team", is_flag=True, help="Do not wait for its server.")
_WORKERS = (
    click.option("--workers", type=click.IntRange(1, 256), default=4, help="[default: 4]"),
    click.option("--limit", type=click.IntRange(0), default=500, help="Trace at most this many."),
    click.option("--batch", type=_COUNT, default=100, help="Commits to a sifting lease."),
    click.option("--model", metavar="SPEC", help="Let this model investigate; git checks it."),
    click.option("--agent", metavar="NAME", help="Or an agent: claude, codex, gemini, acp:CMD."),
    click.option("--base-url", metavar="URL", help="The model's endpoint."),
    click.option("--max-tokens", type=int, metavar="N", help="For the whole contest."),
    click.option("--max-cost", type=float, metavar="USD", help="For the whole contest."),
    _WITHOUT_TEAM,
)


@click.group(
    "contest",
    commands=[*reports.COMMANDS, *review.COMMANDS, *team.COMMANDS],
)
def contest() -> None:
    """Work on a code-audit contest that counts attempts.

    Workers find candidates in git. Only the gate submits, and it sends nothing twice.
    Start with `init`, then `play`; or `scan`, `status` and `submit` step by step.
    """


@contest.command("init")
@click.option("--baseline", required=True, metavar="REV", help="The version that is audited.")
@click.option("--practice", "key", type=Path, metavar="KEY", help="Play against an answer key.")
@flags.group(*_RULES)
@click.option("--cap", type=_COUNT, help="Practice: wrong answers a challenge takes. [default: 10]")
@click.option("--cooldown", type=_SECONDS, metavar="S", help="Practice: after a wrong answer.")
@click.option("--lock-after", type=_COUNT, help="Practice: wrong answers in a row that lock.")
@click.option("--lock-seconds", type=_SECONDS, metavar="S", help="Practice: [default: 300]")
@click.option("--one-track", is_flag=True, default=None, help="Practice: one track at a time.")
@json_option
def init(baseline: str, key: Path | None, as_json: bool, **given: Any) -> None:
    """Start a contest in this folder."""
    own = {name: given.pop(name) for name in Penalties.__dataclass_fields__}
    own = {name: value for name, value in own.items() if value is not None}
    session = begin(baseline, Changes(**given), key, Penalties(**own) if own else None)
    _sync(session, as_json)


@contest.command("set")
@flags.group(*_RULES)
@json_option
def set_rules(as_json: bool, **given: Any) -> None:
    """Change how the contest is played."""
    rules = Session.open().change(Changes(**given))
    if as_json:
        say_json(dump(rules))
        return
    for name, value in dump(rules).items():
        if value not in (None, "", {}):
            say(f"{name}: {value}")


@contest.command("sync")
@_WITHOUT_TEAM
@json_option
def sync(without_team: bool, as_json: bool) -> None:
    """Read the platform and the team, and settle attempts whose outcome is unknown."""
    _sync(Session.open(), as_json, without_team)


def _sync(session: Session, as_json: bool, without_team: bool = False) -> None:
    gate = session.gate(without_team=without_team)
    for attempt in gate.sync():
        say_attempt(attempt, tell)
    if gate.team_problem:
        tell(f"Note: {gate.team_problem}.")
    view = overview(session.contest.read())
    say_json(dump(view)) if as_json else say_status(view)


@contest.command("scan")
@flags.group(*_WORKERS)
@click.option("--fleet", is_flag=True, help="Scan on the fleet, on --workers of its places.")
@json_option
def scan(limit: int, as_json: bool, **given: Any) -> None:
    """Sift the commits after the baseline, and trace the likeliest. This sends nothing."""
    session, pool = _worker_pool(**given)
    pool.scan(limit)
    view = overview(session.contest.read())
    if view.team and view.coverage.unsifted:
        tell("Note: teammates hold the commits that are left. --without-team scans them too.")
    if as_json:
        say_json(dump(view))
        return
    say_coverage(view)
    for step in view.next_steps:
        say(f"Next: {step}")


@contest.command("submit")
@click.argument("candidate")
@click.option("--level", type=LEVEL, help="[default: the next one]")
@click.option("--dry-run", is_flag=True, help="Say what the gate would do, and send nothing.")
@_WITHOUT_TEAM
@json_option
def submit(
    candidate: str, level: int | None, dry_run: bool, without_team: bool, as_json: bool
) -> int:
    """Send CANDIDATE's next answer, unless the gate refuses.

    Exit status: 0 accepted, 1 refused or not accepted, 3 outcome unknown.
    """
    session = Session.open()
    gate = session.gate(without_team=without_team)
    name = find(session.contest.read(), candidate).id
    decision = gate.submit(name, level, send=not dry_run)
    say_json(dump(decision)) if as_json else say_decision(decision, say)
    if decision.attempt is None:
        return int(bool(decision.refusals))
    return {"accepted": 0, "unknown": 3}.get(decision.attempt.outcome, 1)


@contest.command("play")
@flags.group(*_WORKERS)
@click.option(
    "--least",
    type=click.FloatRange(0, 1),
    default=playing.PlayLimits.least,
    help=f"The least chance to send. [default: {playing.PlayLimits.least}]",
)
@click.option("--max-time", type=_SECONDS, default=3600, metavar="S", help="[default: 3600]")
@json_option
def play(limit: int, least: float, max_time: float, as_json: bool, **given: Any) -> int:
    """Scan and submit unattended, best answer first, until nothing more passes the gate.

    Attempts above the reserve go to the likeliest answers, proven or not.
    """

    def report(decision: Decision) -> None:
        if decision.attempt:
            say_decision(decision, tell)

    session, pool = _worker_pool(**given)
    limits = playing.PlayLimits(least=least, traces=limit, seconds=max_time)
    ending = playing.play(pool, session.gate(without_team=pool.without_team), limits, report, tell)
    view = overview(session.contest.read())
    say_json({**dump(view), "ending": dump(ending)}) if as_json else say_status(view)
    for stall in ending.stalled:
        tell(one_line(f"Not closed: {stall.challenge}: {stall.why}", 500))
    if ending.why == "time":
        tell(f"The time ran out{': ' * bool(ending.waiting)}{ending.waiting}. Run it again.")
    return 3 if ending.why == "time" else 0


def _worker_pool(
    workers: int, batch: int, without_team: bool, fleet: bool = False, **given: Any
) -> tuple[Session, WorkerPool]:
    if given["base_url"] and given["model"] is None:
        raise UsageError("--base-url has no use without a model", "Give --model too")
    if given["agent"] is not None and given["model"] is not None:
        raise UsageError("An investigator is either a model or an agent", "Give --model or --agent")
    if given["agent"] is not None and fleet:
        raise UsageError("--agent runs on this machine only", "Leave out --fleet, or give --model")
    session = Session.open(given)
    due = time.monotonic() + 3

    def watch() -> None:
        nonlocal due
        if time.monotonic() > due:
            due, state = time.monotonic() + 10, session.contest.read()
            tell(f"Sifted {len(state.sifted)} of {len(state.commits)}, traced {len(state.traced)}")

    pool = WorkerPool(
        contest=session.contest,
        project=session.project.root,
        settings=session.settings,
        workers=workers,
        model=given["model"],
        agent=given["agent"],
        without_team=without_team,
        size=batch,
        watch=watch,
    )
    if fleet:
        pool = fleet_pool(pool, session.journal, given, tell)
    pool.prepare(tell)
    return session, pool
