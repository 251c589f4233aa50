"""Whatever is public is in the manual."""

import dataclasses
import inspect
import re

import click

from arena.settings import Settings
from tests.docs.manual import examples
from tests.surface import command_line, python_api, written


def missing(names, page=None):
    """Those that stand nowhere in the page's code."""
    code = "\n".join(example.text for example in examples(page=page))
    return sorted(set(names) - set(re.findall(r"[\w-]+", code)))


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
    assert missing(python_api.promises().keys(), "python.md") == []
    # The result and a platform's types have the fields of their JSON, which other pages give.
    elsewhere = {"running.md": "Finding Result Tests Usage"}
    elsewhere["contest.md"] = "Challenge Response Snapshot Submission Track"
    pages = {name: page for page, names in elsewhere.items() for name in names.split()}
    for cls in filter(inspect.isclass, python_api.reachable()):
        names = missing(python_api.members(cls), "python.md")
        assert missing(names, pages.get(cls.__name__, "python.md")) == [], cls
