"""Finds assertions in a file that has no parser here."""

import re
from collections.abc import Iterator

from arena.languages.outlines import Assertion

_LINE_ASSERTS = re.compile(
    r"(?i:assert)|\b(EXPECT|CHECK|REQUIRE)\w*\(|^\s*(expect|check|is|ok|is_deeply)\w*[ (]"
    r"|\b(diff|cmp) |grep -\w*q|(^|[;&|!] *|if )(test|\[\[?) .* (=|==|!=|-eq|-ne) "
)
_QUOTED = r""""(?:[^"\\]|\\.)*"|'[^']*'"""
_LONGEST_STATEMENT = 20


def assertions(text: str) -> Iterator[Assertion]:
    lines = [_uncommented(line) for line in text.split("\n")]
    for at, line in enumerate(lines):
        if _LINE_ASSERTS.search(line):
            form = "".join(_statement(lines[at : at + _LONGEST_STATEMENT]).split())
            yield Assertion(re.sub(r"""["']|,(?=\))""", "", form), 0, "", at + 1)


def _uncommented(line: str) -> str:
    if line.lstrip().startswith(("#", "//", "/*", "* ")):
        return ""
    return re.sub(rf"({_QUOTED})|\s(#|//)\s.*|\s/\*.*?\*/", r"\1", line).strip()


def _statement(lines: list[str]) -> str:
    """Join the first line with those that a formatter may have wrapped it onto."""
    text = ""
    for line in lines:
        text += line.removesuffix("\\")
        bare = re.sub(_QUOTED, "", text)
        is_open = bare.count("(") > bare.count(")") and not bare.endswith("{")
        if not (is_open or line.endswith(("\\", "==", "&&", "||"))):
            return text
    return lines[0]


def doctest_examples(text: str, first: int, owner: str) -> Iterator[Assertion]:
    import doctest

    try:
        examples = doctest.DocTestParser().get_examples(text)
    except ValueError:
        return
    for example in examples:
        form = " ".join(f"{example.source} {example.want}".split())
        yield Assertion(form, 0, owner, first + example.lineno)
