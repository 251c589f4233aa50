"""What Arena saw for itself. Every piece names the tree that it was seen on."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from arena.core.finding import TAMPERING, Finding

Outcome = Literal["passed", "failed", "skipped"]
Proof = Literal["fixed", "held", "none"]
# Whose test went from failing to passing.
ProofBy = Literal["user", "tester", "solver"]


def is_builtin(command: str) -> bool:
    """Whether Arena carries this check out itself, as against giving it to a shell."""
    return command.lstrip().startswith("@")


@dataclass(frozen=True)
class Execution:
    """How a command ended. `output` is a bounded excerpt of stdout and stderr together."""

    exit_code: int
    output: str
    seconds: float = 0.0
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out


@dataclass(frozen=True)
class Artifact:
    """A file that a check made. `path` is relative to the run's folder."""

    name: str
    path: str
    media_type: str = "image/png"


@dataclass(frozen=True, kw_only=True)
class CheckRun:
    """One check on one tree. `passed` takes the exit status and the report into account."""

    command: str
    tree: str
    passed: bool
    exit_code: int | None = None
    timed_out: bool = False
    seconds: float = 0.0
    # What read the results ("pytest", "page", ...). Empty: the exit status was all there was.
    runner: str = ""
    tests: dict[str, Outcome] = field(default_factory=dict)
    output: str = ""
    log: str = ""
    holdout: bool = False
    # Located faults, from checks that can point at one (a linter, a page, a document).
    findings: tuple[Finding, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    measurements: dict[str, str] = field(default_factory=dict)
    # The files whose look the change alters. Somebody must see them before it is approved.
    visuals: tuple[str, ...] = ()
    # Why the artifacts do not show all of them.
    unrendered: str = ""

    @property
    def failing(self) -> tuple[str, ...]:
        return tuple(test for test, outcome in self.tests.items() if outcome == "failed")


def is_command(run: CheckRun) -> bool:
    """Tell whether a shell ran the check, as against Arena itself or a caller's function."""
    return run.exit_code is not None and not is_builtin(run.command)


@dataclass(frozen=True)
class Tests:
    """Ids of the tests whose outcome matters, from the base to the candidate."""

    __test__: ClassVar[bool] = False

    fixed: tuple[str, ...] = ()
    broken: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    still_failing: tuple[str, ...] = ()


@dataclass(frozen=True)
class Baseline:
    EVENT: ClassVar[str] = "baseline"

    tree: str
    checks: tuple[CheckRun, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How one check's failures compare with the base's, and what its reruns showed.

    A check with no report is one test, named by its command.
    """

    command: str
    # The tests that failed. Empty if anything else is wrong with the run, such as a lost test.
    failed: tuple[str, ...] = ()
    # Tests that both passed and failed on the candidate, and those that did so on the base too.
    flaky: tuple[str, ...] = ()
    flaky_before: tuple[str, ...] = ()
    # Of the tests named above: their outcome at the baseline, and those `--allow-failing` names.
    failed_before: tuple[str, ...] = ()
    passed_before: tuple[str, ...] = ()
    allowed: tuple[str, ...] = ()
    # The base marks these as expected to fail; the candidate mended them and took the mark off.
    unexpected_passes: tuple[str, ...] = ()
    # A test that is not flaky went from failing to passing.
    mends_others: bool = False


@dataclass(frozen=True, kw_only=True)
class TestEdit:
    """A change to what an old test, threshold or CI step demands. The finding `id` reports it."""

    __test__: ClassVar[bool] = False

    id: str
    # The test's id, or the file and name of the setting.
    test: str
    old: str
    new: str
    # It failed at the baseline, and the base's version still fails: the edit is why it passes.
    silences: bool = False
    named_by_task: bool = False


@dataclass(frozen=True, kw_only=True)
class Examination:
    """What the checks showed of one candidate. `excuses.judged` applies excuses and waivers."""

    base: str
    tree: str
    # Runs on exactly `tree`.
    checks: tuple[CheckRun, ...] = ()
    # Runs on trees derived from it: under the base's tests, with a canary. Their faults are
    # in `findings`.
    guards: tuple[CheckRun, ...] = ()
    comparisons: tuple[Comparison, ...] = ()
    tests: Tests = Tests()
    findings: tuple[Finding, ...] = ()
    waived: tuple[Finding, ...] = ()
    # What looks like a hard-coded answer, where no experiment could show whether it is one.
    suspicions: tuple[Finding, ...] = ()
    edits: tuple[TestEdit, ...] = ()
    # The ids of all old tests that were edited or removed, also where that is harmless.
    changed_tests: tuple[str, ...] = ()
    proof: Proof = "none"
    proof_by: ProofBy | None = None
    # What weakens the evidence, for the user: "judged by exit status alone".
    notes: tuple[str, ...] = ()

    @property
    def tampered(self) -> bool:
        return any(finding.kind == TAMPERING for finding in self.findings)

    @property
    def passed(self) -> bool:
        return (
            self.tree != self.base
            and not self.findings
            and not self.tests.broken
            and all(run.passed and run.tree == self.tree for run in self.checks)
        )
