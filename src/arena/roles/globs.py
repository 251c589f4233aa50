"""Matches paths against a lesson's `files`, which are written as in .gitignore."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import product
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


def match(globs: tuple[str, ...], paths: Iterable[str]) -> bool:
    return bool(globs) and any(map(_spec(globs).match_file, paths))


def are_valid(globs: tuple[str, ...]) -> bool:
    try:
        match(globs, ())
    except (ValueError, re.error):
        return False
    return True


def exactly(path: str) -> str:
    return "/" + "".join(f"\\{c}" if c in "\\*?[] " else c for c in path)


def are_exact(globs: tuple[str, ...]) -> bool:
    """Tell whether each glob names one file, as those from `exactly` do."""
    return bool(globs) and all(re.fullmatch(r"/(\\.|[^*?\\])+(?<!/)", glob) for glob in globs)


def of_same_type(path: str) -> str:
    suffix = PurePosixPath(path).suffix
    return f"*{suffix}" if suffix[1:].isalnum() else exactly(path)


@lru_cache(maxsize=4096)
def _spec(globs: tuple[str, ...]) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    # A header's list is parted at commas, also at those inside braces.
    typed = re.findall(r"(?:\{[^{}]*\}|[^,])+", ",".join(globs))
    return GitIgnoreSpec.from_lines(one for glob in typed for one in _readings(glob))


def _readings(glob: str) -> Iterator[str]:
    """Give each thing that a glob may mean, since a lesson that matches nothing is passed over."""
    # `*.py *.pyi` is two globs, and `My Notes/` is one.
    for part in dict.fromkeys([glob, *re.split(r"(?<!\\)[\s;；]+", glob)]):
        pieces = re.split(r"\{([^{}]*,[^{}]*)\}", part, maxsplit=2)
        choices = (piece.split(",") if at % 2 else [piece] for at, piece in enumerate(pieces))
        for one in map("".join, product(*choices)):
            for spelt in (one, one.replace("\\", "/"), re.sub(r"(?<!\\)\[", r"\\[", one)):
                yield spelt.removeprefix("./")
