"""Derives the standing of a finding from the facts about it.

The first that fits decides: dropped, refuted, confirmed, and otherwise an opinion.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from arena.core.events import Claim, Proposed, Reviewed
from arena.core.facts import Fact, Predicted, Probed, Ruled, UserAnswered, of_kind
from arena.core.finding import CHANGED_TEST, REQUIREMENT, Finding, Standing
from arena.core.needs import Need, Predict, Probe
from arena.core.score import distinct

_FAILING = {"fails", "regressed"}


@dataclass
class Standings:
    """Weighs findings, and collects in `needs` the facts that it lacked to do so."""

    facts: Sequence[Fact]
    waivers: frozenset[str] = frozenset()
    needs: list[Need] = field(default_factory=list)

    def of_review(self, review: Reviewed) -> Reviewed:
        """Give the review with each of its claims as a finding that has a standing."""
        found = (replace(c.finding, standing=self._shown(c, review.tree)) for c in review.claims)
        settled = (self.settled(finding, review.tree) for finding in (*found, *review.findings))
        return replace(review, findings=distinct(settled), claims=(), inherited=())

    def settled(self, finding: Finding, tree: str) -> Finding:
        """Let the user's answer, or else the referee's ruling, decide a finding that stands."""
        if finding.standing in ("dropped", "refuted"):
            return finding
        if answer := self.answer(finding, tree):
            return replace(finding, standing="refuted" if answer == "yes" else "confirmed")
        ruled = self.ruling(finding, tree)
        if ruled is None or ruled.ruling == "none":
            return finding
        finding = replace(finding, ruling=ruled.reason)
        if ruled.ruling == "unsettled":
            return finding
        return replace(finding, standing="confirmed" if ruled.ruling == "upheld" else "refuted")

    def answer(self, finding: Finding, tree: str) -> str | None:
        """Give "yes", "no" or "words". A yes holds for one tree, and other words for one round."""
        if finding.id in self.waivers:
            return "yes"
        now = max((proposed.round for proposed in of_kind(self.facts, Proposed)), default=0)
        meanings = {
            said.meaning
            for said in of_kind(self.facts, UserAnswered)
            if said.question == finding.id
            # The id of a changed test names the change, so a no covers it wherever it returns.
            if said.tree == tree or (said.meaning == "no" and finding.kind == CHANGED_TEST)
            if said.meaning != "words" or said.round == now
        }
        return next((word for word in ("no", "words", "yes") if word in meanings), None)

    def ruling(self, finding: Finding, tree: str) -> Ruled | None:
        """A ruling on a test or a probe also holds on other trees where that still fails."""
        is_executed = finding.kind == REQUIREMENT or bool(self._seen(finding, tree) & _FAILING)
        rulings = (
            ruled
            for ruled in of_kind(self.facts, Ruled)
            if (ruled.finding, ruled.probe) == (finding.id, finding.probe)
            if ruled.tree == tree or (is_executed and ruled.ruling != "none")
        )
        # One that heard the solver outweighs one that did not, and a tie counts against the work.
        return max(rulings, key=lambda r: (bool(r.dispute), r.ruling), default=None)

    def unmended(self, tree: str) -> list[Finding]:
        """A fault that a probe once showed stands on each later tree until that probe passes."""
        reviews = of_kind(self.facts, Reviewed)
        last = max((review.round for review in reviews if review.tree == tree), default=0)
        shown: dict[str | None, Finding] = {}
        for review in (review for review in reviews if review.round <= last):
            found = self.of_review(review).findings
            stored = {finding.id for finding in review.findings}
            failing = (f for f in found if f.id in stored or self._seen(f, review.tree) & _FAILING)
            shown |= {f.probe: f for f in (*review.inherited, *failing) if is_shown(f)}
        unmended = (f for f in shown.values() if self._showings(f, tree) != {"passes"})
        return [self.settled(finding, tree) for finding in unmended]

    def _shown(self, claim: Claim, tree: str) -> Standing:
        if not claim.located:
            return "dropped"
        probe = claim.finding.probe
        showings = self._showings(claim.finding, tree)
        if showings == {"passes"}:
            return "refuted"
        if "regressed" in showings or claim.cites_lesson:
            return "confirmed"
        is_confirmed = probe and "fails" in showings and self._is_predicted(probe)
        return "confirmed" if is_confirmed else "opinion"

    def _seen(self, finding: Finding, tree: str) -> set[str]:
        probed = of_kind(self.facts, Probed)
        return {one.showing for one in probed if (one.tree, one.probe) == (tree, finding.probe)}

    def _showings(self, finding: Finding, tree: str) -> set[str]:
        if not (found := self._seen(finding, tree)) and finding.probe:
            self.needs.append(Probe(tree, finding.probe, finding.file))
        return found

    def _is_predicted(self, probe: str) -> bool:
        said = [one.agrees for one in of_kind(self.facts, Predicted) if one.probe == probe]
        self.needs += [] if said else [Predict(probe)]
        return any(said)


def is_shown(finding: Finding) -> bool:
    """Say whether a finding is confirmed and has a probe, which can follow it to another tree."""
    return finding.standing == "confirmed" and bool(finding.probe)
