"""Shell and every language that has no parser here, read a line at a time.

Only three shapes are recognised: a comparison with a constant, a constant that is printed or
returned, and a constant that is given a name.
"""

import re

from arena.checks.overfit.nodes import Kind, Lines, Node, Value
from arena.checks.overfit.values import number, unescape

_NUMBER = r"(?<![\w$.{<>&-])-?\d+(?:\.\d+)?(?![\w.>])"
_STRING = r"""(?:"(?:[^"\\$]|\\.)*"|'[^'$]*')"""
_CONSTANT = rf"(?:{_STRING}|{_NUMBER})"
_SUBJECT = r"""(\$\([^()]*\)"?|[^\s=!<>]+)"""
_COMPARED = rf"{_SUBJECT}\s*(?:===?|\s=\s|\s-?eq\s|\.equals\()\s*({_CONSTANT}|[\w.-]+(?=\s+\]))"
_CALL_COMPARED = rf"(strcmp)\(\w+,\s*({_STRING})"
_LABEL = rf"(?:^\s*|\bin\s+|;;\s*)(?:case\s+|when\s+)?({_CONSTANT}|[\w.-]+)\s*(?:\)|:\s|:$|then\b)"
_FORMAT = r"""(?:["']%[sdg](?:\\n)?["'],?\s*)?"""
_GIVEN = (
    rf"\b(?:echo|print|printf|println|puts|say|return)[\s(]+{_FORMAT}"
    rf"""({_CONSTANT}|(?<=echo )[\w. -]+?)\s*(?=$|[;)}}&#]|if\b|, *"\\n")"""
)
_NAMED = rf"^\s*(?:local |readonly |my \$|#define )?(\w+)(?:\s*=\s*| )({_CONSTANT})\s*;?$"
_CONDITION = r"\b(if|elif|elsif|test|unless)\b|\[ |\?|&&|\{"
_COMMENT = r"\s*(#(?!define|undef)|//|/\*|\* |-- )"
_LONGEST = 400


def parse(text: str, lines: Lines) -> Node:
    nodes: list[Node] = []
    rows = code_lines(text)
    for at, row in enumerate(rows, 1):
        if row and lines.meet(at - 2, at):
            nodes += _statements(at, row, nodes[-1] if nodes else None)
            nodes += _here_document(at, rows)
    return Node("block", 1, len(rows), nodes)


def code_lines(text: str) -> list[str]:
    """The lines, with comments and lines of data left empty."""
    rows = text.split("\n")
    return ["" if len(row) > _LONGEST or re.match(_COMMENT, row) else row for row in rows]


def constants(row: str) -> list[Value]:
    """Every constant on a line, also inside a command substitution."""
    bare = re.sub(r'"\$\((.*?)\)"', r" \1 ", row)
    found = re.findall(rf'{_CONSTANT}|(?<= = )[\w.-]+|"[^"]*"', bare)
    return [_value(word) for word in found if "$" not in word]


def _value(word: str) -> Value:
    text = unescape(word[1:-1]) if word[0] in "\"'" else word
    figure = number(text.strip())
    return text if figure is None else figure


def _statements(at: int, row: str, last: Node | None) -> list[Node]:
    def node(kind: Kind, *kids: Node, name: str = "", value: Value = None) -> Node:
        return Node(kind, at, at, list(kids), name, value)

    given = [node("return", node("lit", value=_value(w))) for w in re.findall(_GIVEN, row)]
    compared = [("case", word) for word in re.findall(_LABEL, row)]
    if re.search(_CONDITION, row):
        compared += re.findall(_COMPARED, row) + re.findall(_CALL_COMPARED, row)
    if compared:
        tests = [
            node("cmp", node("name", name=_subject(s)), node("lit", value=_value(w)), name="==")
            for s, w in compared
        ]
        return [node("branch", node("op", *tests, name="and"), node("block", *given))]
    if given and last and last.kind == "branch" and not last.kids[1].kids and at - last.line < 3:
        last.kids[1].kids.append(given[0])
        given[0].parent, last.end = last.kids[1], at
        return []
    if named := re.match(_NAMED, row):
        target, value = node("name", name=named[1]), node("lit", value=_value(named[2]))
        return given or [node("assign", target, value)]
    return given


def _subject(text: str) -> str:
    return "length" if re.search(r"\bNR\b|\bwc\b|\$\{?#|len\b|length|size", text) else text


def _here_document(at: int, rows: list[str]) -> list[Node]:
    opening = re.match(r"""\s*cat\s*<<-?\s*["']?(\w+)["']?\s*$""", rows[at - 1])
    if not opening or opening[1] not in rows[at:]:
        return []
    end = rows.index(opening[1], at)
    return [Node("return", at, end, [Node("lit", at, end, value="\n".join(rows[at:end]))])]
