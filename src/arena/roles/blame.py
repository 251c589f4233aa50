"""Finds the reviewer that should have caught a fault, by the roles' `duties` fields."""

from collections import Counter
from collections.abc import Sequence

from arena.formats.terms import rarity, terms
from arena.roles.role import Role
from arena.roles.staffing import CHIEF

# A word that stands in the duties of more reviewers than this fits any complaint.
_MOST_HOLDERS = 2


def answerable(
    reviewers: Sequence[Role], reason: str, present: Sequence[str], otherwise: str = CHIEF
) -> str:
    """Pick the reviewer whose duties are closest. Those `present` at the run win a tie."""
    duties = {r.id: set(terms(" ".join((r.description, *r.duties)))) for r in reviewers}
    holders = Counter(term for own in duties.values() for term in own)
    said = {term for term in terms(reason) if holders[term] <= _MOST_HOLDERS}
    scores = {
        id: sum(rarity(holders[term], len(duties)) for term in sorted(own & said))
        for id, own in duties.items()
    }
    best = max(scores, key=lambda id: (scores[id], id in present), default=otherwise)
    return best if scores.get(best) else otherwise
