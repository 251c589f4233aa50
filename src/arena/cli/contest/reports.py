"""`arena contest`: the commands that only read the journal."""

import time
from pathlib import Path
from typing import get_args

import click

from arena.cli.contest.text import say_candidates, say_ledger, say_levels, say_status
from arena.cli.output import json_option, say, say_json
from arena.contest import export as exporting
from arena.contest import review
from arena.contest.candidate import Stage
from arena.contest.planning import plan
from arena.contest.session import Session
from arena.contest.strategy import Strategy
from arena.contest.submission.refusals import refusals
from arena.contest.view import Overview, overview
from arena.core.codec import dump
from arena.core.text import one_line


def _view() -> Overview:
    return overview(Session.open().contest.read())


@click.command("status")
@json_option
def status(as_json: bool) -> None:
    """Show where the contest stands and what to do next."""
    say_json(dump(_view())) if as_json else say_status(_view())


@click.command("candidates")
@click.option("--state", type=click.Choice(get_args(Stage)), help="Those with such a level.")
@json_option
def candidates(state: str | None, as_json: bool) -> None:
    """List the candidates, best first."""
    ranked = [
        one
        for one in _view().candidates
        if state is None or any(level.state == state for level in one.candidate.levels)
    ]
    if as_json:
        say_json(dump(ranked))
    else:
        say_candidates(ranked) if ranked else say("There is no such candidate.")


@click.command("show")
@click.argument("candidate")
@json_option
def show(candidate: str, as_json: bool) -> None:
    """Show a candidate's answers, their evidence, and what the gate would say."""
    state = Session.open().contest.read()
    strategy, found = Strategy(state), review.find(state, candidate)
    move = plan(state, strategy, found)
    against = refusals(state, move, time.time())
    if as_json:
        say_json(dump({"candidate": found, "move": move, "refusals": against}))
        return
    say_levels(found)
    say(f"Score {strategy.score(found):.2f}: {'; '.join(found.signs) or 'proposed'}")
    for proposal in state.proposals.get(found.fix, ()):
        say(f"Proposed by {proposal.by}. {proposal.why}")
    say(one_line(f"Challenge: {move.challenge or 'unclear'} ({move.why})", 400))
    say(f"The gate would {'refuse' if against else 'send'} L{move.level}, by its last snapshot.")
    for refusal in against:
        say(f"  - {one_line(refusal.text, 500)}")


@click.command("ledger")
@json_option
def ledger(as_json: bool) -> None:
    """List every answer that was sent."""
    attempts = _view().ledger
    if as_json:
        say_json(dump(attempts))
    else:
        say_ledger(attempts) if attempts else say("Nothing has been sent.")


@click.command("strategy")
@json_option
def strategy(as_json: bool) -> None:
    """Show each weight that feedback has set, and its causes."""
    weights = _view().strategy
    if as_json:
        say_json(dump(weights))
        return
    for weight in weights:
        say(f"×{weight.factor:.2f}  {one_line(weight.on)}")
        for cause in weight.causes:
            say(f"       {one_line(cause)}")
    if not weights:
        say("No answer has been judged, so every weight is 1.")


@click.command("export")
@click.argument("folder", type=Path, default="contest-export")
@json_option
def export(folder: Path, as_json: bool) -> None:
    """Write logs, candidates, ledger, rejected, snapshots and strategy as Markdown."""
    files = [str(path) for path in exporting.export(Session.open().contest, folder)]
    say_json(files) if as_json else say("\n".join(files))


COMMANDS = (status, candidates, show, ledger, strategy, export)
