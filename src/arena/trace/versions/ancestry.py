"""Answers many questions of ancestry from one walk of the commit graph."""

from collections.abc import Iterable, Sequence

from arena.trace.repository import Repository


class Ancestry:
    """Knows which of some commits, the tips, descend from each commit."""

    def __init__(self, repo: Repository, tips: Sequence[str], walked: Sequence[str] = ()) -> None:
        """If `walked` is given, only the tips that those commits lead to are reached."""
        self._bits = {tip: 1 << at for at, tip in enumerate(dict.fromkeys(tips))}
        self._heirs = dict(self._bits)
        # When each tip that was reached was committed.
        self.times: dict[str, int] = {}
        flags = ("--topo-order", "--timestamp", "--parents", "--ignore-missing", "--stdin")
        starts = "".join(f"{tip}\n" for tip in walked or tips).encode()
        for line in repo.git.objects("rev-list", *flags, stdin=starts).text.splitlines():
            time, commit, *parents = line.split()
            if commit in self._bits:
                self.times[commit] = int(time)
            bits = self._heirs.get(commit, 0)
            for parent in parents:
                self._heirs[parent] = self._heirs[parent] | bits if parent in self._heirs else bits

    def holds(self, tip: str, commit: str) -> bool:
        """Tell whether `commit` is the tip or one of its ancestors."""
        return bool(self._heirs.get(commit, 0) & self._bits[tip])

    def first_held(self, tip: str, commits: Iterable[str]) -> str | None:
        return next((commit for commit in commits if self.holds(tip, commit)), None)

    def beside(self, tip: str) -> list[str]:
        """List the tips on other branches: neither before this one nor after it."""
        return [one for one in self.times if not (self.holds(one, tip) or self.holds(tip, one))]

    def age(self, tip: str) -> tuple[int, int]:
        """Give a key that sorts tips oldest first, even those made in the same second."""
        return self.times[tip], -self._heirs[tip].bit_count()


def named_commits(repo: Repository, *prefixes: str) -> dict[str, str]:
    """Map the short names of refs to their commits, in the order of version numbers."""
    fields = "--format=%(objectname) %(symref) %(refname:strip=2)"
    listed = repo.git.refs("for-each-ref", "--sort=v:refname", fields, *prefixes).text
    rows = [line.split(" ") for line in listed.split("\n")[:-1]]
    asked = "".join(f"{id}^{{commit}}\n" for id, _, _ in rows).encode()
    peeled = repo.git.objects("cat-file", "--batch-check=%(objectname)", stdin=asked).text
    # A tag may name a tree or a blob.
    pairs = zip(rows, peeled.splitlines(), strict=True)
    return {name: id for (_, alias, name), id in pairs if not alias and not id.endswith("missing")}
