"""The examples in the manual and in both READMEs."""

import re
import shlex
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = (*sorted(ROOT.glob("README*.md")), *sorted(ROOT.glob("docs/*.md")))
INLINE, SHELLS = "inline", ("", "sh", "console")


@dataclass(frozen=True)
class Example:
    page: str
    line: int
    # A fenced block's language, or INLINE.
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@cache
def _examples():
    found = []
    for page in PAGES:
        for token in MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8")):
            spans = [(INLINE, x.content) for x in token.children or () if x.type == "code_inline"]
            spans += [(token.info, token.content)] if token.type == "fence" else []
            found += [Example(page.name, token.map[0] + 1, *span) for span in spans]
    return found


def examples(*languages, page=None):
    fitting = (x for x in _examples() if not languages or x.language in languages)
    return [x for x in fitting if page in (None, x.page)]


@cache
def code_words(page=None):
    """Collect the words that stand in a page's code, or in any page's."""
    return set(re.findall(r"[\w-]+", "\n".join(x.text for x in examples(page=page))))


def block(page, holding):
    """The first fenced block of a page that holds these words."""
    return next(x.text for x in examples(page=page) if x.language != INLINE and holding in x.text)


def calls(example, program):
    """The words after `program`, wherever a line starts it: in a pipe or a `$(…)` too."""
    for line in example.text.replace("\\\n", " ").splitlines():
        for inner in re.findall(r"\$\(([^()]*)\)", line):
            yield from _calls(inner, program)
        if re.search(rf"(^|\s){program}\s", line):
            yield from _calls(line.removeprefix("$ "), program)


def _calls(line, program):
    # A synopsis puts what is optional in brackets.
    line = re.sub(r"\[((?:--|[A-Z])[^]]*)\](\.\.\.)?", r"\1", line)
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    commands = [[]]
    for word in lexer:
        ends = word in ("|", ">", "&&", "||", ";", "--")
        commands.append([]) if ends else commands[-1].append(word)
    for words in commands:
        while words and re.match(r"[A-Z_]+=", words[0]):
            words.pop(0)
        if words[:1] == [program]:
            yield words[1:]
