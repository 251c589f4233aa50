"""Says whether each revision is affected by a fault, is fixed or never had it, and why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Literal

from arena.core.errors import SetupError, UsageError
from arena.core.text import one_line
from arena.trace.lineage import Lineage
from arena.trace.locations import locate
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.trace.sites import Site, find_sites
from arena.trace.versions.ancestry import Ancestry, named_commits
from arena.trace.versions.backports import Backports
from arena.trace.versions.copies import copies

State = Literal["affected", "fixed", "unaffected", "unknown"]
Verdict = tuple[State, str]

ALL_REFS = ("refs/tags", "refs/heads", "refs/remotes")
# A wrong `unaffected` is the costly error. A guess clears a revision only if the likeliest origin
# has this much belief, or the other candidates in the revision's history have less than that.
_SURE, _DOUBT = 0.8, 0.02


@dataclass(frozen=True)
class Affects:
    rev: str
    state: State
    why: str


def revisions(repo: Repository, names: Sequence[str]) -> dict[str, str]:
    """Resolve names, of which each may be a pattern for tags and branches."""
    found = {}
    for name in names:
        if "*" not in name and "?" not in name:
            found[name] = repo.resolve(name)
            continue
        refs = named_commits(repo, *ALL_REFS)
        matches = {ref: refs[ref] for ref in refs if fnmatchcase(ref, name)}
        if not matches:
            raise UsageError(f"`{one_line(name)}` matches no tag or branch", "See `git tag`")
        found |= matches
    return found


def affects(repo: Repository, found: Trace, named: Mapping[str, str]) -> list[Affects]:
    states = States(repo, found, list(named.values()))
    return [Affects(name, *states.of(commit)) for name, commit in named.items()]


class States:
    """Judges some commits, the tips, by their history and then by their code."""

    def __init__(self, repo: Repository, found: Trace, tips: Sequence[str]) -> None:
        self._repo, self._found, self._fix = repo, found, repo.commit(found.fix)
        # Origins that the user gave are all certain. Otherwise there is one best guess.
        certain = [origin.commit for origin in found.introduced if origin.confidence == 1]
        origins = certain or [origin.commit for origin in found.introduced[:1]]
        self.ancestry = Ancestry(repo, [found.fix, *origins, *tips])
        self.backports = Backports(repo, self._fix, self.ancestry)
        # Each origin and each copy of one, with the origin that it stands for.
        self.origins = {origin: origin for origin in origins}
        for origin in origins:
            beside = (tip for tip in self.backports.tips if not self.ancestry.holds(tip, origin))
            if lacking := {tip: self.ancestry.times[tip] for tip in beside}:
                self.origins |= dict.fromkeys(copies(repo, repo.commit(origin), lacking), origin)
        self._standing: dict[str, bool] = {}

    def of(self, tip: str) -> Verdict:
        if self.ancestry.holds(tip, self._fix.id):
            return self._after_fix(tip)
        if self.ancestry.holds(self._fix.id, tip):
            return self._by_origin(tip)
        try:
            return self._by_backport(tip) or self._on_branch(tip)
        except SetupError as error:
            return "unknown", error.cause

    def _after_fix(self, tip: str) -> Verdict:
        holds, contents = f"it holds the fix, {self._fix.id[:12]}", self.backports.contents
        if contents.at(tip).forms - {"absent"} != {"before"}:
            return "fixed", holds
        if contents.is_as_before(tip):
            return "affected", f"{holds}, but the code is back as it was before"
        # A better fix often takes the first one back.
        return "unknown", f"{holds}, but the old lines are back, beside other changes"

    def _by_backport(self, tip: str) -> Verdict | None:
        content, copy = self.backports.contents.at(tip), self.backports.copy_in(tip)
        if copy and self.backports.has_fix(tip):
            how = "a backport" if self.backports.copies[copy] else "an adapted backport"
            return "fixed", f"it holds {copy[:12]}, {how} of the fix"
        if copy and content.is_unmended:
            return "affected", f"{copy[:12]} is a backport, but leaves the faulty code as it was"
        if content.is_partly_mended and (copy or self._origin_in(tip)):
            return "affected", "it has only part of the fix"
        if content.is_mended and (self._origin_in(tip) or not self._was_mended(tip)):
            return "fixed", "its code has the fix's changes"
        return None

    def _by_origin(self, tip: str) -> Verdict:
        if held := self._origin_in(tip):
            origin = self._described(self.origins[held])
            what = origin if held == self.origins[held] else f"{held[:12]}, a copy of {origin}"
            return "affected", f"it holds {what}, and not the fix"
        if not self.origins:
            return "unknown", "it lacks the fix, and no origin was found"
        if self._is_cut_short(tip):
            return "unknown", "it lacks the fix, and this shallow clone hides where it branched off"
        return self._before_origin(tip)

    def _before_origin(self, tip: str) -> Verdict:
        lacks = f"it lacks {self._described(next(iter(self.origins)))}"
        confidence = self._found.introduced[0].confidence
        if confidence == 1:
            return "unaffected", lacks
        if self.backports.contents.at(tip).is_mended:
            return "unaffected", f"{lacks}, and its code is as the fix leaves it"
        others = [o for o in self._found.introduced if self.ancestry.holds(tip, o.commit)]
        doubt = sum(origin.confidence for origin in others)
        if confidence < _SURE and doubt >= _DOUBT:
            such = f"such as {others[0].commit[:12]}. If you know the origin, give --origin"
            return "unknown", f"{lacks}, but holds other candidates ({doubt:.0%} in all), {such}"
        return "unaffected", f"{lacks}. That is a guess: if the fault is older, it may be here"

    def _on_branch(self, tip: str) -> Verdict:
        """Go by history, unless the branch itself has brought in or changed the faulty code."""
        state, why = self._by_origin(tip)
        fork, has = self._fork(tip), self._has_faulty_code(tip)
        had = fork is not None and self._has_faulty_code(fork)
        if state != "affected" and has and not had:
            return "affected", "it has the faulty code, though not the origin's commit"
        if state != "affected" and fork is None:
            return "unknown", "it shares no history with the fix, and the faulty code was not found"
        if state == "affected" and fork and had and not has:
            if self._is_removed(fork, tip):
                return "fixed", "it had the faulty code, which has been removed"
            return (
                "unknown",
                "it had the faulty code, and has changed it in another way than the fix",
            )
        return state, why

    def _origin_in(self, tip: str) -> str | None:
        return self.ancestry.first_held(tip, self.origins)

    def _described(self, origin: str) -> str:
        chance = next(one.confidence for one in self._found.introduced if one.commit == origin)
        if chance == 1:
            return f"the origin, {origin[:12]}"
        return f"the likeliest origin, {origin[:12]} ({chance:.0%})"

    def _fork(self, tip: str) -> str | None:
        return self._repo.git.objects("merge-base", tip, self._fix.id).text.strip() or None

    def _is_cut_short(self, tip: str) -> bool:
        """Tell whether the tip's history stops at a commit that the fix's does not lead to."""
        edges = (edge for edge in self._repo.git.cut_at() if self.ancestry.holds(tip, edge))
        return any(not self.ancestry.holds(self._fix.id, edge) for edge in edges)

    def _was_mended(self, tip: str) -> bool:
        """Tell whether the code stood as after the fix when the branch began, as with a revert."""
        fork = self._fork(tip)
        return fork is not None and self.backports.contents.at(fork).is_mended

    def _is_removed(self, fork: str, tip: str) -> bool:
        """Tell whether the fixed functions are gone, and not just moved or renamed."""
        then, now = (self.backports.contents.at(one).forms for one in (fork, tip))
        # An old branch may have the code in a function of another name, and so seem to lack it.
        if then == {"absent"} or now != {"absent"}:
            return False
        lines = [seed.text.strip() for site in self._sites for seed in site.seeds if seed.faulty]
        names = [site.function for site in self._sites if site.function]
        return not self._repo.grep(tip, [*names, *lines])

    @cached_property
    def _sites(self) -> list[Site]:
        return find_sites(self._repo, self._fix)

    def _has_faulty_code(self, commit: str) -> bool:
        if commit not in self._standing:
            forms = self.backports.contents.at(commit).forms
            self._standing[commit] = "before" in forms or self._has_faulty_lines(commit)
        return self._standing[commit]

    def _has_faulty_lines(self, commit: str) -> bool:
        """Look for most of the faulty lines in other surroundings, or with small edits."""
        places = locate(self._repo, self._fix, self._sites, Lineage(), commit).values()
        return sum(place.weight for place in places if place.in_baseline) > 0.5
