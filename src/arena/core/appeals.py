"""Decides who settles an open finding next: the solver, the referee or the user."""

from dataclasses import dataclass
from typing import Literal

from arena.core.events import GIVEN, Examined, Proposed
from arena.core.evidence import TestEdit
from arena.core.facts import Ruled, of_kind
from arena.core.finding import INSTRUCTION, REQUIREMENT, SUSPICION, Finding
from arena.core.needs import Refer
from arena.core.policy import Policy
from arena.core.score import is_grave
from arena.core.standing import Standings

# "referee" also adds a need to the standings.
Forum = Literal["solver", "referee", "user"]


@dataclass(frozen=True)
class Appeals:
    standings: Standings
    policy: Policy
    round: int
    tree: str

    def for_finding(self, finding: Finding) -> Forum:
        """Route a reviewer's or a tester's finding that scores."""
        if self.standings.answer(finding, self.tree):
            return "solver"
        ruled, dispute = self.standings.ruling(finding, self.tree), self._dispute(finding)
        is_opinion = finding.standing == "opinion" and is_grave(finding)
        if not self._can_refer(ruled):
            # Arena's own suspicion accuses nobody, so with no solver to hear it the user is asked.
            is_unheard = finding.kind in (SUSPICION, INSTRUCTION) and not self.policy.last_round
            has_stood = is_opinion and (is_unheard or self._was_proposed_again())
            return "user" if dispute or has_stood else "solver"
        rulings = of_kind(self.standings.facts, Ruled)
        if dispute and not any(one.dispute and one.finding == finding.id for one in rulings):
            return self._refer(finding, dispute)
        # With no solver, nobody could dispute a tester's finding.
        is_undisputable = finding.kind == REQUIREMENT and not self.policy.last_round
        if ruled is None and (is_opinion or is_undisputable):
            return self._refer(finding)
        return "user" if ruled and ruled.ruling == "unsettled" else "solver"

    def for_edit(self, finding: Finding, edit: TestEdit) -> Forum:
        """Route a change to an old test that nobody has allowed."""
        if self.standings.answer(finding, self.tree):
            return "solver"
        if self.policy.has_referee and self.standings.ruling(finding, self.tree) is None:
            return self._refer(finding)
        if self.is_tampering(finding, edit):
            return "solver"
        return "user" if self._solver_had_its_turn(edit) else "solver"

    def is_tampering(self, finding: Finding, edit: TestEdit) -> bool:
        """Where the task names the test and no referee can read it, the user is asked instead."""
        has_referee = self._can_refer(self.standings.ruling(finding, self.tree))
        return edit.silences and (has_referee or not edit.named_by_task)

    def _can_refer(self, ruled: Ruled | None) -> bool:
        return self.policy.has_referee and not (ruled and ruled.ruling == "none")

    def _refer(self, finding: Finding, dispute: str = "") -> Forum:
        self.standings.needs.append(Refer(self.tree, finding, dispute))
        return "referee"

    def _dispute(self, finding: Finding) -> str:
        """Give the solver's first objection. A second one is not heard."""
        offers = sorted(self._offers(), key=lambda offer: offer.round)
        said = (
            d.words or "-" for p in offers for d in p.attempt.disputes if d.finding == finding.id
        )
        return next(said, "")

    def _was_proposed_again(self) -> bool:
        return any(offer.tree == self.tree and offer.round > self.round for offer in self._offers())

    def _solver_had_its_turn(self, edit: TestEdit) -> bool:
        examined = of_kind(self.standings.facts, Examined)
        first = min(e.round for e in examined if any(x.id == edit.id for x in e.examination.edits))
        return first >= self.policy.last_round or any(p.round > first for p in self._offers())

    def _offers(self) -> list[Proposed]:
        return [p for p in of_kind(self.standings.facts, Proposed) if p.author != GIVEN]
