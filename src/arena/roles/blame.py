"""Which reviewer should have caught a rejected fault, by the duties that the roles state."""

from collections import Counter
from collections.abc import Sequence

from arena.formats.terms import rarity, terms
from arena.roles.role import Role
from arena.roles.staffing import CHIEF

# Words that any complaint may hold, whatever it is about.
_VAGUE = "work wrong bad missing fails broken code change problem issue use make 问题 没有 不好"


def answerable(reviewers: Sequence[Role], reason: str, present: Sequence[str]) -> str:
    """`present` reviewed the run, and win a tie. The chief answers for what is nobody's duty."""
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
