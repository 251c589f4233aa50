"""`arena mcp`."""

from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

from arena.cli import flags
from arena.cli.output import tell
from arena.core.errors import missing_extra


@click.command("mcp")
@click.option("--base", metavar="REV", help="What to judge against. Default HEAD, as it is now.")
@click.option("--project", default=".", metavar="DIR", help="The project. Default: this folder.")
@flags.for_run
def mcp_command(base: str | None, project: str, **given: Any) -> None:
    """Serve Arena's tools to an agent, over stdin and stdout.

    The base, the checks and every other setting are fixed now. The agent cannot change them.
    """
    if find_spec("mcp") is None:
        raise missing_extra("The MCP server", "mcp")
    from arena.mcp.server import Server
    from arena.mcp.terms import Terms

    server = Server(Terms.settle(Path(project), base, given, tell))
    with closing(server.jobs):
        server.run()
