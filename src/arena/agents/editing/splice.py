"""Puts the code of a reply into a file, taking what was asked for and leaving the rest."""

import re
import textwrap
from collections.abc import Collection, Iterator

from arena.agents.editing.imports import with_imports
from arena.agents.editing.source import NAMED, Change, SourceText, indentation, is_test_name, words
from arena.languages.outlines import Part

_EXPORT = re.compile(
    r"\s*(export\s+(default\s+)?|pub(\(\w+\))?\s+|(module\.)?exports\b[\w.]*\s*=\s*)?"
)
_ELISION = re.compile(
    r"(?im)^\s*(#|//|/\*|<!--)\W*(\.\.\.|…|(the )?rest of|existing code|remaining|unchanged)"
)
_WRAPPER = "Reply"


def splice(
    source: SourceText,
    code: str,
    *,
    only: Collection[str] | None = None,
    wanted: Collection[str] = (),
) -> SourceText | None:
    """Replace the definitions that `code` gives anew, and add those that they use.

    `only` names the definitions that may be replaced, by key. `wanted` names new ones to add
    even if nothing uses them. None: the reply holds nothing of the kind, or breaks the file.
    """
    reply = read_reply(source.language, code)
    if reply is None or not source.parses:
        return None
    pairs, new = _match(source, reply, only)
    pairs = [(old, part) for old, part in pairs if not elides(reply.code(part), source.code(old))]
    added = _needed(reply, [part for _, part in pairs], new, wanted)
    if not pairs and not added:
        return None
    changes = [_replacement(source, old, reply, part) for old, part in pairs]
    first_user = min((old for old, _ in pairs), key=lambda old: old.start, default=None)
    for number, part in enumerate(added):
        changes.append(_insertion(source, reply, part, first_user, is_first=number == 0))
    taken = "\n".join(reply.code(part) for part in (*(part for _, part in pairs), *added))
    result = with_imports(source.changed(changes), taken, reply)
    for part in added:
        result = _exported(result, part) if part.name in wanted and not part.owner else result
    return result if result.parses else None


def read_reply(language: str, code: str) -> SourceText | None:
    """Parse a reply, which may be a bare method, or be followed by prose."""
    code = code.strip("\n").rstrip() + "\n"
    if language != "python":
        shapes = [code, f"class {_WRAPPER} {{\n{code}}}\n"]
    elif code[:1] in " \t":
        shapes = [f"class {_WRAPPER}:\n{code}", textwrap.dedent(code)]
    else:
        shapes = [code]
    # Cut only at a line in the margin after a blank one, so that no definition is shortened.
    cuts = [match.start() for match in re.finditer(r"\n\n[^\s)}\]]", code)]
    shapes += [code[: cut + 1] for cut in reversed(cuts[-20:])]
    return next((s for shape in shapes if (s := SourceText(language, shape)).parses), None)


def elides(new: str, old: str) -> bool:
    """Whether the model wrote "… the rest is unchanged" in place of code."""
    return len(_ELISION.findall(new)) > len(_ELISION.findall(old))


def _match(
    source: SourceText, reply: SourceText, only: Collection[str] | None
) -> tuple[list[tuple[Part, Part]], list[Part]]:
    pairs: dict[Part, Part] = {}
    new: dict[str, Part] = {}
    classes = {part.name for part in source.of_kind("class")} | {_WRAPPER}
    for part in reply.of_kind(*NAMED):
        if is_test_name(part.name) or is_test_name(part.owner):
            continue
        # A class that the file has is merged member by member; a new one is taken whole.
        if part.name in classes if part.kind == "class" else _in_new_class(reply, part, classes):
            continue
        old = _counterpart(source, reply, part, only)
        if old is None:
            new.setdefault(part.key, part)
        elif only is None or old.key in only:
            pairs.setdefault(old, part)
    return list(pairs.items()), list(new.values())


def _in_new_class(reply: SourceText, part: Part, classes: set[str]) -> bool:
    return reply.class_of(part) is not None and part.owner not in classes


def _counterpart(
    source: SourceText, reply: SourceText, part: Part, only: Collection[str] | None
) -> Part | None:
    named = [old for old in source.of_kind("function", "value") if old.name == part.name]
    found = [old for old in named if old.owner == part.owner]
    if not found and part.kind == "function" and part.owner in ("", _WRAPPER):
        found = [old for old in named if only and old.key in only] or named
    if len(found) < 2:
        return found[0] if found else None
    # A getter and its setter, or overloads: the first lines tell them apart.
    opening = reply.lines[part.start].strip()
    return next((old for old in found if source.lines[old.start].strip() == opening), found[-1])


