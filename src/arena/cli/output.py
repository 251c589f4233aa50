"""Prints results to stdout and all else to stderr, so that no text can drive the terminal."""

import json
import sys
from collections.abc import Iterable, Sequence

import click

from arena.core.text import one_line, printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")


def say(text: str = "") -> None:
    click.echo(printable(text))


def tell(text: str) -> None:
    click.echo(printable(text), err=True)


def say_json(value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    plain = text == printable(text) and (sys.stdout.encoding or "").lower() == "utf-8"
    click.echo(text if plain else json.dumps(value, indent=2))


def say_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns of plain text, counting wide characters as two."""
    from rich.cells import cell_len

    lines = [list(header), *([one_line(str(cell)) for cell in row] for row in rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (c + " " * (width - cell_len(c)) for c, width in zip(line, widths, strict=True))
        say("  ".join(cells).rstrip())


def read_task(argument: str) -> str:
    """Return the task's text. `-` stands for stdin, which is otherwise never read."""
    if argument != "-":
        return argument.encode(errors="replace").decode()
    from arena.core.task import MAX_TASK_CHARACTERS
    from arena.formats.encoding import decode

    # Four bytes to a character at most; one more lets the task's own limit speak.
    return decode(sys.stdin.buffer.read(4 * MAX_TASK_CHARACTERS + 8))
