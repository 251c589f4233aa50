"""Whatever is public is in the manual."""

import dataclasses

import click

import arena
from arena.settings import Settings
from tests.docs.manual import code_words
from tests.surface import command_line, written


def missing(names, page=None):
    """Those that stand nowhere in the page's code."""
    return sorted(set(names) - code_words(page))


def test_every_command_and_flag():
    commands = dict(command_line.commands())
    assert missing(path.split()[-1] for path in commands) == []
    assert missing(flag for one in commands.values() for flag in command_line.flags(one)) == []


def test_every_flag_has_help():
    options = ((path, x) for path, one in command_line.commands() for x in one.params)
    bare = [
        f"{path} {x.opts[0]}" for path, x in options if isinstance(x, click.Option) and not x.help
    ]
    assert bare == []


def test_every_setting_and_variable():
    assert missing((field.name for field in dataclasses.fields(Settings)), "settings.md") == []
    assert missing(written.variables()) == []
    assert missing(set().union(*written.check_options().values()), "checks.md") == []


def test_every_python_name():
    assert missing(arena.__all__, "python.md") == []
