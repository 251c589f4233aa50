"""Finds the tags that hold a fault: those that descend from its origin and not from its fix."""

from collections.abc import Sequence

from arena.trace.repository import Repository

_FIELDS = "%(objectname) %(*objectname) %(refname:strip=2)"


class Releases:
    """Walks the commit graph once, to know which tags descend from each commit."""

    def __init__(self, repo: Repository, fix: str, baseline: str | None, blind: bool) -> None:
        listed = repo.git.refs(
            "for-each-ref", "--sort=v:refname", f"--format={_FIELDS}", "refs/tags"
        )
        rows = [line.split(" ") for line in listed.text.splitlines()]
        tags = [(name, peeled or direct) for direct, peeled, name in rows]
        tips = [fix, baseline or fix, *([] if blind else [commit for _, commit in tags])]
        flags = ("--topo-order", "--timestamp", "--parents", "--ignore-missing", "--stdin")
        walk = repo.git.objects("rev-list", *flags, stdin="\n".join([*tips, ""]).encode()).text
        # Bit 0 stands for the baseline and bit n for the nth tag: who descends from this commit.
        self._heirs = {baseline: 1} if baseline else {}
        for bit, (_, commit) in enumerate(tags, 1):
            self._heirs[commit] = self._heirs.get(commit, 0) | 1 << bit
        times = self._inherit(walk, {commit for _, commit in tags})
        reached = [(bit, name, c) for bit, (name, c) in enumerate(tags, 1) if c in times]
        reached.sort(key=lambda tag: (times[tag[2]], -self._heirs[tag[2]].bit_count()))
        self._tags = [(bit, name) for bit, name, _ in reached]
        self._fixed = self._heirs.get(fix, 0)

    def affected(self, origin: str) -> Sequence[str]:
        """List the tags that hold the fault, oldest first by the time of the tagged commit."""
        bits = self._heirs.get(origin, 0) & ~self._fixed
        return [name for bit, name in self._tags if bits >> bit & 1]

    def in_baseline(self, commit: str) -> bool:
        return bool(self._heirs.get(commit, 0) & 1)

    def _inherit(self, walk: str, tagged: set[str]) -> dict[str, int]:
        heirs, times = self._heirs, {}
        for line in walk.splitlines():
            time, commit, *parents = line.split()
            if commit in tagged:
                times[commit] = int(time)
            if bits := heirs.get(commit):
                for parent in parents:
                    heirs[parent] = heirs[parent] | bits if parent in heirs else bits
        return times
