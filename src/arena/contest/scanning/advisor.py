"""Has a model or an agent rate and investigate commits, within the contest's one budget."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from arena.contest.records import Lease, Rated, Rating
from arena.contest.scanning import briefing
from arena.contest.scanning.spending import remainder, share
from arena.contest.state import State
from arena.core.budget import Budget, Usage
from arena.trace.model.sift import can_sift, pooled, read_batch
from arena.trace.model.tracer import Investigator, refine
from arena.trace.records import Trace
from arena.trace.repository import Repository
from arena.trace.sift import read_commits

# Rating may take this part of the budget, so that some is left to investigate what it finds.
_FOR_RATING = 0.5


@dataclass(frozen=True)
class Advisor:
    investigator: Investigator
    budget: Budget
    notify: Callable[[str], None] = lambda _: None

    def can_rate(self, state: State) -> bool:
        return can_sift(self.investigator) and self._for_rating(state).tokens > 0

    def rate(self, state: State, repo: Repository, lease: Lease) -> Rated:
        """Have the leased commits read. Raises `ProviderError`."""
        budget = share(self._for_rating(state), state, lease)
        commits = read_commits(repo, lease.commits)
        reading = read_batch(commits, self.investigator, budget, self.notify)
        ratings = []
        # A batch that was paid for is not asked again, even if the reply was of no use.
        for fix in lease.commits if reading.chances or reading.usage.calls else ():
            signal = state.parts(fix)[0].signal
            chance, why = reading.chances.get(fix, (signal, ""))
            sign = f"a model takes it for a security fix (`{why}`)" if why else ""
            ratings.append(Rating(fix, pooled(signal, chance), sign))
        notes = tuple(filter(None, [reading.problem]))
        return Rated(lease=lease.id, ratings=tuple(ratings), notes=notes, usage=reading.usage)

    def investigate(
        self, state: State, repo: Repository, found: Trace, lease: Lease
    ) -> tuple[Trace, Usage]:
        """Have a trace refined in the light of the ledger. Raises `ProviderError`."""
        return refine(
            repo,
            found,
            self.investigator,
            notes=briefing.notes(state, found),
            ruled_out=briefing.ruled_out(state, found.fix),
            budget=share(remainder(self.budget, state.usage), state, lease),
            notify=self.notify,
        )

    def _for_rating(self, state: State) -> Budget:
        whole, left = self.budget, remainder(self.budget, state.usage)
        part = replace(whole, tokens=int(whole.tokens * _FOR_RATING), cost=whole.cost * _FOR_RATING)
        own = remainder(part, state.rating_usage)
        return replace(whole, tokens=min(own.tokens, left.tokens), cost=min(own.cost, left.cost))
