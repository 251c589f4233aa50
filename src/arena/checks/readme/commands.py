"""Finds the shell commands that a Markdown text tells its reader to run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from arena.checks.builtin.markdown import plain, tokens_of
from arena.languages.shell import Shell
from arena.languages.syntax import children, parse, text_of

if TYPE_CHECKING:
    from markdown_it.token import Token

_SHELLS = ("sh", "bash", "zsh", "shell", "console", "shell-session", "terminal")
_UNMARKED = ("", "text", "txt", "plaintext")
# Unmarked code may be output or a file's name, so it is a command only if it starts like one.
_STARTS = re.compile(
    r"(pytest|tox|make|ctest)(\s|$)|\./\w"
    r"|(python3?|pip3?|uv|node|npm|npx|pnpm|yarn|cargo|go|mvn|cmake|ruby|bash|sh|cd|export) \S"
)
_TELLS = re.compile(r"(?i)\b(run|tests?|execute)\b|运行|执行|测试")
_PLACEHOLDER = re.compile(r"<[^\s<>][^<>]*>|(^|\s)\[[^\s\]][^\]]*\](\s|$)|(^|\s)\.\.\.|…|path/to/")


@dataclass(frozen=True)
class Command:
    line: int
    text: str
    # The reader must fill something in first.
    is_template: bool = False


def commands_in(markdown: str) -> list[Command]:
    found: list[Command] = []
    line = 1
    for token in tokens_of(markdown.replace("\r\n", "\n")):
        line = token.map[0] + 1 if token.map else line
        if token.type in ("fence", "code_block"):
            found += _in_block(token, line + (token.type == "fence"))
        elif token.type == "inline" and _TELLS.search(plain(token, code=False)):
            spans = (span.content for span in token.children or () if span.type == "code_inline")
            found += (_command(line, span) for span in spans if _STARTS.match(span))
    return found


def _in_block(block: "Token", line: int) -> Iterator[Command]:
    language = re.split(r"[\s,{]", block.info.strip().lower())[0]
    if language not in _SHELLS + _UNMARKED or re.search(r"\b(no[-_]?run|ignore)\b", block.info):
        return
    if typed := list(re.finditer(r"(?m)^\$ ((?:.*\\\n)*.*)", block.content)):
        for found in typed:
            yield _command(line + block.content.count("\n", 0, found.start()), found[1])
    elif language in _SHELLS or _STARTS.match(re.sub(r"\A(\s*#.*\n)*\s*", "", block.content)):
        yield from _statements(block.content, line)


def _statements(script: str, line: int) -> Iterator[Command]:
    """Split a script into statements, or into lines if it does not parse."""
    root = parse(Shell.grammar, script)
    if not root.has_error:
        yield from (_command(line + node.start_point[0], text_of(node)) for node in children(root))
        return
    for found in re.finditer(r"(?m)^[ \t]*([^\s#](?:.*\\\n)*.*)", script):
        yield _command(line + script.count("\n", 0, found.start()), found[1])


def _command(line: int, text: str) -> Command:
    unquoted = re.sub(r"""'[^']*'|"[^"]*"|\s#.*""", "", text.partition("\n")[0])
    is_template = bool(_PLACEHOLDER.search(unquoted)) or parse(Shell.grammar, text).has_error
    return Command(line, text.strip(), is_template)
