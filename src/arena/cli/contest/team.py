"""`arena contest`: a team's members, claims and progress."""

import click

from arena.cli.contest.text import say_team
from arena.cli.output import json_option, say, say_json, tell
from arena.contest.session import Session
from arena.contest.team import client
from arena.contest.team.board import Board
from arena.core.codec import dump


@click.command("team")
@click.option("--claim", multiple=True, metavar="CHALLENGE", help="Keep teammates off it a while.")
@click.option("--release", multiple=True, metavar="CHALLENGE", help="Give up your claim.")
@json_option
def team(claim: tuple[str, ...], release: tuple[str, ...], as_json: bool) -> int:
    """Show the team's progress. Exits with 1 if a teammate holds what you claim."""
    view, denied = client.consult(Session.open().contest, claim, release)
    say_json(dump(view)) if as_json else say_team(view)
    return int(bool(denied))


@click.group("member")
def member() -> None:
    """Manage tokens, in the folder where the team's `arena serve` runs."""


@member.command("add")
@click.argument("name")
@json_option
def add(name: str, as_json: bool) -> None:
    """Print a new token for NAME. It replaces an earlier one, and is shown only now."""
    token = Board(Session.open(create=True).journal).admit(name)
    say_json({"name": name, "token": token}) if as_json else say(token)
    tell(f"{name} puts this in {client.TOKEN}.")


@member.command("remove")
@click.argument("name")
@json_option
def remove(name: str, as_json: bool) -> None:
    """End NAME's token. The answers that they tried stay on record."""
    Board(Session.open().journal).dismiss(name)
    say_json({"removed": name}) if as_json else say(f"Removed {name}.")


@member.command("list")
@json_option
def names(as_json: bool) -> None:
    """List the members."""
    members = Board(Session.open().journal).members()
    say_json(members) if as_json else say("\n".join(members) or "There is no member.")


COMMANDS = (team, member)
