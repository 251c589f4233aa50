"""Leases batches of commits, reads git, and records the results. It cannot reach a platform."""

import os
import socket
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from arena.contest.answers import location
from arena.contest.candidate import candidate_id
from arena.contest.records import Found, Job, Lease, Listed, Proposal, Rated, Sift, Sifted, Traced
from arena.contest.scanning import leases
from arena.contest.scanning.findings import DOUBTFUL, faults_of, presence
from arena.contest.scanning.leases import LeaseTerms
from arena.contest.state import State
from arena.contest.store import Contest
from arena.contest.team.client import TeamClient
from arena.core.budget import Usage
from arena.core.errors import ArenaError, ProviderError, UsageError
from arena.core.text import one_line, printable
from arena.trace import source
from arena.trace.records import Trace
from arena.trace.repository import Commit, Repository
from arena.trace.sift import is_layout_only, read_commits, security_signal
from arena.trace.trace import trace

if TYPE_CHECKING:
    from arena.contest.scanning.advisor import Advisor

_MOST_FILES = 8
# A commit that has taken this many workers down with it goes to a person.
_MOST_LEASES = 5


@dataclass(frozen=True)
class CommitBatch:
    job: Job
    commits: tuple[str, ...]
    # False if the lease had passed to another worker, and so the result was dropped.
    recorded: bool


def list_commits(contest: Contest, repo: Repository) -> int:
    """Take in the commits that have come after the baseline. Returns how many are new."""
    rules = contest.read().rules
    commits = repo.commits(rules.baseline, rules.until)

    def choose(state: State) -> Listed | None:
        new = tuple(commit for commit in commits if commit not in state.commits)
        return Listed(new) if new else None

    listed = contest.record(choose)
    return len(listed.commits) if listed else 0


def scan_batch(
    contest: Contest,
    repo: Repository,
    *,
    worker: str = "",
    team: TeamClient | None = None,
    terms: LeaseTerms | None = None,
    advisor: "Advisor | None" = None,
) -> CommitBatch | None:
    """Scan one batch, or return None if none is free. A retried `worker` retakes its lease."""
    name = worker or f"{socket.gethostname()}-{os.getpid()}"
    terms = terms or LeaseTerms()
    if not (advisor and advisor.can_rate(contest.read())):
        terms = replace(terms, jobs=tuple(job for job in terms.jobs if job != "rate"))
    lease = leases.take(contest, team, name, terms) if terms.jobs else None
    if lease is None:
        return None
    result: Sifted | Rated | Traced
    failure = None
    if lease.job == "sift":
        result = Sifted(lease.id, tuple(map(sift, read_commits(repo, lease.commits))))
    elif lease.job == "rate" and advisor:
        result, failure = _rate(contest.read(), repo, lease, advisor)
    else:
        result, failure = _trace(contest.read(), repo, lease, advisor)
    recorded = contest.record(lambda state: result if lease.id in state.leases else None)
    if failure:
        raise failure
    if isinstance(result, Rated) and not result.ratings:
        # What is left of the budget is too little for a batch.
        return None
    return CommitBatch(lease.job, lease.commits, recorded is not None)


def scan_all(
    contest: Contest,
    repo: Repository,
    terms: LeaseTerms,
    team: TeamClient | None,
    advisor: "Advisor | None",
    is_stopped: Callable[[], bool],
    worker: str = "",
) -> int:
    """Scan batches until none is left, and return how many that was."""
    done = 0
    # All is sifted and rated before anything is traced, so that a limited scan traces the best.
    for job in terms.jobs:
        step = replace(terms, jobs=(job,))
        while not is_stopped():
            if scan_batch(contest, repo, worker=worker, team=team, terms=step, advisor=advisor):
                done += 1
                continue
            others = leases.live_leases(contest.read(), job, worker)
            if job == "trace" or not others:
                break
            while not is_stopped() and others == leases.live_leases(contest.read(), job, worker):
                time.sleep(0.1)
    if team and not team.resting and not is_stopped():
        team.sync()
    return done


