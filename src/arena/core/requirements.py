"""Derives the state of each of the tester's requirements from its runs on base and candidate."""

from dataclasses import dataclass

from arena.core.facts import Tested, TestsWritten, WrittenTest, of_kind
from arena.core.finding import REQUIREMENT, Finding
from arena.core.needs import RunTests, WriteTests
from arena.core.result import Requirement, RequirementState
from arena.core.standing import Standings


@dataclass(frozen=True)
class Table:
    rows: tuple[Requirement, ...] = ()
    findings: tuple[Finding, ...] = ()

    @property
    def proves(self) -> bool:
        return any(row.state == "proven" for row in self.rows)

    @property
    def is_untested(self) -> bool:
        return all(row.state == "untested" for row in self.rows)


def table(standings: Standings, base: str, tree: str) -> Table:
    """Give the table, or an empty one and a need in `standings` while a run is missing."""
    facts = standings.facts
    if not (written := of_kind(facts, TestsWritten)):
        standings.needs.append(WriteTests())
        return Table()
    before, after = ([t for t in of_kind(facts, Tested) if t.tree == at] for at in (base, tree))
    standings.needs += [RunTests(at) for at, runs in ((base, before), (tree, after)) if not runs]
    if not (before and after):
        return Table()
    rows, findings = [], []
    for test in (test for record in written for test in record.requirements):
        held, holds = (all(test.id in run.passed for run in runs) for runs in (before, after))
        state: RequirementState = "failed" if not holds else "kept" if held else "proven"
        # Without the task's words or the base behind it, a failed test is only a guess.
        if test.command and not holds and (test.quote or held):
            findings.append(finding := standings.settled(_failed(test, after[0]), tree))
            is_dismissed = finding.standing == "refuted" and not standings.answer(finding, tree)
            state = "untested" if is_dismissed else state
        rows.append(Requirement(test.text, test.quote, state if test.command else "untested"))
    return Table(tuple(rows), tuple(findings))


def _failed(test: WrittenTest, run: Tested) -> Finding:
    return Finding(
        id=test.id,
        severity="P1",
        kind=REQUIREMENT,
        title=test.text,
        quote=test.quote,
        expected="\n".join(filter(None, (test.example, run.failures.get(test.id)))) or None,
        standing="confirmed",
    )
