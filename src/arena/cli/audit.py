"""`arena audit`."""

import click

from arena.cli.output import json_option, say, say_json
from arena.engine.storage.run_store import RunStore


@click.command("audit")
@click.argument("run", required=False)
@json_option
def audit_command(run: str | None, as_json: bool) -> int:
    """Check the chain of RUN, or of every run. Exits 1 if one was altered."""
    with RunStore.open() as run_store:
        journal = run_store.journal
        chains = [journal.find(run)] if run else journal.chains()
        flaws = {chain: flaw for chain in chains if (flaw := journal.audit(chain))}
    if as_json:
        problems = [{"run": chain, "problem": flaw} for chain, flaw in flaws.items()]
        say_json({"ok": not flaws, "audited": len(chains), "problems": problems})
    else:
        for flaw in flaws.values():
            say(flaw)
        say(f"{len(chains) - len(flaws)} of {len(chains)} chain(s) intact.")
    return int(bool(flaws))
