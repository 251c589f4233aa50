"""Outlines a file's tests, in a form that layout, comments and local names do not change."""

from arena.languages import line_reader, paths
from arena.languages.outlines import Assertion, Outline

# A syntax tree takes some hundred times the memory of its text.
MAX_PARSED = 1_000_000


def outline(path: str, text: str, *, inline: bool = False, doctests: bool = False) -> Outline:
    """List the tests and assertions. With `inline` the file is source that holds some tests."""
    if language := paths.language_of(path):
        if inline and language.inline_marker not in text:
            return Outline()
        if len(text) > MAX_PARSED:
            # All of it stands as one assertion, so that no edit passes unseen.
            return Outline(assertions=[Assertion(text, 0, "", 1)])
        return language.outline(text, inline=inline, doctests=doctests)
    if not inline and paths.is_shell(path, text):
        return Outline(assertions=list(line_reader.assertions(text)))
    return Outline(assertions=list(line_reader.doctest_examples(text, 1, "")) if doctests else [])
