"""Gathers evidence from the followed lines: which commits wrote, edited or came near them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from arena.trace import messages, source
from arena.trace.evidence.candidates import CandidateCommit
from arena.trace.lineage import Lineage, Step
from arena.trace.sites import Seed, Site

Found = Mapping[str, CandidateCommit]


def credit_lines(found: Found, lineage: Lineage, sites: Sequence[Site], topic: set[str]) -> None:
    seeds = [seed for site in sites for seed in site.seeds if lineage.steps.get(seed)]
    roles: dict[str, dict[Seed, float]] = defaultdict(dict)
    for seed in seeds:
        roles["fault" if seed.faulty else seed.role][seed] = seed.weight
        # In a wide fix, the lines that its subject speaks of are the ones that matter.
        if told := len(topic & messages.words(seed.text)):
            roles["told"][seed] = seed.weight * told**2
    for role, weights in roles.items():
        total = sum(weights.values())
        for seed, weight in weights.items():
            _credit(found, role, seed, lineage.steps[seed], weight / total)
    _note_writers(found, lineage, roles["fault"])
    _presence(found, lineage, roles["fault"])
    _undoing(found, lineage, sites)
    _kinds_of_edit(found, lineage, roles["fault"])
    _reach(found, lineage, sites)


def _credit(found: Found, role: str, seed: Seed, steps: Sequence[Step], share: float) -> None:
    edits = [step for step in steps if not _cosmetic(step)]
    arrivals = [step for step in steps if step.moved or step.before is None]
    marks = {
        "blame": steps[:1],
        "last": edits[:1],
        "edit": edits,
        "arrived": arrivals[:1],
        "born": steps[-1:],
    }
    for mark, marked in marks.items():
        for step in marked:
            found[step.commit].features[f"{role}_{mark}"] += share
    for mark, wanted in (("tokens", source.tokens(seed.text)), ("risky", seed.risky)):
        for step, part in _authors(steps, wanted):
            found[step.commit].features[f"{role}_{mark}"] += share * part


def _note_writers(found: Found, lineage: Lineage, faulty: Iterable[Seed]) -> None:
    for seed in faulty:
        steps = lineage.steps[seed]
        authors = _authors(steps, seed.risky or source.tokens(seed.text))
        # Renaming one argument in a faulty line does not bring its risk.
        writers = [step for step, part in authors if part >= 0.5]
        for step in writers + [step for step in steps[-1:] if step.before is None]:
            found[step.commit].wrote[seed] = step


def _presence(found: Found, lineage: Lineage, faulty: Mapping[Seed, float]) -> None:
    total = sum(faulty.values())
    for id, alive in lineage.alive.items():
        own = [(weight / total, alive[seed]) for seed, weight in faulty.items() if seed in alive]
        if own:
            found[id].features["present"] = sum(share for share, _ in own)
            found[id].features["close"] = sum(share / (1 + gap / 4) for share, gap in own)
            found[id].features["all_present"] = len(own) == len(faulty)
            found[id].features["nearest"] = 1 / (1 + min(gap for _, gap in own) / 10)


def _kinds_of_edit(found: Found, lineage: Lineage, faulty: Mapping[Seed, float]) -> None:
    """Classify an edit: a changed operator or number brings a fault more often than a name."""
    total = sum(faulty.values())
    for seed, weight in faulty.items():
        for step in (step for step in lineage.steps[seed] if step.before is not None):
            before, after = source.tokens(step.before or ""), source.tokens(step.after)
            kinds = {
                "swaps": len(after) == len(before) and after != before,
                "extends": len(after) > len(before),
                "operators": any(not token[0].isalpha() for token in before ^ after),
            }
            for kind in filter(kinds.__getitem__, kinds):
                found[step.commit].features[kind] += weight / total


def _reach(found: Found, lineage: Lineage, sites: Sequence[Site]) -> None:
    """Measure how many of the fix's places a commit touched, as the origin mostly touched all."""
    reached: Counter[str] = Counter()
    for site in sites:
        seeds = [seed for seed in site.seeds if seed.role != "body"]
        reached.update({step.commit for seed in seeds for step in lineage.steps.get(seed, ())})
    for id, count in reached.items():
        found[id].features["sites"] = count / len(sites)
        found[id].features["all_sites"] = count == len(sites) > 1


def _undoing(found: Found, lineage: Lineage, sites: Sequence[Site]) -> None:
    """Find the commit whose edit of a line the fix takes back."""
    total = sum(site.weight for site in sites)
    for site in sites:
        for seed in (seed for seed in site.seeds if seed.role == "changed"):
            near = site.added[:60]
            mended = max(near, key=lambda line: source.similarity(line, seed.text), default="")
            if source.similarity(mended, seed.text) < 0.4:
                continue
            now, then = source.tokens(seed.text), source.tokens(mended)
            for step in lineage.steps.get(seed, ()):
                if step.before is not None and now != then:
                    before, after = source.tokens(step.before), source.tokens(step.after)
                    back = ((after - before) & (now - then)) | ((before - after) & (then - now))
                    part = len(back) / len(now ^ then)
                    found[step.commit].features["undone"] += seed.weight / total * part


def _cosmetic(step: Step) -> bool:
    return step.before is not None and source.tokens(step.after) <= source.tokens(step.before)


def _authors(steps: Sequence[Step], wanted: frozenset[str]) -> Iterable[tuple[Step, float]]:
    """Blame by token: each belongs to the step before which the line lacked it."""
    left = wanted
    for step in steps:
        kept = left & source.tokens(step.before or "")
        if kept != left:
            yield step, len(left - kept) / len(wanted)
        left = kept
