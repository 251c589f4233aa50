"""Finds a project's instructions for agents: AGENTS.md and CLAUDE.md, in any folder."""

from pathlib import PurePosixPath

from arena.agents import asking, prompts
from arena.agents.editing.files import CheckoutFiles

_NAMES = ("AGENTS.md", "CLAUDE.md")


class Instructions:
    def __init__(self, files: CheckoutFiles, tokens: int) -> None:
        self._files, self._tokens = files, tokens
        self._told: set[str] = set()

    def for_file(self, path: str) -> list[str]:
        """Give those of the file's folder and the folders above it that were not given yet."""
        found = []
        for folder in reversed(PurePosixPath(path).parents):
            for name in (str(folder / name) for name in _NAMES):
                # One of the two is often a link to the other.
                if (text := self._files.text(name).strip()) and text not in self._told:
                    self._told.add(text)
                    shown = asking.fit(text, self._tokens)
                    found.append(prompts.INSTRUCTIONS.format(path=name, text=shown))
        return found
