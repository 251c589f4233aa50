"""Give spliced code the imports that it needs, and no others."""

import re
import sys

from arena.agents.editing.outline import Part
from arena.agents.editing.source import NAMED, Change, SourceText, words

# A reply that starts at the function's signature had no place to import these.
_PYTHON_NAMES = {
    **dict.fromkeys(("Counter", "defaultdict", "deque", "OrderedDict"), "collections"),
    **dict.fromkeys(("Any", "Dict", "List", "Optional", "Tuple", "Union"), "typing"),
    **dict.fromkeys(("accumulate", "combinations", "groupby", "permutations"), "itertools"),
    **dict.fromkeys(("ceil", "floor", "gcd", "sqrt"), "math"),
    "Decimal": "decimal",
    "itemgetter": "operator",
    "Fraction": "fractions",
    "Path": "pathlib",
    "reduce": "functools",
    "timedelta": "datetime",
}
_GO_PACKAGES = ("errors", "fmt", "math", "slices", "sort", "strconv", "strings", "unicode")


def with_imports(source: SourceText, code: str, *offers: SourceText) -> SourceText:
    """`code` is the new code in `source`; `offers` hold import lines that it may need."""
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
    if offer.language == "go":
        return [f"import {part.name}"]
    text = offer.code(part).strip()
    simple = re.match(r"from \S+ import ", text)
    if simple and offer.language == "python" and " as " not in text:
        return [simple[0] + ", ".join(names)]
    return text.split("\n")


def _standard(source: SourceText, code: str, names: list[str]) -> list[str]:
    lines = []
    for name in names:
        dotted = re.search(rf"(?<![\w.]){re.escape(name)}\.\w", code)
        known = name in sys.stdlib_module_names or name in _PYTHON_NAMES or name in _GO_PACKAGES
        if not known or _is_bound(name, source):
            continue
        if source.language == "go" and dotted and name in _GO_PACKAGES:
            lines.append(f'import "{name}"')
        elif source.language == "python" and dotted and name in sys.stdlib_module_names:
            lines.append(f"import {name}")
        elif source.language == "python" and name in _PYTHON_NAMES:
            lines.append(f"from {_PYTHON_NAMES[name]} import {name}")
    return lines


def _is_bound(name: str, source: SourceText) -> bool:
    """A parameter called `string` or `code` is not the module."""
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
