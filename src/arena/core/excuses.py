"""Decides which recorded failures do not count. Nothing else turns a failure into a pass."""

from collections.abc import Collection
from dataclasses import replace

from arena.core.evidence import CheckRun, Comparison, Examination
from arena.core.finding import CHANGED_TEST, TAMPERING, Finding


def pardoned(seen: Comparison) -> set[str]:
    """Give the flaky tests that count neither for the change nor against it."""
    # If nothing else was mended, mending the flaky test may have been the task.
    old = {t for t in seen.flaky_before if seen.mends_others or t in seen.passed_before}
    return old | (set(seen.flaky) & _allowed(seen))


def lucky(seen: Comparison) -> list[str]:
    """Give the tests that pass only sometimes, and have no pardon."""
    return sorted(set(seen.flaky) - pardoned(seen))


def excused(seen: Comparison) -> set[str]:
    return pardoned(seen) | _allowed(seen) | set(seen.unexpected_passes)


def passes(run: CheckRun, seen: Comparison) -> bool:
    if run.timed_out or lucky(seen):
        return False
    return run.passed or (bool(seen.failed) and excused(seen).issuperset(seen.failed))


def can_be_waived(finding: Finding) -> bool:
    return finding.kind in (TAMPERING, CHANGED_TEST)


def judged(examination: Examination, waivers: Collection[str] = ()) -> Examination:
    """Apply the excuses, and lift the findings whose ids are in `waivers`."""
    seen = {comparison.command: comparison for comparison in examination.comparisons}
    checks = (
        replace(run, passed=passes(run, seen[run.command]))
        if run.command in seen and not run.holdout
        else run
        for run in examination.checks
    )
    waived = [f for f in examination.findings if can_be_waived(f) and f.id in waivers]
    findings = tuple(finding for finding in examination.findings if finding not in waived)
    # A test that broke only under a waived finding is waived with it.
    is_lifted = bool(waived) and not findings
    return replace(
        examination,
        checks=tuple(checks),
        tests=replace(examination.tests, broken=()) if is_lifted else examination.tests,
        findings=findings,
        waived=(*examination.waived, *waived),
        proof="none" if findings else examination.proof,
        proof_by=None if findings else examination.proof_by,
    )


def could_pass(examination: Examination) -> bool:
    """Say whether waivers could let it pass, so that further evidence is worth gathering."""
    return judged(examination, {finding.id for finding in examination.findings}).passed


def _allowed(seen: Comparison) -> set[str]:
    """`--allow-failing` covers only what failed before the change."""
    return set(seen.allowed) & set(seen.failed_before)
