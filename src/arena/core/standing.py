"""Derives the standing of a reviewer's finding from the facts about it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from arena.core.events import Claim, Predicted, Probed, Reviewed
from arena.core.facts import Fact, of_kind
from arena.core.finding import Finding, Standing
from arena.core.needs import Need, Predict, Probe
from arena.core.score import distinct


@dataclass
class Standings:
    """Weighs findings, and collects in `needs` the facts that it lacked to do so."""

    facts: Sequence[Fact]
    needs: list[Need] = field(default_factory=list)

    def of_review(self, review: Reviewed) -> Reviewed:
        """Give the review with each of its claims as a finding that has a standing."""
        found = (replace(c.finding, standing=self._standing(c, review.tree)) for c in review.claims)
        return replace(review, findings=distinct([*found, *review.findings]), claims=())

    def unmended(self, tree: str) -> list[Finding]:
        """A fault that a probe once confirmed stands on each later tree until that probe passes."""
        reviews = of_kind(self.facts, Reviewed)
        rounds = [review.round for review in reviews if review.tree == tree]
        earlier = [review for review in reviews if review.round <= max(rounds, default=0)]
        found = (f for r in earlier for f in (*r.inherited, *self.of_review(r).findings))
        shown = {f.probe: f for f in found if f.standing == "confirmed" and f.probe}
        return [
            finding
            for probe, finding in shown.items()
            if self._showings(Probe(tree, probe, finding.file)) != {"passes"}
        ]

    def _standing(self, claim: Claim, tree: str) -> Standing:
        finding = claim.finding
        if not claim.located:
            return "dropped"
        probe = finding.probe
        showings = self._showings(Probe(tree, probe, finding.file)) if probe else set()
        if showings and showings <= {"passes", "void"}:
            return "refuted"
        if "regressed" in showings or claim.cites_lesson:
            return "confirmed"
        if "fails" in showings and (claim.quotes_task or self._is_predicted(finding)):
            return "confirmed"
        return "opinion"

    def _showings(self, need: Probe) -> set[str]:
        probed = of_kind(self.facts, Probed)
        found: set[str] = {
            p.showing for p in probed if (p.tree, p.probe) == (need.tree, need.probe)
        }
        self.needs += [] if found else [need]
        return found

    def _is_predicted(self, finding: Finding) -> bool:
        asked = (finding.probe, finding.expected)
        said = [p.agrees for p in of_kind(self.facts, Predicted) if (p.probe, p.expected) == asked]
        self.needs += [] if said else [Predict(finding)]
        return any(said)
