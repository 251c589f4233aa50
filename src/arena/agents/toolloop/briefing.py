"""Builds a tool loop's first message: the brief, and what the model would first ask to read.

Each call sends the whole conversation again, so a file shown here costs less than a `read`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from arena.agents import asking, prompts
from arena.agents.editing.clues import CODE, Clues, module_of, spelt
from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.source import words
from arena.agents.toolloop.tools import Toolbox, listing
from arena.core.protocols import Brief
from arena.core.text import estimate_tokens
from arena.formats.markdown import code, fenced

MOST_LISTED = 80
# A file shown in vain is paid for in every call, so only a few short ones are.
MOST_SHOWN = 3
SHOWN_TOKENS = 2000
_MOST_OPENED = 20
# In a larger project a module's name says little, and finding the tests takes long.
_MOST_FILES = 5000
_TASK_CHARACTERS = 4000


@dataclass(frozen=True)
class Briefing:
    text: str
    # It names every file, which leaves `list` nothing to add.
    is_whole: bool = False


def briefing(brief: Brief, files: CheckoutFiles, box: Toolbox, room: int) -> Briefing:
    text = asking.fit(brief.text, room // 3)
    if not box.offers("list"):
        return Briefing(text)
    clues = Clues(brief, files)
    names = asking.fit(listing(clues.names, ".", MOST_LISTED), room // 12)
    shown = _shown(clues, min(SHOWN_TOKENS, room // 12)) if box.offers("read") else []
    text = asking.paragraphs(text, prompts.LISTING.format(names=names), *shown)
    return Briefing(text, is_whole=names.split("\n") == clues.names)


def _shown(clues: Clues, tokens: int) -> list[str]:
    known = set(clues.names)
    names = [name for name in dict.fromkeys(_likely_files(clues)) if name in known]
    shown: list[str] = []
    for name in names[:_MOST_OPENED]:
        text = clues.files.text(name)
        if text in (material.text for material in clues.brief.task.materials):
            continue
        if text.strip() and (size := estimate_tokens(text)) <= tokens and len(shown) < MOST_SHOWN:
            shown.append(prompts.FILE.format(path=code(name), text=fenced(text, "")))
            tokens -= size
    return shown


def _likely_files(clues: Clues) -> Iterator[str]:
    """List likely files, the surest first. It searches none, so a large project stays cheap."""
    yield from clues.brief.files
    yield from clues.paths_in(clues.brief.task.text[:_TASK_CHARACTERS])
    yield from (name for name, _ in reversed(clues.places) if not clues.judges(name))
    yield from _under_test(clues)


def _under_test(clues: Clues) -> Iterator[str]:
    """Find the modules that the failing tests' files name and that define a wanted symbol."""
    if len(clues.names) > _MOST_FILES or not clues.failing_tests:
        return
    wanted = spelt(clues.brief.task.text).union(*(words(test) for _, test in clues.failing_tests))
    said = words("\n".join(clues.source(name).text for name in dict(clues.failing_tests)))
    sources = (name for name in clues.names if name.endswith(CODE))
    modules = [name for name in sources if module_of(name) in said and not clues.judges(name)]
    for name in modules[:_MOST_OPENED]:
        is_short = estimate_tokens(clues.source(name).text) <= SHOWN_TOKENS
        if is_short and any(part.name in wanted for part in clues.source(name).parts):
            yield name
