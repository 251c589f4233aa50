"""The `arena` command. A subcommand's module is imported only when it is called."""

import gc
import importlib
import io
import os
import signal
import sys
from typing import TYPE_CHECKING, NoReturn

import click

from arena.cli.output import tell
from arena.core.errors import ArenaError, Cancelled, DiskFull, SetupError, is_disk_full

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# More than a short run makes, imports included.
_YOUNG_OBJECTS = 200_000
# name: (module in arena.cli, summary). The module holds a click command of the same name.
_COMMANDS = {
    "init": ("init", "Find the project's checks and what they need, and write arena.toml."),
    "run": ("run", "Turn a task into a patch that evidence has approved."),
    "verify": ("run", "Judge the working tree against a base. Needs no model."),
    "demo": ("demo", "Watch a real model mend a small failing project."),
    "list": ("tasks.runs", "List this project's runs."),
    "show": ("tasks.runs", "Show a run's verdict."),
    "apply": ("tasks.landing", "Put an approved patch into the working tree, or on a branch."),
    "land": ("tasks.landing", "Merge many approved runs into one checked result."),
    "clean": ("tasks.runs", "Free disk space, and keep the record."),
    "resume": ("run", "Go on with a run that was stopped."),
    "answer": ("run", "Answer a run's question, and go on with it."),
    "audit": ("audit", "Check that the journal has not been altered."),
    "receipt": ("receipt", "Check a signed verdict against a tree."),
    "accept": ("feedback", "Record that a run's work was good."),
    "reject": ("feedback", "Reject a run's work, and teach its reviewer."),
    "lessons": ("lessons", "List and retire what rejections have taught."),
    "stats": ("stats", "Summarise the journal and say what to change."),
    "classify": ("classify", "Say how much process a task needs."),
    "roles": ("roles", "List, show, add and hire roles."),
    "trace": ("trace", "Trace a fixed fault to its lines, origin and class."),
    "contest": ("contest.command", "Work on a contest that counts attempts."),
    "batch": ("tasks.batch", "Run a file of tasks."),
    "worker": ("worker", "Take runs from a Temporal fleet."),
    "serve": ("serve", "Open the live board."),
    "mcp": ("mcp", "Serve Arena's tools to an agent."),
    "hook": ("hook", "Verify an agent's work when it stops."),
    "action": ("action.command", "Verify a pull request, as the GitHub Action does."),
    "trust": ("trust", "Agree to this project's hosted models and setup."),
    "doctor": ("doctor", "Check this machine and the settings."),
    "completion": ("completion", "Print the shell completion script."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"arena.cli.{_COMMANDS[cmd_name][0]}")
        commands = (v for v in vars(module).values() if isinstance(v, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def shell_complete(self, ctx: click.Context, incomplete: str) -> "list[CompletionItem]":
        from click.shell_completion import CompletionItem

        # A group's own way would import every command to learn its summary.
        names = (name for name in _COMMANDS if name.startswith(incomplete))
        items = [CompletionItem(name, help=_COMMANDS[name][1]) for name in names]
        return items + click.Command.shell_complete(self, ctx, incomplete)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group("arena", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="arena-harness", message="arena %(version)s")
def arena() -> None:
    """Models propose. Evidence approves.

    \b
    Exit status: 0 approved or answered, 1 rejected, 2 bad usage or input,
    3 could not judge (resumable), 130 interrupted.
    """


def main() -> NoReturn:
    if os.name == "nt":
        tell("arena: Windows itself is not supported. Install and run Arena in WSL 2.")
        sys.exit(3)
    # Most objects are made by imports and live to the end: searching them for cycles is wasted.
    gc.set_threshold(_YOUNG_OBJECTS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    status = _exit_status()
    # That goes for the search at exit too, the longest of all.
    gc.freeze()
    sys.exit(status)


def _exit_status() -> int:
    try:
        status = arena.main(prog_name="arena", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See `{context.command_path} --help`." if context else ""
        tell(f"arena: {' '.join(error.format_message().split())}{hint}")
        return 2
    except (click.Abort, KeyboardInterrupt):
        return _report(Cancelled())
    except ArenaError as error:
        return _exit_status() if _is_trusted_now(error) else _report(error)
    except Exception as error:
        if os.environ.get("ARENA_DEBUG"):
            raise
        # Python's own exit status for a crash is 1, which would read as "rejected".
        return _report(_unexpected(error))
    return status if isinstance(status, int) else 0


def _is_trusted_now(error: ArenaError) -> bool:
    from arena.cli.trust import is_trusted_now

    try:
        return is_trusted_now(error)
    except click.Abort:
        return False


def _unexpected(error: Exception) -> ArenaError:
    if is_disk_full(error):
        return DiskFull()
    if isinstance(error, OSError) and error.filename:
        return SetupError(f"{error.filename}: {error.strerror}", "Check that path and its rights")
    return ArenaError(
        f"Unexpected {type(error).__name__}: {error}", "Set ARENA_DEBUG=1 to see where it arose"
    )


def _report(error: ArenaError) -> int:
    tell(f"arena: {error}")
    return error.exit_status
