"""`arena hook`, and its `install` and `uninstall`."""

import json
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from arena.cli import flags
from arena.cli.output import json_option, say, say_json, tell
from arena.core.errors import UsageError

_local = click.option(
    "--local", is_flag=True, help="Use settings.local.json, which is yours alone."
)


class _Hook(click.Group):
    """Answers an unknown flag with a note, where Click would exit with status 2.

    That status makes Claude Code block the prompt, and a colleague's version may lack a flag.
    """

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_by_hand = sys.stdin.isatty() or bool(set(args) & set(self.commands))
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if is_by_hand:
                raise
            remedy = "Upgrade Arena, or run `arena hook install` again"
            _reply({}, UsageError(error.format_message(), remedy))
            ctx.exit(0)


@click.group(
    "hook", cls=_Hook, invoke_without_command=True, subcommand_metavar="[install | uninstall]"
)
@flags.for_verify
@click.pass_context
def hook(context: click.Context, /, **given: Any) -> None:
    """Verify an agent's work when it stops. Claude Code calls this, with JSON on stdin.

    The hook is feedback: an agent can outlast it. `arena verify` is the gate.
    """
    if name := context.invoked_subcommand:
        if any(_words(context.command, given)):
            raise UsageError(f"Flags stand before `{name}`", "Put them after it")
        return
    if sys.stdin.isatty():
        raise UsageError("This is for Claude Code to call", "Set it up with `arena hook install`")
    _reply(given)


def _reply(given: Mapping[str, Any], mistake: UsageError | None = None) -> None:
    from arena.integrations.hook import answer, unjudged
    from arena.integrations.hook_call import read_call

    try:
        call = read_call(sys.stdin.buffer.read())
    except UsageError as error:
        reply = unjudged(str(mistake or error))
    else:
        said = unjudged(str(mistake)) if mistake and not call.tool_name else {}
        reply = said if mistake else answer(call, given)
    if reply:
        click.echo(json.dumps(reply))


@hook.command("install")
@_local
@flags.for_verify
@json_option
def install(local: bool, as_json: bool, **given: Any) -> None:
    """Merge the hook into .claude/settings.json. It will verify with the flags given here."""
    from arena.agents.external import outside
    from arena.engine import project_settings
    from arena.engine.reviewer_evidence import evidence_from
    from arena.integrations import hook_install
    from arena.settings import Home
    from arena.system.secrets import without_secrets
    from arena.workspace.project import Project

    if given["holdouts"]:
        raise UsageError(
            "The agent reads its own settings, so a holdout there would be no secret",
            f"Put `holdouts` in {Home.find().settings}",
        )
    project = Project.find(Path.cwd())
    settings = project_settings.for_run(project, Home.find(), given, tell, verifying=True)
    evidence_from(settings.checks)
    outside.check_names(settings)
    # A shared file cannot name a path of this machine.
    program = [sys.executable, "-P", "-m", "arena"] if local else ["arena"]
    words = list(_words(hook, given))
    if any(without_secrets(word) != word for word in words):
        raise UsageError(
            "A flag holds the value of a secret, which would be written to Claude Code's settings",
            "Put the command in single quotes, so that the variable is read each time it runs",
        )
    command = shlex.join([*program, "hook", *words])
    file = _file(local)
    changed = hook_install.install(file, command, settings.max_time)
    if not (local or shutil.which("arena")):
        tell("`arena` is not on PATH, where Claude Code will look. Add it, or use --local.")
    if as_json:
        say_json({"file": str(file), "command": command, "changed": changed})
    else:
        say(f"{'Installed' if changed else 'Already'} in {file}: {command}")


@hook.command("uninstall")
@_local
@json_option
def uninstall(local: bool, as_json: bool) -> None:
    """Take the hook out of .claude/settings.json."""
    from arena.integrations import hook_install

    changed = hook_install.uninstall(file := _file(local))
    if as_json:
        say_json({"file": str(file), "changed": changed})
    else:
        say(f"Removed from {file}" if changed else f"{file} holds no hook of Arena's")


def _file(local: bool) -> Path:
    return Path.cwd() / ".claude" / ("settings.local.json" if local else "settings.json")


def _words(command: click.Command, given: Mapping[str, Any]) -> Iterator[str]:
    """Turn parsed flags back into command-line words."""
    for option in command.params:
        value = given.get(option.name or "")
        if isinstance(value, bool):
            yield option.opts[0]
        elif value is not None:
            for one in value if isinstance(value, tuple) else (value,):
                yield from (option.opts[0], str(one))
