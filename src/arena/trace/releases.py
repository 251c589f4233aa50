"""Finds the tags that hold a fault: those that descend from its origin and lack its fix."""

from collections.abc import Sequence

from arena.trace.repository import Repository
from arena.trace.versions.ancestry import Ancestry, named_commits
from arena.trace.versions.backports import Backports


class Releases:
    def __init__(self, repo: Repository, fix: str, baseline: str | None, blind: bool) -> None:
        tags, own = named_commits(repo, "refs/tags"), [fix, baseline or fix]
        self._baseline = baseline
        self._ancestry = ancestry = Ancestry(repo, [*own, *tags.values()], own if blind else ())
        mended = {tip for tip in ancestry.times if ancestry.holds(tip, fix)}
        if beside := set(ancestry.beside(fix)) & set(tags.values()):
            backports = Backports(repo, repo.commit(fix), ancestry)
            mended |= set(filter(backports.has_fix, beside))
        unfixed = [
            (n, tip) for n, tip in tags.items() if tip in ancestry.times and tip not in mended
        ]
        self._unfixed = sorted(unfixed, key=lambda tag: ancestry.age(tag[1]))

    def affected(self, origin: str) -> Sequence[str]:
        """List the tags that hold the fault, oldest first by the time of the tagged commit."""
        return [name for name, tip in self._unfixed if self._ancestry.holds(tip, origin)]

    def in_baseline(self, commit: str) -> bool:
        return self._baseline is not None and self._ancestry.holds(self._baseline, commit)
