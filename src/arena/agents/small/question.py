"""Writes the short question that a small model is asked, and the start of its reply."""

import re
import textwrap
from pathlib import PurePosixPath

from arena.agents import asking, prompts
from arena.agents.editing.clues import Clues
from arena.agents.editing.focus import Target
from arena.agents.editing.source import NAMED, SourceText, language_of, words
from arena.core.finding import CHECK, NO_CHANGE, TAMPERING
from arena.core.text import estimate_tokens, one_line
from arena.languages.outlines import Part

# How much other code is shown beside the target.
CONTEXT_TOKENS = 250
_SIGNATURE = re.compile(r"\b(param|arg|default|signature|async)|参数|默认|positional|keyword", re.I)


def question(clues: Clues, target: Target, blank: bool, material_tokens: int) -> str:
    """Write the question.

    With `blank`, the body is not shown: a small model tends to copy what it sees.
    """
    task = clues.brief.task
    name = target.part.name if target.part else target.name
    ask = {"part": "rewrite" if blank else "mend"}.get(target.scope, target.scope)
    if target.prose and target.scope == "create":
        ask = "prose"
    return asking.paragraphs(
        *asking.materials(task, material_tokens),
        *_references(clues, target),
        _shown(clues, target, blank),
        prompts.TASK.format(text=asking.fit(task.text, 600)),
        *_failure(clues, with_errors=not blank and target.scope not in ("add", "create")),
        _findings(clues),
        prompts.ASKS[ask].format(name=name, path=target.path, language=asking.language(task)),
    )


def prefill(clues: Clues, target: Target) -> str:
    source = clues.source(target.path)
    if target.prose:
        return "# " if target.scope == "create" and target.path.endswith(".md") else ""
    fence = f"```{_label(target.path)}\n"
    if target.part:
        return fence + _opening(clues, source, target.part)
    if target.scope == "add" and not source.of_kind("class"):
        return fence + f"{source.traits.function_keyword} {target.name}("
    return fence


def can_blank(clues: Clues, target: Target) -> bool:
    """Tell whether the target is a short function, with failing tests to rewrite it from."""
    part = target.part
    return bool(part and part.head < part.body and part.end - part.body <= 12 and clues.failed)


def _opening(clues: Clues, source: SourceText, part: Part) -> str:
    """Start the reply with the signature and docstring, unless they may be wrong."""
    owner = source.class_of(part)
    lines = source.lines[owner.head : max(owner.doc, owner.head + 1)] if owner else []
    signature = "\n".join(source.lines[part.head : part.doc])
    mutable_default = re.search(r"=\s*[\[{]", signature) and source.language == "python"
    suspect = mutable_default or _SIGNATURE.search(clues.brief.task.text + " ".join(clues.errors))
    if part.body > part.head and not suspect:
        return "\n".join((*lines, *source.lines[part.start : part.body]))
    head = source.lines[part.head]
    named = re.search(rf"\b{re.escape(part.name)}\b", head)
    opening = head[: named.end()] if named else ""
    return "\n".join((*lines, *source.lines[part.start : part.head], opening))


def _shown(clues: Clues, target: Target, blank: bool) -> str:
    source = clues.source(target.path)
    if target.scope == "create" or not source.text.strip():
        return ""
    if target.scope == "lines":
        lines = source.lines[slice(*target.span)]
    elif target.scope == "file":
        lines = source.lines
    else:
        lines = _around(source, target.part, blank)
    text = "\n".join(lines).strip("\n")
    return prompts.SHOWN.format(path=target.path, language=_label(target.path), text=text)


def _around(source: SourceText, part: Part | None, blank: bool) -> list[str]:
    """Show the definition, with as much as fits of what it uses."""
    used = words(source.code(part)) if part else words(source.text)
    rows = set(range(part.start, part.body if blank else part.end)) if part else set()
    starts = {part.start} if part else set()
    near = [p for p in source.of_kind("import") if used.intersection(p.binds)]
    others = [p for p in source.of_kind(*NAMED) if p != part and p.name != "module.exports"]
    near += [
        p
        for p in others
        if part and p.owner == part.owner and p.name in ("__init__", "constructor")
    ]
    near += [p for p in others if p.name in used and not (part and p.name == part.owner)]
    room = CONTEXT_TOKENS
    for other in dict.fromkeys(near):
        if (size := estimate_tokens(source.code(other))) <= room:
            room -= size
            rows |= set(range(other.start, other.end))
            starts.add(other.start)
    for owner in source.of_kind("class"):
        if any(owner.start < start < owner.end for start in starts):
            rows |= set(range(owner.head, max(owner.doc, owner.head + 1)))
            rows |= set() if source.language == "python" else {owner.end - 1}
    # The comment above a function often says what it should do.
    above = part.start - 1 if part else -1
    while above >= 0 and re.match(r"\s*(#|//|/?\*)", source.lines[above]) and len(rows) < 80:
        rows.add(above)
        above -= 1
    lines = []
    for row in sorted(rows):
        lines += [""] * (row - 1 not in rows) + [source.lines[row]]
    return lines


def _references(clues: Clues, target: Target) -> list[str]:
    """Show other files that the task names, such as the code that a guide is to describe."""
    names = [*clues.brief.files, *clues.paths_in(clues.brief.task.text)]
    names = [n for n in dict.fromkeys(names) if n != target.path and not clues.judges(n)]
    texts = [(name, text) for name in names if (text := clues.files.text(name).strip())][:2]
    return [
        prompts.SHOWN.format(path=name, language=_label(name), text=asking.fit(text, 400))
        for name, text in texts
        if target.scope in ("create", "file")
    ]


def _failure(clues: Clues, with_errors: bool) -> list[str]:
    said = []
    tests = clues.failing_tests[:2]
    if unseen := [code for _, code in tests if not _is_quoted(code, clues.brief.task.text)]:
        code = "\n".join(asking.fit(textwrap.dedent(code), 120) for code in unseen)
        said.append(prompts.FAILING_TEST.format(language=_label(tests[0][0]), text=code))
    if clues.errors and (with_errors or not tests):
        said.append(prompts.FAILURE.format(text="\n".join(clues.errors[:3])))
    return said


def _is_quoted(test: str, task: str) -> bool:
    """Whether the task holds the test's body already. A small model reads slowly."""
    lines = [line.strip() for line in test.split("\n") if not line.lstrip().startswith("def ")]
    return any(lines) and all(line in task for line in lines)


def _findings(clues: Clues) -> str:
    """List the findings, less those that only repeat the failure."""
    findings = [f for f in clues.brief.findings if f.kind not in (TAMPERING, NO_CHANGE)]
    lines = [
        one_line(f"- {f.title} {f'`{f.quote}`' if f.quote else ''} {f.expected or ''}", 240)
        for f in findings
        if f.kind != CHECK or f.line or not clues.errors
    ]
    return prompts.FINDINGS.format(text="\n".join(lines[:3])) if lines else ""


def _label(path: str) -> str:
    return language_of(path) or PurePosixPath(path).suffix[1:]