def _needed(
    reply: SourceText, taken: list[Part], new: list[Part], wanted: Collection[str]
) -> list[Part]:
    kept = [part for part in new if part.name in wanted and part.name != "module.exports"]
    while True:
        used = words("\n".join(reply.code(part) for part in (*taken, *kept)))
        # A variable of the model's example may share its name with a local one.
        more = [
            part
            for part in new
            if part not in kept
            and part.name in used
            and not (part.kind == "value" and _is_example(reply, part, taken + kept))
        ]
        if not more:
            return sorted(kept, key=lambda part: part.start)
        kept += more


def _is_example(reply: SourceText, value: Part, users: list[Part]) -> bool:
    name = re.escape(value.name)
    for user in users:
        signature = " ".join(reply.lines[user.head : max(user.doc, user.head + 1)])
        local = re.search(rf"(?<![\w.]){name}\s*=(?!=)|\bfor\b.*\b{name}\b.* in ", reply.code(user))
        declared = re.search(rf"[(,]\s*{name}\b", signature)
        if value.name in words(reply.code(user)) and not local and not declared:
            return False
    return True


def _replacement(source: SourceText, old: Part, reply: SourceText, part: Part) -> Change:
    margin = indentation(source.lines[old.head])
    lines = list(_shifted(reply.lines[part.start : part.end], margin, source))
    head, doc = part.head - part.start, part.doc - part.start
    if source.language != "python":
        lines[head] = _exported_as(source.lines[old.head], lines[head])
    elif old.head < old.doc < old.body and part.head < part.doc:
        docstring = source.lines[old.doc : old.body]
        # Doctests judge the function, so they are not the model's to rewrite.
        kept = part.doc == part.body or ">>>" in "".join(docstring)
        if kept and indentation(docstring[0]) == indentation(lines[doc]):
            lines[doc : part.body - part.start] = docstring
    return old.start if head else old.head, old.end, lines


def _exported_as(old: str, new: str) -> str:
    """Keep the old line's export, since the model does not know that others import it."""
    prefix = old[: len(old) - len(_EXPORT.sub("", old, count=1))]
    bare = _EXPORT.sub("", new, count=1)
    if "=" in prefix:
        bare = re.sub(r"^(const|let|var)\s+\w+\s*=\s*", "", bare)
    return prefix + bare if prefix.strip() else prefix + new.lstrip()


def _insertion(
    source: SourceText, reply: SourceText, part: Part, user: Part | None, is_first: bool
) -> Change:
    """Place a member at its class's end, a helper before its first user, and the rest last."""
    code = reply.lines[part.start : part.end]
    gap = [""] * (2 if source.language == "python" else 1)
    home = next((c for c in source.of_kind("class") if c.name == part.owner), None)
    if part.owner == _WRAPPER:
        home = source.class_of(user) if user else next(iter(source.of_kind("class")), None)
    if home:
        at = home.end - (source.language != "python")
        members = [p for p in source.parts if p.owner == home.name]
        margin = indentation(source.lines[members[0].start]) if members else "    "
        return at, at, ["", *_shifted(code, margin, source)]
    code = list(_shifted(code, "", source))
    if user:
        at = (source.class_of(user) or user).start
        while at > 1 and re.match(r"\s*(#|//|/?\*)", source.lines[at - 1]):
            at -= 1
        return at, at, [*code, *gap]
    ends = [part.end for part in source.of_kind("function", "class")]
    at = max(ends, default=len(source.lines))
    return at, at, [*(gap if at or not is_first else ()), *code]


def _shifted(lines: list[str], margin: str, source: SourceText) -> Iterator[str]:
    """Indent as the file does."""
    own = indentation(lines[0])
    tabs = source.text.count("\n\t") > source.text.count("\n ")
    tabs = tabs and not any("\t" in indentation(line) for line in lines)
    step = min((n for line in lines if (n := len(indentation(line)) - len(own)) > 0), default=4)
    for line in lines:
        if not line.strip() or not line.startswith(own):
            yield line
        elif tabs:
            depth, odd = divmod(len(indentation(line)) - len(own), step)
            yield margin + "\t" * depth + " " * odd + line.lstrip(" ")
        else:
            yield margin + line[len(own) :]


def _exported(source: SourceText, part: Part) -> SourceText:
    """Export a new JavaScript function as its neighbours are exported."""
    if not source.traits.has_exports:
        return source
    if match := re.search(r"(?m)^module\.exports\s*=\s*\{([^{}]*?)(,?\s*)\}", source.text):
        if part.name in words(match[1]):
            return source
        name = f", {part.name}" if match[1].strip() else f" {part.name} "
        return SourceText(
            source.language, source.text[: match.end(1)] + name + source.text[match.end(1) :]
        )
    for placed in source.of_kind("function", "class"):
        line = source.lines[placed.head]
        if placed.key == part.key and "\nexport " in f"\n{source.text}" and line[:6] != "export":
            return source.changed([(placed.head, placed.head + 1, [f"export {line}"])])
    return source
