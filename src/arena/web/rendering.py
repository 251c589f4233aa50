"""Renders templates. Every value is escaped, and each page carries its own style and script."""

import base64
import hashlib
import re
import time
from functools import cache, partial
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined

from arena import messages
from arena.core import wording
from arena.core.task import Task
from arena.core.text import one_line, printable
from arena.messages import Language


def render(
    name: str,
    language: Language,
    *,
    served: bool,
    theme: str | None = None,
    **values: object,
) -> str:
    """Render a page. One that is not `served` has no script, and no link to the board."""
    template = _environment(language).get_template(f"{name}.html")
    return template.render(served=served, theme=theme, **values)


def policy(*, script: bool = True) -> str:
    """Write the content security policy, which allows only the board's own style and script."""
    rules = [
        "default-src 'none'",
        "base-uri 'none'",
        "form-action 'none'",
        "img-src 'self' data:",
        f"style-src-elem {_digest(_style())}",
        # The sizes of bars.
        "style-src-attr 'unsafe-inline'",
    ]
    if script:
        rules += [f"script-src {_digest(_script())}", "connect-src 'self'"]
    return "; ".join(rules)


@cache
def _environment(language: Language) -> Environment:
    reader = Task("", language)
    environment = Environment(
        loader=PackageLoader("arena.web"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        language=language,
        reader=reader,
        say=reader.say,
        wording=wording,
        policy=policy,
        style=_style(),
        script=_script(),
    )
    environment.filters.update(
        term=lambda name, group: _term(f"board.{group}_{name}", name, reader),
        moment=lambda when: time.strftime("%Y-%m-%d %H:%M", time.localtime(when)),
        number="{:,.0f}".format,
        percent="{:.0%}".format,
        duration=partial(duration, reader),
        pieces=pieces,
        escalation=partial(_escalation, reader),
        contest_step=partial(_contest_step, reader),
        money=money,
        share=share,
        one_line=one_line,
    )
    return environment


def _term(key: str, name: str, reader: Task) -> str:
    """Translate a value, or show it as the journal has it if the catalogue lacks it."""
    return reader.say(key) if messages.exists(key) else name


def _escalation(reader: Task, name: str) -> str:
    """Word a tally's "rung: signal"."""
    rung, _, signal = name.partition(": ")
    step, why = _term(f"board.rung_{rung}", rung, reader), f"run.signal_{signal}"
    return f"{reader.say(why)} → {step}" if messages.exists(why) else step


def _contest_step(reader: Task, step: str) -> str:
    """Word a contest's next step, which is a command and then its reason in English."""
    found = re.match(r"`arena contest (\w+)[^`]*`", step)
    if not (found and messages.exists(key := f"board.contest_step_{found[1]}")):
        return step
    return messages.message(reader.language, key, command=found[0], step=step)


def pieces(text: str) -> list[str]:
    """Split a sentence into words and code, in turn. A backtick with no partner stays."""
    return re.split(r"(?<!`)`([^`\n]+)`(?!`)", text)


def duration(reader: Task, seconds: float) -> str:
    whole = round(seconds)
    second, minute, hour = reader.say("board.time_units").split("|")
    if whole < 60:
        return f"{seconds:.1f} {second}" if whole < 10 else f"{whole} {second}"
    if whole < 3600:
        return f"{whole // 60} {minute} {whole % 60} {second}".removesuffix(f" 0 {second}")
    return f"{whole // 3600} {hour} {whole // 60 % 60} {minute}".removesuffix(f" 0 {minute}")


def money(dollars: float | None) -> str:
    if dollars is None:
        return "?"
    return f"${dollars:.4f}" if 0 < dollars < 0.1 else f"${dollars:,.2f}"


def share(part: float, whole: float | None) -> str:
    """Return a bar's length as a percentage."""
    return f"{min(part / whole, 1):.1%}" if whole else "0%"


def _shown(value: object) -> object:
    """Remove colour codes and direction overrides from a value before it reaches the page."""
    return printable(value) if type(value) is str else value


@cache
def _style() -> str:
    return "".join(map(_static, ("board.css", "run.css")))


@cache
def _script() -> str:
    return _static("board.js")


def _static(name: str) -> str:
    return files("arena.web").joinpath("static", name).read_text(encoding="utf-8")


@cache
def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
