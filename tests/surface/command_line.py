"""Every command, with its arguments and flags."""

import click

from arena.cli.main import arena

# action.yml alone calls it, and comes in the same release.
PRIVATE = ("arena action",)


def commands(group=arena, path="arena"):
    yield path, group
    for name in group.list_commands(None) if isinstance(group, click.Group) else ():
        if f"{path} {name}" not in PRIVATE:
            yield from commands(group.get_command(None, name), f"{path} {name}")


def flags(command):
    options = (one for one in command.params if isinstance(one, click.Option))
    return [flag for option in options for flag in (*option.opts, *option.secondary_opts)]


def promises():
    return {path: set(_lines(command)) for path, command in commands()}


def _lines(command):
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    names = {one: f"argument {place}" for place, one in enumerate(arguments, 1)}
    needed = [names.get(one, one.opts[0]) for one in command.params if one.required]
    if isinstance(command, click.Group) and not command.invoke_without_command:
        needed.append("a subcommand")
    yield f"requires: {', '.join(needed) or 'nothing'}"
    for one in command.params:
        for name in [names[one]] if one in names else [*one.opts, *one.secondary_opts]:
            if isinstance(one.type, click.Choice):
                yield from (f"{name} {choice}" for choice in one.type.choices)
            elif one in names or one.is_flag:
                yield name
            else:
                yield f"{name} VALUE"
                if one.multiple:
                    yield f"{name} VALUE, repeated"
