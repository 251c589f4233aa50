"""`arena receipt`."""

from pathlib import Path

import click

from arena.cli.output import json_option, say, say_json
from arena.core.codec import dump
from arena.engine.storage.receipts import examine
from arena.journal.keys import Keys
from arena.settings import Home


@click.group("receipt")
def receipt_command() -> None:
    """Check a signed verdict against a tree, offline."""


@receipt_command.command("key")
@json_option
def key_command(as_json: bool) -> None:
    """Print your public key, for those who check your receipts."""
    key = Keys(Home.find().keys).public
    say_json({"key": key}) if as_json else say(key)


@receipt_command.command("check")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--key", metavar="HEX", help="The signer's public key. Default: those you trust.")
@click.option("--tree", "revision", metavar="REV", help="A commit. Default: the working tree.")
@json_option
def check_command(file: Path, key: str | None, revision: str | None, as_json: bool) -> int:
    """Exit 0 only if FILE is intact, trusted, an approval, and for exactly this tree."""
    found = examine(file, Path.cwd(), key, revision)
    if as_json:
        say_json(dump(found))
    else:
        say(found.message)
    return 0 if found.valid else 1
