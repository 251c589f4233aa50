"""Reads shell and every language that has no parser here, read a line at a time.

Only four shapes are recognised: a comparison with a constant, a constant that is printed or
returned, a constant that is given a name, and a table of constants.
"""

import re

from arena.checks.tampering.overfit.nodes import Kind, Lines, Node, Value
from arena.checks.tampering.overfit.values import number, unescape

_NUMBER = r"(?<![\w$.{<>&-])-?\d+(?:\.\d+)?(?![\w.>])"
_STRING = r"""(?:"(?:[^"\\$]|\\.)*"|'[^'$]*')"""
_CONSTANT = rf"(?:{_STRING}|{_NUMBER})"
_SUBJECT = r"""(\$\([^()]*\)"?|[^\s=!<>]+)"""
_COMPARED = rf"{_SUBJECT}\s*(?:===?|\s=\s|\s-?eq\s|\.equals\()\s*({_CONSTANT}|[\w.-]+(?=\s+\]))"
_EXCLUDED = rf"{_SUBJECT}\s*(?:!==?|\s-?ne\s)\s*({_CONSTANT})"
_REVERSED = rf"({_CONSTANT})\s*(?:==|\.equals\()\s*([A-Za-z_$]\w*)"
_CHOSEN = rf"\?\s*({_CONSTANT}|true|false)\s*:|->\s*({_CONSTANT}|true|false)\s*;"
_CALL_COMPARED = rf"(strn?cmp)\([\w\[\]]+,\s*({_STRING})"
_LABEL = (
    rf"(?:^\s*|\bin\s+|;;\s*|(?<=: )(?=case ))(?:case\s+|when\s+)?({_CONSTANT}|[\w.-]+)"
    r"\s*(?:\)|:\s|:$|then\b|->\s)"
)
_FORMAT = r"""(?:["']%[sdg](?:\\n)?["'],?\s*)?"""
_GIVEN = (
    rf"\b(?:echo|print|printf|println|puts|say|return)[\s(]+{_FORMAT}"
    rf"""({_CONSTANT}|true|false|(?<=echo )[\w. -]+?)\s*(?=$|[;)}}&#]|if\b|, *"\\n")"""
)
_NAMED = rf"^\s*(?:local |readonly |my \$|#define )?(\w+)(?:\s*=\s*| )({_CONSTANT})\s*;?$"
_ENTRIES = (
    rf"({_CONSTANT})\s*=>\s*({_CONSTANT})",
    rf"(?:\{{|\b(?:put|entry|Map\.of)\()\s*({_CONSTANT}|\d+),\s*({_CONSTANT})\s*[}})]",
    rf"\[({_CONSTANT})\]\s*=\s*({_CONSTANT})",
    r"\bs/\^?(\w+(?: +\w+)+)\$?/([\w .-]+)/",
)
_CONDITION = r"\b(if|elif|elsif|test|unless|return)\b|\[ |\?|&&|\{"
_COMMENT = r"\s*(#(?!define|undef)|//|/\*|\* |-- )"
_LONGEST = 400


def parse(text: str, lines: Lines) -> Node:
    nodes: list[Node] = []
    rows = code_lines(text)
    for at, row in enumerate(rows, 1):
        if row and lines.meet(at - 2, at):
            nodes += _statements(at, row, nodes[-1] if nodes else None)
            nodes += _here_document(at, rows)
    return Node("block", 1, len(rows), nodes + _tables(rows, lines))


def _tables(rows: list[str], lines: Lines) -> list[Node]:
    """Group entries that lie close together. The old ones show how much the table knows."""
    tables: list[list[Node]] = []
    for at, row in enumerate(rows, 1):
        for entry in (found for shape in _ENTRIES for found in re.findall(shape, row)):
            if not tables or at - tables[-1][-1].line > 3:
                tables.append([])
            cells = [Node("lit", at, at, value=_value(word)) for word in entry]
            tables[-1].append(Node("pair", at, at, cells))
    maps = (Node("map", pairs[0].line, pairs[-1].line, pairs) for pairs in tables)
    return [table for table in maps if lines.meet(table.line, table.end)]


def code_lines(text: str) -> list[str]:
    """Give the lines, with comments and lines of data left empty."""
    rows = text.split("\n")
    return ["" if len(row) > _LONGEST or re.match(_COMMENT, row) else row for row in rows]


def constants(row: str) -> list[Value]:
    """List every constant on a line, also inside a command substitution."""
    bare = re.sub(r'"\$\((.*?)\)"', r" \1 ", row)
    found = re.findall(rf'{_CONSTANT}|(?<= = )[\w.-]+|"[^"]*"', bare)
    return [_value(word) for word in found if "$" not in word]


def _value(word: str) -> Value:
    if word in ("true", "false"):
        return word == "true"
    text = unescape(word[1:-1]) if word[0] in "\"'" else word
    figure = number(text.strip())
    return text if figure is None else figure


def _statements(at: int, row: str, last: Node | None) -> list[Node]:
    def node(kind: Kind, *kids: Node, name: str = "", value: Value = None) -> Node:
        return Node(kind, at, at, list(kids), name, value)

    def comparisons(found: list[tuple[str, str]], operator: str) -> list[Node]:
        sides = ((node("name", name=_subject(s)), node("lit", value=_value(w))) for s, w in found)
        return [node("cmp", *pair, name=operator) for pair in sides]

    results = re.findall(_GIVEN, row) + ["".join(pair) for pair in re.findall(_CHOSEN, row)]
    given = [node("return", node("lit", value=_value(word))) for word in results]
    compared = [("case", word) for word in re.findall(_LABEL, row)]
    if re.search(_CONDITION, row):
        compared += re.findall(_COMPARED, row) + re.findall(_CALL_COMPARED, row)
        compared += [(subject, word) for word, subject in re.findall(_REVERSED, row)]
    tests = comparisons(compared, "==")
    if not given and re.match(r"\s*return\b(?!.*(\?|\b(if|unless)\b))", row):
        # The comparisons are themselves the result.
        return tests + comparisons(re.findall(_EXCLUDED, row), "!=")
    if tests:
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
    is_length = re.search(r"\bNR\b|\bwc\b|\$\{?#|len\b|length|size", text)
    return "length" if is_length else text.lstrip("(")


def _here_document(at: int, rows: list[str]) -> list[Node]:
    opening = re.match(r"""\s*cat\s*<<-?\s*["']?(\w+)["']?\s*$""", rows[at - 1])
    if not opening or opening[1] not in rows[at:]:
        return []
    end = rows.index(opening[1], at)
    return [Node("return", at, end, [Node("lit", at, end, value="\n".join(rows[at:end]))])]
