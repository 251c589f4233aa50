"""Finds the branches that have a fix although they do not descend from it."""

from collections.abc import Sequence
from functools import cached_property

from arena.trace.repository import Commit, Repository
from arena.trace.versions.ancestry import Ancestry
from arena.trace.versions.content import Contents
from arena.trace.versions.copies import copies


class Backports:
    def __init__(self, repo: Repository, fix: Commit, ancestry: Ancestry) -> None:
        """The fix must be one of the ancestry's tips."""
        self._repo, self._fix, self._ancestry = repo, fix, ancestry
        self.tips: Sequence[str] = ancestry.beside(fix.id)
        self.copies = copies(repo, fix, {tip: ancestry.times[tip] for tip in self.tips})
        self._own_contents: dict[str, Contents] = {}

    @cached_property
    def contents(self) -> Contents:
        return Contents(self._repo, self._fix)

    def copy_in(self, tip: str) -> str | None:
        """Find a copy of the fix that a tip holds, and has not taken back."""
        held = (copy for copy in self.copies if self._ancestry.holds(tip, copy))
        return next((copy for copy in held if self._stands(copy, tip)), None)

    def has_fix(self, tip: str) -> bool:
        """Tell whether a tip on another branch has the fix's code, or a copy that still stands."""
        content = self.contents.at(tip)
        if content.is_mended or "before" in content.forms:
            return content.is_mended
        return self.copy_in(tip) is not None

    def _stands(self, copy: str, tip: str) -> bool:
        if copy not in self._own_contents:
            commit = self._repo.commit(copy)
            if not commit.parents:
                return False
            self._own_contents[copy] = Contents(self._repo, commit)
        return not self._own_contents[copy].at(tip).is_unmended
