"""Parses enough of the shell to tell which programs a line runs, and on which files."""

import re
import shlex
from dataclasses import dataclass, field

_WRAPPERS = frozenset(
    "env exec time nice command if then else elif do while until ! { npx xvfb-run xargs".split()
)
_MANAGERS = frozenset("uv poetry pdm pipenv hatch bundle".split())
# They show a program's output and do not judge it.
_PAGERS = frozenset("tail head tee cat less".split())
_FUNCTION = re.compile(r"(?m)^(?:function +(\w+)(?: *\(\))?|(\w+) *\(\))")
_COMPARES_TWO = re.compile(r'\$\{?\w+\}?"? +(!?==?|-eq|-ne) +"?\$')
_FAILS = re.compile(r"(?i)\bexit +[1-9]|fail|not ok")


@dataclass
class Call:
    words: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    writes: list[str] = field(default_factory=list)
    # Its output goes on to be examined, so it is the thing under test.
    is_examined: bool = False

    @property
    def program(self) -> str:
        return self.words[0].rpartition("/")[2]


def calls(text: str) -> list[Call]:
    lines = text.replace("\\\n", " ").split("\n")
    found = [call for line in lines for call in _calls(line)]
    for inner in re.findall(r"[$<]\(([^()]*)\)|`([^`]*)`", text):
        captured = _calls("".join(inner))
        for call in (*captured, *found):
            call.is_examined |= any(call.words == other.words for other in captured)
        found += captured
    return found


def functions(text: str) -> dict[str, str]:
    """Give each function that a script defines, with the text up to the next."""
    parts = _FUNCTION.split(text)[1:]
    return {parts[at] or parts[at + 1]: parts[at + 2] for at in range(0, len(parts), 3)}


def only_assert(used: list[Call], library: str) -> bool:
    """Tell whether each of these calls hands a result to a library's function to judge."""
    bodies = [functions(library)[call.program] for call in used]
    is_handed = any("$" in word for call in used for word in call.words[1:])
    judges = all(_COMPARES_TWO.search(body) and _FAILS.search(body) for body in bodies)
    return is_handed and judges and not any(call.is_examined for call in used)


def _calls(line: str) -> list[Call]:
    found, joint = [Call()], ""
    piped: list[tuple[Call, Call]] = []
    for token in _tokens(line):
        call = found[-1]
        if token in ("<", ">", ">>", ">&", "&>"):
            joint = token
        elif token and not token.strip("|&;()<>"):
            found.append(Call())
            piped += [(call, found[-1])] if token == "|" else []
        else:
            (call.reads if joint == "<" else call.writes if joint else call.words).append(token)
            call.is_examined |= joint == ">" and not token.endswith(("null", ".log"))
            joint = ""
    for call in found:
        call.words = _unwrapped(call.words)
    for first, second in piped:
        first.is_examined |= bool(second.words) and second.program not in _PAGERS
    return [inner for call in found if call.words for inner in _opened(call)]


def _tokens(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return line.split()


def _unwrapped(words: list[str]) -> list[str]:
    while words:
        if words[0] in _WRAPPERS or re.match(r"\w+=|-", words[0]):
            words = words[1:]
        elif words[0] == "timeout" or (words[0] in _MANAGERS and words[1:2] in (["run"], ["exec"])):
            words = words[2:]
        else:
            break
    return words


def _opened(call: Call) -> list[Call]:
    if call.program in ("sh", "bash") and call.words[1:2] == ["-c"] and len(call.words) > 2:
        return calls(call.words[2])
    return [call]
