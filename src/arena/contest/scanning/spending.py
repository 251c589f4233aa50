"""Divides a contest's one budget for models among its workers."""

import time

from arena.contest.records import Lease
from arena.contest.scanning import leases
from arena.contest.state import State
from arena.core.budget import Budget, Usage


def remainder(budget: Budget, spent: Usage) -> Budget:
    """Subtract what was spent. Once the money is gone, no tokens are left either."""
    cost = budget.cost - (spent.cost or 0)
    tokens = 0 if spent.cost and cost <= 0 else max(budget.tokens - spent.tokens, 0)
    return Budget(tokens, cost, budget.seconds)


def share(left: Budget, state: State, lease: Lease) -> Budget:
    """Give one worker its part of what is left, to be used up before its lease ends."""
    sharers = len(leases.live_leases(state, lease.job)) or 1
    seconds = min(left.seconds, (lease.until - time.time()) * 0.8)
    return Budget(left.tokens // sharers, left.cost / sharers, seconds)
