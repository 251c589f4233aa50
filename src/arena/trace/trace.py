"""Traces a fix to its faulty lines, the commit that introduced them, and their class."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from arena.core.errors import SetupError, UsageError
from arena.trace import messages, origins
from arena.trace.cwe import classify
from arena.trace.evidence.features import Evidence
from arena.trace.evidence.topics import Subjects
from arena.trace.lineage import Lineage, follow
from arena.trace.locations import locate, ordered
from arena.trace.records import Fault, Origin, Trace
from arena.trace.releases import Releases
from arena.trace.repository import DEEPEN, FETCH_BLOBS, Commit, Repository
from arena.trace.sites import Site, find_sites, group_sites
from arena.trace.source import path_weight

_MOST_FAULTS = 6
_GIVEN = "it was given as the origin"
_NAMED = "the fix's message names it, and it is an ancestor of the fix"


def trace(repo: Repository, fix: str, *, baseline: str | None = None, blind: bool = False) -> Trace:
    """Trace `fix`, any revision, with no model. `locations` is empty if it changes no old text.

    `blind` ignores what the message says of the origin, and all history after fix and baseline.
    """
    commit = repo.commit(fix)
    base = None if baseline is None else repo.resolve(baseline)
    _require_readable(repo, commit)
    repo.git.index(repo.find("HEAD") or commit.id)
    sites = find_sites(repo, commit)
    groups = group_sites(sites)[:_MOST_FAULTS]
    with ThreadPoolExecutor(3) as pool:
        reading = pool.submit(Subjects, repo, commit.parents[0])
        walking = pool.submit(Releases, repo, commit.id, base, blind)
        lineage = follow(repo, commit.parents[0], [seed for site in sites for seed in site.seeds])
        locating = pool.submit(locate, repo, commit, sites, lineage, base)
        evidence = Evidence(repo, commit, sites, lineage, reading.result())
        ranked, notes = _rank(repo, commit, evidence, [sites, *groups], blind)
        patch_ids = repo.patch_ids(sorted({origin.commit for found in ranked for origin in found}))
        releases, located = walking.result(), locating.result()
    if base and releases.in_baseline(commit.id):
        located = {s: replace(at, at_baseline=None, in_baseline=False) for s, at in located.items()}
        notes.append("The baseline already holds the fix.")
    message = (messages.without_origin if blind else messages.without_trailers)(commit.message)
    whole, *parts = (
        Fault(
            ordered(located, group),
            tuple(origins.completed(origin, releases, patch_ids, base) for origin in found),
            classify(message, group),
        )
        for group, found in zip([sites, *groups], ranked, strict=True)
    )
    return Trace(
        fix=commit.id,
        subject=commit.subject,
        parent=commit.parents[0],
        baseline=base,
        blind=blind,
        locations=whole.locations,
        introduced=whole.introduced,
        cwe=whole.cwe,
        faults=tuple(parts),
        notes=(*notes, *_limits(repo, commit, whole, lineage)),
    )


def with_origins(repo: Repository, found: Trace, names: Sequence[str]) -> Trace:
    """Replace the ranking with origins that the user knows."""
    ids = list(dict.fromkeys(map(repo.resolve, names)))
    for id in ids:
        if not repo.is_ancestor(id, found.parent):
            raise UsageError(
                f"{id[:12]} is no ancestor of the fix, so it cannot be the origin",
                "Give the commit that brought the fault to the fix's own branch",
            )
    releases, patch_ids = (
        Releases(repo, found.fix, found.baseline, found.blind),
        repo.patch_ids(ids),
    )
    ranked = {origin.commit: origin for origin in found.introduced}
    known = tuple(
        origins.completed(
            replace(ranked.get(c.id) or origins.unranked(c, ""), confidence=1.0, why=_GIVEN),
            releases,
            patch_ids,
            found.baseline,
        )
        for c in repo.headers(ids)
    )
    faults = tuple(replace(fault, introduced=known) for fault in found.faults)
    return replace(found, introduced=known, faults=faults)


def _require_readable(repo: Repository, fix: Commit) -> None:
    if fix.id in repo.git.cut_at():
        raise UsageError(f"This clone is shallow and lacks the parent of {fix.id[:12]}", DEEPEN)
    if not fix.parents:
        raise UsageError(f"{fix.id[:12]} is a first commit, so it fixes nothing", "Give the fix")
    weights = [path_weight(diff.path) for diff in fix.files if diff.old_path and diff.hunks]
    if fix.missing and max(map(path_weight, fix.missing)) > max(weights, default=0):
        raise SetupError(f"This clone lacks the content of {fix.missing[0]}", FETCH_BLOBS)


def _rank(
    repo: Repository, fix: Commit, evidence: Evidence, parts: Sequence[list[Site]], blind: bool
) -> tuple[list[list[Origin]], list[str]]:
    """Rank the origins of the whole fix and then of each group, with notes."""
    (sites, *groups), cut_at = parts, repo.git.cut_at()
    trust, notes = ({}, []) if blind else origins.checked_hints(repo, fix)
    whole = origins.rank_origins(evidence, sites, cut_at)
    unseen = [commit for commit in trust if all(origin.commit != commit for origin in whole)]
    whole += [origins.unranked(commit, "") for commit in repo.headers(unseen)]
    whole = origins.favoured(whole, trust, _NAMED)
    ranked = [whole[: origins.SHOWN]]
    for group in groups:
        found = whole
        if len(groups) > 1:
            found = origins.rank_origins(evidence, group, cut_at)
            # The message does not say which fault it means, so the commit must bear on this one.
            own = {o.commit: trust[o.commit] for o in found if o.commit in trust and o.verified}
            found = origins.favoured(found, own, _NAMED)
        ranked.append(found[: origins.SHOWN_FOR_A_FAULT])
    return ranked, notes


def _limits(repo: Repository, fix: Commit, whole: Fault, lineage: Lineage) -> list[str]:
    notes = [
        f"Older versions of {path} are missing, so the origin may be earlier. {FETCH_BLOBS}."
        for path in lineage.unreadable
    ]
    if not whole.locations:
        notes.append(
            "The commit changes no existing text, so there is no faulty line, and the origins "
            "are guesses from its words."
        )
    if whole.in_baseline is False:
        notes.append("The baseline lacks the faulty code. The lines are those of the fix's parent.")
    if len(fix.parents) > 1:
        notes.append("The fix is a merge, and was compared with its first parent.")
    if fix.missing:
        notes.append(
            f"Left out, since this clone lacks their content: {', '.join(fix.missing[:5])}."
        )
    if repo.git.cut_at():
        notes.append(f"This clone is shallow, so the origin may lie before its start. {DEEPEN}.")
    return notes
