"""`arena completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

_SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command("completion")
@click.argument("shell", type=click.Choice(list(_SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes a shell complete Arena's commands and flags.

    \b
    bash  in ~/.bashrc:                 eval "$(arena completion bash)"
    zsh   in ~/.zshrc, after compinit:  eval "$(arena completion zsh)"
    fish  arena completion fish > ~/.config/fish/completions/arena.fish
    """
    root = context.find_root().command
    click.echo(_SHELLS[shell](root, {}, "arena", "_ARENA_COMPLETE").source())
