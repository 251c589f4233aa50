"""Gives spliced code the imports that it needs, and no others."""

import re

from arena.agents.editing.source import NAMED, Change, SourceText, words
from arena.languages.outlines import Part


def with_imports(source: SourceText, code: str, *offers: SourceText) -> SourceText:
    """Add the imports that the new `code` in `source` needs, taking lines from `offers`."""
    bound = {name for part in source.of_kind("import") for name in part.binds}
    bound |= {part.name for part in source.of_kind(*NAMED) if not part.owner}
    needed = words(re.sub(r"(?<=[\w)\]])\.\w+", "", _without_text(code))) - bound
    lines: list[str] = []
    for offer in offers:
        for part in offer.of_kind("import"):
            if names := [name for name in part.binds if name in needed]:
                lines += _statement(offer, part, names)
                needed -= set(names)
    lines += _standard(source, _without_text(code), sorted(needed))
    return source.changed([_at_top(source, lines)]) if lines else source


def _statement(offer: SourceText, part: Part, names: list[str]) -> list[str]:
    if part.name:
        # One import of a group, which its language has spelt as a statement of its own.
        return [part.name]
    text = offer.code(part).strip()
    simple = re.match(r"from \S+ import ", text)
    if simple and offer.language == "python" and " as " not in text:
        return [simple[0] + ", ".join(names)]
    return text.split("\n")


def _standard(source: SourceText, code: str, names: list[str]) -> list[str]:
    lines = []
    for name in names:
        is_dotted = bool(re.search(rf"(?<![\w.]){re.escape(name)}\.\w", code))
        if (line := source.traits.standard_import(name, is_dotted)) and not _is_bound(name, source):
            lines.append(line)
    return lines


def _is_bound(name: str, source: SourceText) -> bool:
    """Tell whether the file binds the name: a parameter called `string` is not the module."""
    binding = rf"\b(?:for|as|import|lambda|def|class)\s[\w\s,()]*?\b{name}\b(?!\.)"
    binding += rf"|(?<![\w.]){name}\s*(?::?=(?!=)|[,:)]| \[?\]?\*?\w+[,)])|import \*"
    return any(re.search(binding, line) for line in _without_text(source.text).split("\n"))


def _without_text(code: str) -> str:
    """Drop comments and strings, but for those that can hold code."""
    return re.sub(r'(?s:""".*?""")|(?:^|\s)#.*|(?<!f)"[^"\n]*"|(?<!f)\'[^\'\n]*\'', " ", code)


def _at_top(source: SourceText, lines: list[str]) -> Change:
    first = next((p.start for p in source.parts if p.kind != "import"), len(source.lines))
    if ends := [part.end for part in source.of_kind("import") if part.end <= first]:
        return ends[-1], ends[-1], lines
    # Comments and attributes just above the first definition belong to it.
    while first and re.match(r"\s*(#(?!!|.*coding[:=])|//(?!!)|/?\*)", source.lines[first - 1]):
        first -= 1
    return first, first, [*lines, *[""] * (2 if source.language == "python" else 1)]
