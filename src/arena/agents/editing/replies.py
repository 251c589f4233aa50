"""Turns a reply that holds a whole function or file into the file's new text."""

import re
from pathlib import PurePosixPath

from arena.agents.editing import focus
from arena.agents.editing.clues import Clues
from arena.agents.editing.fences import Block, blocks, unwrapped
from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.focus import Target
from arena.agents.editing.imports import with_imports
from arena.agents.editing.source import (
    NAMED,
    SourceText,
    indentation,
    is_test_name,
    language_of,
    words,
)
from arena.agents.editing.splice import elides, read_reply, splice
from arena.agents.editing.textfile import EditError, split_lines
from arena.core.protocols import Brief

_SCRIPT = re.compile(r"\b(prints?|script|cli|command|program|main)\b|打印|脚本|命令行|程序", re.I)
_EXAMPLE = re.compile(r"print\(|console\.(log|assert)\(|assert\b|(test|it|describe)\(|if __name__")
_NOT_FILES = ("diff", "patch", "console", "output", "text", "shell", "bash", "sh")
# A final reply this long is the piece that was asked for, not a summary of it.
_PIECE_CHARACTERS = 600


def applied(clues: Clues, target: Target, reply: str) -> str | None:
    """Give the target file's new text; None if the reply holds nothing that can be used."""
    source = clues.source(target.path)
    if target.prose:
        codes = [unwrapped(reply)]
    else:
        found = blocks(reply)
        codes = [block.code for block in found] if found else [reply] if source.language else []
    # Asked for "the file only", a small model may give its name.
    codes = [code for code in codes if code.strip() not in ("", target.path)]
    texts = [text for code in codes if (text := _placed(clues, target, code))]
    # A reply may show the old code before the new.
    return next((text for text in texts if text != source.text), texts[0] if texts else None)


def _placed(clues: Clues, target: Target, code: str) -> str | None:
    source = clues.source(target.path)
    if target.scope == "lines":
        result = _with_lines(source, target.span, code)
    elif target.part:
        result = splice(source, code, only=[target.part.key])
    elif target.scope == "add":
        result = splice(source, code, only=[], wanted=[target.name])
    else:
        result = _whole(clues, target.path, code)
    return result.text if result else None


def _with_lines(source: SourceText, span: tuple[int, int], code: str) -> SourceText | None:
    old, new = source.lines[slice(*span)], split_lines(code.strip("\n"))
    if elides(code, "\n".join(old)):
        return None
    if not indentation(new[0]):
        new = [line and indentation(old[0]) + line for line in new]
    result = source.changed([(*span, new)])
    return result if result.parses or not source.parses else None


def _whole(clues: Clues, path: str, code: str) -> SourceText | None:
    """Splice where that is possible: a model that retypes a file forgets parts of it."""
    source, task = clues.source(path), clues.brief.task.text
    spliced = None
    if source.of_kind("function"):
        spliced = splice(source, code, wanted=words(task) | set(clues.missing))
        if spliced and spliced.lines != source.lines:
            return spliced
    if elides(code, source.text):
        return None
    reply = read_reply(source.language, code) if source.language else None
    if reply is None:
        # Its syntax may be newer than our parser's, or of a language that we do not parse.
        return None if source.parses else SourceText(source.language, code)
    if not clues.judges(path):
        reply = _without_examples(reply, source, bool(_SCRIPT.search(task)))
    functions = [{part.key for part in s.of_kind("function")} for s in (source, reply)]
    if functions[0] and not _retypes_all(source, reply):
        return spliced
    if not reply.parts or (source.of_kind("other") and not reply.of_kind("other")):
        return spliced
    return with_imports(reply, reply.text, source)


def _retypes_all(source: SourceText, reply: SourceText) -> bool:
    keys = [{part.key for part in s.of_kind(*NAMED)} for s in (source, reply)]
    return keys[0] <= keys[1] and bool(source.of_kind("other") or reply.of_kind("import"))