def sift(commit: Commit) -> Sift:
    signal, signs = security_signal(commit)
    unread = [path for path in commit.missing if source.path_weight(path) == 1]
    if not signal and not unread:
        return Sift(commit.id, 0.0)
    code = [diff for diff in commit.files if diff.old_path and source.path_weight(diff.path) == 1]
    code.sort(key=lambda diff: -len(diff.hunks))
    files = tuple(printable(diff.old_path or "") for diff in code[:_MOST_FILES])
    problem = "" if signal else f"this clone lacks the content of {printable(unread[0])}"
    return Sift(commit.id, signal, commit.subject, signs, files, problem)


def _rate(
    state: State, repo: Repository, lease: Lease, advisor: "Advisor"
) -> tuple[Rated, ProviderError | None]:
    try:
        return advisor.rate(state, repo, lease), None
    except ProviderError as error:
        return Rated(lease=lease.id, ratings=(), notes=(f"The model failed: {error}",)), error


def _trace(
    state: State, repo: Repository, lease: Lease, advisor: "Advisor | None"
) -> tuple[Traced, ProviderError | None]:
    (fix,) = lease.commits
    proposals = tuple(state.proposals.get(fix, ()))

    def ended(faults: Sequence[Found], notes: Sequence[str] = ()) -> Traced:
        return Traced(
            lease=lease.id,
            fix=fix,
            faults=tuple(faults),
            proposals=len(proposals),
            notes=tuple(notes),
        )

    if state.unfinished.get(("trace", fix), 0) > _MOST_LEASES:
        return ended([Found(problem=f"{_MOST_LEASES} workers stopped while tracing it")]), None
    try:
        commit = repo.commit(fix)
        if not commit.missing and all(map(is_layout_only, commit.files)):
            why = "it changes only layout, comments or the names of files"
            return ended([Found(grounds="refactoring-only", problem=why)]), None
        found = trace(repo, fix, baseline=state.rules.baseline)
    except Exception as error:  # One odd commit must not stop the scan of thousands.
        kind = "" if isinstance(error, ArenaError) else f"the trace failed: {type(error).__name__} "
        return ended([Found(problem=one_line(f"{kind}{error}", 400))]), None
    misses = state.misses(fix)
    found, usage, failure = _investigated(state, repo, found, lease, advisor)
    for proposal in proposals:
        found = _with_named_line(repo, found, proposal)
    parts = range(2, len(found.faults) + 2)
    known = [part for part in parts if candidate_id(fix, part) in state.candidates]
    traced = ended(faults_of(found, proposals, known), found.notes)
    return replace(traced, usage=usage, investigated=misses if usage.calls else None), failure


def _investigated(
    state: State, repo: Repository, found: Trace, lease: Lease, advisor: "Advisor | None"
) -> tuple[Trace, Usage, ProviderError | None]:
    if advisor is None or not _may_be_in_baseline(state, found):
        return found, Usage(), None
    try:
        return *advisor.investigate(state, repo, found, lease), None
    except ProviderError as error:
        # What git found is still worth having.
        return replace(found, notes=(*found.notes, f"The model failed: {error}")), Usage(), error


def _may_be_in_baseline(state: State, found: Trace) -> bool:
    is_confirmed = any(part.level(1).state == "hit" for part in state.parts(found.fix))
    return is_confirmed or bool(found.in_baseline) or presence(found.introduced) > DOUBTFUL


def _with_named_line(repo: Repository, found: Trace, proposal: Proposal) -> Trace:
    if not proposal.quote:
        return found
    from arena.trace.model.lines import with_line

    try:
        return with_line(repo, found, *location(proposal.answers[0]), proposal.quote, proposal.by)
    except UsageError as error:
        return replace(found, notes=(*found.notes, str(error)))
