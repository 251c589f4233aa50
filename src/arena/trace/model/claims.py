"""Checks a model's claims against git, and keeps those that hold."""

import re
from dataclasses import dataclass, replace
from typing import Any

from arena.agents.structured import as_text
from arena.core.text import one_line
from arena.trace import origins, source
from arena.trace.cwe import catalogue
from arena.trace.model.tools import earlier_commit
from arena.trace.records import Origin, Trace, Weakness
from arena.trace.releases import Releases
from arena.trace.repository import Commit, Repository, readable

_SHORTEST_QUOTE = 6


@dataclass(frozen=True)
class Checked:
    origin: Origin | None = None
    weakness: Weakness | None = None
    reason: str = ""
    refusals: tuple[str, ...] = ()


def check(repo: Repository, found: Trace, fix: Commit, answer: dict[str, Any]) -> Checked:
    given = {key: as_text(value).strip() for key, value in answer.items()}
    origin = _origin(repo, found, fix, given.get("commit", ""), given.get("quote", ""))
    weakness = _weakness(found, fix, given.get("cwe", ""), given.get("cwe_quote", ""))
    return Checked(
        origin if isinstance(origin, Origin) else None,
        weakness if isinstance(weakness, Weakness) else None,
        one_line(given.get("why", ""), 200),
        tuple(result for result in (origin, weakness) if isinstance(result, str)),
    )


def adopt(found: Trace, checked: Checked, trust: float) -> Trace:
    """Move the share `trust` of the probability to the model's choices that git confirms."""
    introduced, classes = found.introduced, found.cwe
    if checked.origin:
        introduced = _with_origin(introduced, checked, trust)
    if checked.weakness:
        classes = _with_class(classes, checked.weakness, trust)
    faults = list(found.faults)
    for at, fault in enumerate(faults):
        if len(faults) == 1:
            faults[at] = replace(fault, introduced=introduced[:5], cwe=classes)
        elif checked.origin and checked.origin.commit in {
            o.commit for o in fault.introduced if o.verified
        }:
            faults[at] = replace(fault, introduced=_with_origin(fault.introduced, checked, trust))
    notes = (f"Not taken from the model: {refusal}." for refusal in checked.refusals)
    return replace(
        found,
        introduced=introduced,
        cwe=classes,
        faults=tuple(faults),
        notes=(*found.notes, *notes),
    )


def _origin(repo: Repository, found: Trace, fix: Commit, name: str, quote: str) -> Origin | str:
    commit = earlier_commit(repo, found, name)
    if commit is None:
        return f"`{one_line(name, 50)}` is no ancestor of the fix"
    listed = next((origin for origin in found.introduced if origin.commit == commit), None)
    if listed and listed.verified:
        return listed
    if commit in repo.git.cut_at():
        return f"this shallow clone lacks the parent of {commit[:12]}"
    candidate = repo.commit(commit)
    if len(candidate.parents) > 1:
        return f"{commit[:12]} is a merge"
    verb = _change_of(candidate, quote)
    if verb is None:
        return f"{commit[:12]} neither adds nor removes `{one_line(quote, 70)}`"
    if not source.names([quote]) & _names(found, fix):
        return f"`{one_line(quote, 70)}` shares no name with the fix"
    shown = f"git shows that it {verb} `{one_line(quote, 70)}`"
    if listed is None:
        releases = Releases(repo, found.fix, found.baseline, found.blind)
        bare = origins.unranked(candidate, "")
        listed = origins.completed(bare, releases, repo.patch_ids([commit]), found.baseline)
    why = "; ".join(filter(None, (shown, listed.why)))
    return replace(listed, why=why, risk_present=True, risk_absent_from_parent=True)


def _change_of(commit: Commit, quote: str) -> str | None:
    """Say whether a commit adds or removes a quote. A move or a reflow does neither."""
    wanted = source.squeezed(quote)
    if len(wanted) < _SHORTEST_QUOTE:
        return None
    added = _flat([line for diff in commit.files for line in diff.added]).count(wanted)
    removed = _flat([line for diff in commit.files for line in diff.removed]).count(wanted)
    return None if added == removed else "adds" if added > removed else "removes"


def _flat(lines: list[str]) -> str:
    return source.squeezed("".join(map(readable, lines)))


def _fix_lines(found: Trace, fix: Commit) -> list[str]:
    paths = {location.before_fix.file for location in found.locations}
    changed = [line for d in fix.files if d.old_path in paths for line in (*d.added, *d.removed)]
    return changed + [location.before_fix.text for location in found.locations]


def _names(found: Trace, fix: Commit) -> set[str]:
    code = filter(source.is_code, _fix_lines(found, fix))
    return source.names([*code, *(location.function for location in found.locations)])


def _weakness(found: Trace, fix: Commit, name: str, quote: str) -> Weakness | str | None:
    if not name:
        return None
    number = re.match(r"(?i)(?:cwe\W?)?(\d{1,5})\b", name)
    id = f"CWE-{int(number[1])}" if number else one_line(name, 30)
    if listed := next((weakness for weakness in found.cwe if weakness.id == id), None):
        return listed
    if id not in catalogue():
        return f"`{id}` is not in Arena's extract of the CWE catalogue"
    wanted = source.squeezed(quote)
    if len(wanted) < _SHORTEST_QUOTE or wanted not in _flat(_fix_lines(found, fix)):
        return f"{id} is not tied to a line of the fix"
    return Weakness(id, 0.0, f"it rests on `{one_line(quote, 70)}` in the fix", catalogue()[id])


def _with_origin(known: tuple[Origin, ...], checked: Checked, trust: float) -> tuple[Origin, ...]:
    assert checked.origin
    chosen = checked.origin
    own = next((origin for origin in known if origin.commit == chosen.commit), None)
    if own:
        chosen = own if own.verified else replace(chosen, confidence=own.confidence)
    others = [origin for origin in known if origin.commit != chosen.commit]
    why = "the model chose it" + (f" (its words: {checked.reason})" if checked.reason else "")
    ranked = origins.favoured([*others, chosen], {chosen.commit: trust}, why)
    return tuple(replace(o, confidence=round(o.confidence, 4)) for o in ranked[: origins.SHOWN])


def _with_class(
    known: tuple[Weakness, ...], chosen: Weakness, trust: float
) -> tuple[Weakness, ...]:
    others = [(one, 0.0) for one in known if one.id != chosen.id]
    chosen = replace(chosen, why=f"the model chose it; {chosen.why}")
    ranked = [
        replace(one, confidence=round(one.confidence * (1 - trust) + gain, 3))
        for one, gain in (*others, (chosen, trust))
    ]
    return tuple(sorted(ranked, key=lambda one: -one.confidence))
