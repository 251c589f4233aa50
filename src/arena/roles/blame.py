"""Finds the reviewer that should have caught a fault, by the roles' `duties` fields."""

from collections import Counter
from collections.abc import Sequence

from arena.formats.terms import rarity, terms
from arena.roles.role import Role
from arena.roles.staffing import CHIEF

# Words that any complaint may hold, whatever it is about.
_VAGUE = "work wrong bad missing fails broken code change problem issue use make 问题 没有 不好"


def answerable(reviewers: Sequence[Role], reason: str, present: Sequence[str]) -> str:
    """Pick the closest reviewer, or else the chief. Those `present` at the run win a tie."""
    vague = set(terms(_VAGUE))
    duties = {r.id: set(terms(" ".join((r.description, *r.duties)))) - vague for r in reviewers}
    holders = Counter(term for own in duties.values() for term in own)
    said = set(terms(reason))
    scores = {
        id: sum(rarity(holders[term], len(duties)) for term in sorted(own & said))
        for id, own in duties.items()
    }
    best = max(scores, key=lambda id: (scores[id], id in present), default=CHIEF)
    return best if scores.get(best) else CHIEF
