"""Finds the faulty lines of the fix's parent, and where they stand at a baseline."""

from collections.abc import Sequence
from dataclasses import replace

from arena.trace import source
from arena.trace.lineage import Lineage, Step
from arena.trace.matching import Matcher
from arena.trace.records import Location, Spot
from arena.trace.repository import Commit, Repository, readable
from arena.trace.sites import Seed, Site

_MOST_SEARCHED = 12
_NEIGHBOURS = 6
_ALIKE = 0.4


def locate(
    repo: Repository, fix: Commit, sites: Sequence[Site], lineage: Lineage, baseline: str | None
) -> dict[Seed, Location]:
    total = sum(site.weight for site in sites)
    found = {
        seed: Location(
            _spot(seed.path, seed.line, seed.text),
            "changed" if seed.role == "changed" else "guarded",
            site.function,
            round(seed.weight / total, 4),
        )
        for site in sites
        for seed in site.seeds
        if seed.faulty
    }
    if baseline is None or not found:
        return found
    spots = _Baseline(repo, fix.parents[0], baseline).spots(sites, lineage)
    return {
        seed: replace(location, at_baseline=spots.get(seed), in_baseline=seed in spots)
        for seed, location in found.items()
    }


def ordered(located: dict[Seed, Location], sites: Sequence[Site]) -> tuple[Location, ...]:
    """Sort locations best first, each line once, with those that the baseline lacks last."""
    own = [located[seed] for site in sites for seed in site.seeds if seed.faulty]
    own.sort(key=lambda location: (location.in_baseline is False, -location.weight))
    unique: dict[tuple[str, int, bool | None], Location] = {}
    for location in own:
        unique.setdefault((location.file, location.line, location.in_baseline), location)
    return tuple(unique.values())


def _spot(path: str, line: int, text: str) -> Spot:
    return Spot(path, line, readable(text).removeprefix("\ufeff")[:1000])


class _Baseline:
    def __init__(self, repo: Repository, parent: str, baseline: str) -> None:
        self._repo, self._parent, self._baseline = repo, parent, baseline
        self._files: dict[tuple[str, str], list[str]] = {}
        self._past: dict[str, bool] = {}

    def spots(self, sites: Sequence[Site], lineage: Lineage) -> dict[Seed, Spot]:
        seeds = [seed for site in sites for seed in site.seeds if seed.faulty]
        found: dict[Seed, Spot] = {}
        for path in dict.fromkeys(seed.path for seed in seeds):
            found |= self._by_diff(path, [seed for seed in seeds if seed.path == path])
        for seed in seeds:
            if seed not in found and (spot := self._by_lineage(seed, lineage.steps.get(seed, []))):
                found[seed] = spot
        lost = sorted((seed for seed in seeds if seed not in found), key=lambda s: -s.weight)
        found |= self._by_search(lost[:_MOST_SEARCHED])
        mended = {seed for site in sites if self._mended(site, found) for seed in site.seeds}
        return {seed: spot for seed, spot in found.items() if seed not in mended}

    def _lines(self, commit: str, path: str) -> list[str]:
        if (commit, path) not in self._files:
            self._files[commit, path] = self._repo.lines(commit, path) or []
        return self._files[commit, path]

    def _by_diff(self, path: str, seeds: list[Seed]) -> dict[Seed, Spot]:
        name: str | None = path
        if not self._lines(self._baseline, path):
            name = self._repo.former_name(self._baseline, self._parent, path)
        if name is None:
            return {}
        lines = self._lines(self._baseline, name)
        diffs = self._repo.diff(self._baseline, self._parent, {name, path})
        if len(diffs) > 1 or any(diff.binary for diff in diffs):
            return {}
        matcher = Matcher(diffs[0]) if diffs else None
        found = {}
        for seed in seeds:
            line = matcher.unchanged(seed.line) if matcher else seed.line
            if line is None and matcher and (match := matcher.former(seed.line)):
                line = match.line if _still_risky(seed, match.text) else None
            if line is not None and line <= len(lines):
                found[seed] = _spot(name, line, lines[line - 1])
        return found

    def _by_lineage(self, seed: Seed, steps: Sequence[Step]) -> Spot | None:
        """Find a line that was edited and moved, by its last form in the baseline's history."""
        step = next((step for step in steps if self._precedes(step.commit)), None)
        if step is None or not _still_risky(seed, step.after):
            return None
        # A rename that changes no line leaves no step, so the later names are tried too.
        for path in dict.fromkeys(one.path for one in steps[steps.index(step) :: -1]):
            lines = self._lines(self._baseline, path)
            same = [number for number, text in enumerate(lines, 1) if text == step.after]
            likeness = {number: self._likeness(seed, path, number) for number in same}
            best = max(likeness, key=likeness.__getitem__, default=None)
            if best and likeness[best] >= _ALIKE:
                return _spot(path, best, step.after)
        return None

    def _precedes(self, commit: str) -> bool:
        if commit not in self._past:
            self._past[commit] = self._repo.is_ancestor(commit, self._baseline)
        return self._past[commit]

    def _by_search(self, seeds: list[Seed]) -> dict[Seed, Spot]:
        """Find a line that moved between files, by its text and its neighbours."""
        seeds = [seed for seed in seeds if len(seed.text.strip()) >= 12]
        texts = [seed.text.strip() for seed in seeds]
        hits = self._repo.grep(self._baseline, texts) if texts else []
        found = {}
        for seed in seeds:
            # A twin that still stands in the parent is other code, not this code's earlier home.
            same = [
                (path, line, text)
                for path, line, text in [h for h in hits if h[2].strip() == seed.text.strip()][:20]
                if path != seed.path and text not in self._lines(self._parent, path)
            ]
            likeness = {hit: self._likeness(seed, hit[0], hit[1]) for hit in same}
            best = max(likeness, key=likeness.__getitem__, default=None)
            if best and likeness[best] >= _ALIKE:
                found[seed] = _spot(*best)
        return found

    def _likeness(self, seed: Seed, path: str, line: int) -> float:
        here = source.names(_around(self._lines(self._parent, seed.path), seed.line, _NEIGHBOURS))
        there = source.names(_around(self._lines(self._baseline, path), line, _NEIGHBOURS))
        return len(here & there) / (min(len(here), len(there)) or 1)

    def _mended(self, site: Site, found: dict[Seed, Spot]) -> bool:
        """Tell whether the fix's new lines already stand there, as they do after a backport."""
        seed = next((seed for seed in site.seeds if seed in found), None)
        if seed is None:
            return False
        reach, spot = len(site.added) + len(site.removed) + 20, found[seed]
        before = _around(self._lines(self._parent, seed.path), seed.line, reach + 20)
        new = set(map(source.squeezed, site.added)) - set(map(source.squeezed, before))
        there = _around(self._lines(self._baseline, spot.file), spot.line, reach)
        return bool(new) and new <= set(map(source.squeezed, there))


def _around(lines: list[str], number: int, reach: int) -> list[str]:
    return lines[max(0, number - 1 - reach) : number + reach]


def _still_risky(seed: Seed, text: str) -> bool:
    """Tell whether an older form of a line still holds what the fix changes."""
    return len(seed.risky & source.tokens(text)) * 2 >= len(seed.risky)
