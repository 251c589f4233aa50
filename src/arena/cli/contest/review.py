"""`arena contest`: a person's suggestions and decisions. None of them sends anything."""

from typing import get_args

import click

from arena.cli.contest.text import LEVEL, say_attempt, say_levels
from arena.cli.output import json_option, say, say_json
from arena.contest import review
from arena.contest.candidate import Candidate, Grounds
from arena.contest.session import Session
from arena.contest.team.client import open_team
from arena.contest.team_state import Outcome
from arena.core.codec import dump

_OUTCOMES: dict[str, Outcome] = {
    "accepted": "accepted",
    "wrong": "wrong",
    "duplicate": "duplicate",
    "not-sent": "refused",
}


def _report(candidate: Candidate, as_json: bool) -> None:
    say_json(dump(candidate)) if as_json else say_levels(candidate)


@click.command("propose")
@click.argument("fix")
@click.option(
    "--location", default="", metavar="FILE:LINE", help="The faulty line, at the baseline."
)
@click.option("--quote", default="", metavar="CODE", help="Code on it, if the fix leaves it alone.")
@click.option("--origin", default="", metavar="REV", help="The commit that introduced it.")
@click.option("--cwe", default="", metavar="CWE-N", help="Its class.")
@click.option("--why", default="", metavar="TEXT", help="A note for the record.")
@json_option
def propose(
    fix: str, location: str, quote: str, origin: str, cwe: str, why: str, as_json: bool
) -> None:
    """Have the next scan trace commit FIX, and check any suggested answer against git."""
    hints = (location, origin, cwe)
    _report(review.propose(Session.open().contest, fix, "the user", why, hints, quote), as_json)


@click.command("approve")
@click.argument("candidate")
@click.argument("level", type=LEVEL)
@click.argument("answer", required=False)
@click.option("--why", required=True, metavar="TEXT", help="The evidence that you checked.")
@json_option
def approve(candidate: str, level: int, answer: str | None, why: str, as_json: bool) -> None:
    """Make a level ready on your own evidence, with its best answer or with ANSWER."""
    _report(review.approve(Session.open().contest, candidate, level, answer, why), as_json)


@click.command("reject")
@click.argument("candidate")
@click.argument("level", type=LEVEL)
@click.argument("reason", type=click.Choice(get_args(Grounds)))
@click.option("--why", default="", metavar="TEXT", help="A note for the record.")
@json_option
def reject(candidate: str, level: int, reason: Grounds, why: str, as_json: bool) -> None:
    """Reject a level for good."""
    _report(review.reject(Session.open().contest, candidate, level, reason, why), as_json)


@click.command("reopen")
@click.argument("candidate")
@click.argument("level", type=LEVEL)
@json_option
def reopen(candidate: str, level: int, as_json: bool) -> None:
    """Give a level that needs review, or has had a wrong answer, back to the workers."""
    _report(review.reopen(Session.open().contest, candidate, level), as_json)


@click.command("assign")
@click.argument("candidate")
@click.argument("challenge")
@click.option("--track", metavar="ID", help="Carry on with this track.")
@json_option
def assign(candidate: str, challenge: str, track: str | None, as_json: bool) -> None:
    """Say which challenge a candidate belongs to."""
    found = review.assign(Session.open().contest, candidate, challenge, track)
    say_json(dump(found)) if as_json else say(f"{found.id} belongs to {found.challenge}")


@click.command("resolve")
@click.argument("attempt")
@click.argument("outcome", type=click.Choice(list(_OUTCOMES)))
@click.option("--track", metavar="ID", help="The track that it opened.")
@json_option
def resolve(attempt: str, outcome: str, track: str | None, as_json: bool) -> None:
    """State the outcome of an attempt that `sync` cannot settle. Only not-sent frees its answer."""
    contest = Session.open().contest
    settled = review.resolve(contest, attempt, _OUTCOMES[outcome], track)
    if team := open_team(contest):
        team.sync()
    say_json(dump(settled)) if as_json else say_attempt(settled, say)


COMMANDS = (propose, approve, reject, reopen, assign, resolve)