def _without_examples(reply: SourceText, source: SourceText, is_script: bool) -> SourceText:
    known = {part.key for part in source.of_kind(*NAMED)}
    runs = is_script or bool(source.of_kind("other")) or not reply.of_kind("function", "class")
    top = [part for part in reply.parts if not part.owner]
    stray = [part for part in top if is_test_name(part.name) and part.key not in known]
    if not runs:
        stray += [p for p in top if p.kind == "other" and _EXAMPLE.search(reply.code(p))]
        # The variables of those examples: set after the last definition, and used by none.
        definitions = [p for p in top if p.kind in ("function", "class") and p not in stray]
        used = words("\n".join(map(reply.code, definitions)))
        shown = words("\n".join(map(reply.code, stray)))
        stray += [
            part
            for part in top
            if part.kind == "value"
            and all(part.start > d.start for d in definitions)
            and part.key not in known
            if part.name in shown - used
        ]
    cuts = []
    for part in stray:
        start = part.start
        while start and re.match(r"(#|//|\s*$)", reply.lines[start - 1]):
            start -= 1
        cuts.append((start, part.end, ()))
    result = reply.changed(cuts)
    return result if result.parses else reply


def apply_final(text: str, brief: Brief, files: CheckoutFiles) -> list[str]:
    """Apply what a tool loop's last reply holds, when the model typed the work out instead."""
    found = [block for block in blocks(text) if block.closed and block.code.strip()]
    if not found and len(text) < _PIECE_CHARACTERS:
        return []
    clues = Clues(brief, files)
    likely = focus.new_files(clues) or focus.targets(clues)
    texts: dict[str, str] = {}
    if likely[0].prose and likely[0].scope == "create":
        piece = [block.code for block in found if block.info in ("markdown", "md")]
        texts[likely[0].path] = piece[0] if len(found) == len(piece) == 1 else unwrapped(text)
        found = []
    for block in found:
        for path in _homes(clues, block, likely):
            if (result := _whole(clues, path, block.code)) and _is_whole(
                clues.source(path), result
            ):
                if result.lines != SourceText("", files.text(path)).lines:
                    texts[path] = result.text
                    clues.assume(path, result)
                break
    try:
        return files.write(texts, retyped=True)
    except EditError:
        return []


def _homes(clues: Clues, block: Block, likely: list[Target]) -> list[str]:
    """List the files that a block may be meant for."""
    label = block.info.split(" ")[0].lower()
    if label in ("diff", "patch"):
        return []
    comment = re.match(r"(#|//) *\S+\.\w+\n", block.code)
    named = clues.paths_in(f"{block.info} {comment[0] if comment else ''} {block.lead}")
    paths = named[:1] if any(map(clues.judges, named[:1])) else [*named, *(t.path for t in likely)]
    return [
        path
        for path in dict.fromkeys(paths)
        if clues.may_write(path) and _suits(label, path, path in named)
        if not (clues.judges(path) and clues.failed)
    ]


def _suits(label: str, path: str, named: bool) -> bool:
    suffix = PurePosixPath(path).suffix[1:]
    spellings = {suffix, language_of(path), {"sh": "bash", "md": "markdown"}.get(suffix, suffix)}
    if label in spellings - {""} or (not label and language_of(path)):
        return True
    return (named and label not in _NOT_FILES and not language_of(path)) or label.endswith(path)


def _is_whole(source: SourceText, result: SourceText) -> bool:
    """Tell whether the code may replace the file, which a snippet that illustrates must not."""
    if result.of_kind("function", "class") or (not source.text and not source.language):
        return True
    if not source.text:
        return bool(result.parts)
    old = {line.strip() for line in source.lines} - {""}
    kept = old & {line.strip() for line in result.lines}
    return len(result.lines) >= len(source.lines) * 0.7 and len(kept) >= len(old) // 2
