"""`arena doctor`."""

from pathlib import Path
from typing import Any

import click

from arena.cli import flags
from arena.cli.output import json_option, say, say_json
from arena.core.codec import dump
from arena.doctor import DoctorContext, examine
from arena.fleet import health as fleet_health


@click.command("doctor")
@flags.solvers
@flags.models
@json_option
def doctor_command(as_json: bool, **given: Any) -> int:
    """Check this machine, the settings and the connections. It calls no model."""
    items = examine(DoctorContext(Path.cwd(), given), fleet_health.tests())
    is_well = all(item.state != "failed" for item in items)
    if as_json:
        say_json({"ok": is_well, "checks": dump(items)})
    else:
        for item in items:
            say(f"{item.state:<7}{item.name:<10}{item.detail}")
    return 0 if is_well else 3
