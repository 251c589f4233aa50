"""The steps of a run, as the journal records them.

A record is a frozen dataclass whose `EVENT` names its kind. Stored records must open in every
later version: a field may be added with a default, and none may be renamed or removed.

`scope` tells the parts of one run apart: "main", an attempt, a subtask or a phase.
"""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal

from arena.core.budget import Allowance, Usage
from arena.core.chat import Reply
from arena.core.evidence import CheckRun, Examination, Execution
from arena.core.finding import Finding
from arena.core.protocols import Attempt
from arena.core.result import Result
from arena.core.task import Task, Tier

MAIN = "main"
# The author of a tree that is judged as it is, with no solver's turn.
GIVEN = "given"

Seat = Literal["solver", "reviewer", "tester", "referee", "planner", "answerer"]


@dataclass(frozen=True, kw_only=True)
class Started:
    EVENT: ClassVar[str] = "started"

    command: Literal["run", "verify"]
    task: Task
    # Empty for a task that may need no files; a `Snapshot` follows if it turns out to.
    base: str
    # Where in the project the command was given, and so where its checks run.
    folder: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    # The settings that were given as flags, for this task alone.
    given: tuple[str, ...] = ()
    # The tree to judge (verify), or earlier work to go on from (a redone run).
    tree: str | None = None
    # The run that this one redoes, and why the user rejected it.
    parent: str | None = None
    refusal: str = ""
    # Seats filled by Python objects, which the journal cannot bring back.
    objects: tuple[str, ...] = ()

    @property
    def verifies(self) -> bool:
        """Say whether the run judges a given change, and so has no solver."""
        return self.command == "verify"


@dataclass(frozen=True)
class Snapshot:
    EVENT: ClassVar[str] = "snapshot"

    tree: str


@dataclass(frozen=True)
class Resumed:
    EVENT: ClassVar[str] = "resumed"

    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Handover:
    """Another key takes the chain on. This keeps the signature that stood on it until now."""

    EVENT: ClassVar[str] = "handover"

    signer: str
    signature: str


@dataclass(frozen=True, kw_only=True)
class Dispatched:
    """The run is given to the fleet. Any earlier dispatch is void."""

    EVENT: ClassVar[str] = "dispatched"

    queue: str
    allowance: Allowance | None = None


@dataclass(frozen=True, kw_only=True)
class Claimed:
    """A worker takes the run. Whoever had it before can write no more."""

    EVENT: ClassVar[str] = "claimed"

    worker: str
    attempt: int


@dataclass(frozen=True)
class Stored:
    """Files of the run's folder that a worker put into the database: path to content hash."""

    EVENT: ClassVar[str] = "stored"

    files: dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Routed:
    EVENT: ClassVar[str] = "routed"

    tier: Tier
    kind: str
    confidence: float
    why: str
    # The tier is in doubt, so the run escalates at the first sign of trouble.
    soft: bool = False


@dataclass(frozen=True, kw_only=True)
class Member:
    seat: Seat
    role: str
    name: str
    agent: str
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Staffed:
    EVENT: ClassVar[str] = "staffed"

    scope: str = MAIN
    members: tuple[Member, ...]
    # The visible checks, and which of them Arena found itself.
    checks: tuple[str, ...] = ()
    found: tuple[str, ...] = ()
    lessons: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Hired:
    """The imported role that the run's model picked. With no `role`, it declined them all."""

    EVENT: ClassVar[str] = "hired"

    role: str = ""
    # The places of the role's parts that bear on the task, the most useful first.
    parts: tuple[int, ...] = ()
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Began:
    """A slow step is under way."""

    EVENT: ClassVar[str] = "began"

    scope: str = MAIN
    round: int = 0
    step: Literal["baseline", "solve", "check", "review", "plan", "answer", "test", "try", "refer"]
    who: str = ""


@dataclass(frozen=True, kw_only=True)
class Noted:
    EVENT: ClassVar[str] = "noted"

    scope: str = MAIN
    round: int = 0
    seat: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Requested:
    """Written before a request leaves, so that one lost in a crash is still on record."""

    EVENT: ClassVar[str] = "requested"

    step: str
    role: str
    model: str
    estimated_tokens: int


@dataclass(frozen=True, kw_only=True)
class Retried:
    EVENT: ClassVar[str] = "retried"

    model: str
    why: str
    wait: float


@dataclass(frozen=True, kw_only=True)
class Replied:
    EVENT: ClassVar[str] = "replied"

    role: str
    model: str
    reply: Reply
    seconds: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Spent:
    """Usage that an outside agent reported, or that of a call which gave no usable reply."""

    EVENT: ClassVar[str] = "spent"

    role: str
    model: str
    usage: Usage


@dataclass(frozen=True, kw_only=True)
class Ran:
    """A command that an agent asked for."""

    EVENT: ClassVar[str] = "ran"

    command: str
    execution: Execution
    # The files as the command left them, where they are kept and it changed any.
    tree: str = ""


@dataclass(frozen=True, kw_only=True)
class Proposed:
    EVENT: ClassVar[str] = "proposed"

    scope: str = MAIN
    round: int
    tree: str
    author: str
    # The conversation, process or Python object that produced this record.
    context: str = ""
    attempt: Attempt = field(default_factory=Attempt)
    changed: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Examined:
    EVENT: ClassVar[str] = "examined"

    scope: str = MAIN
    round: int
    examination: Examination


@dataclass(frozen=True, kw_only=True)
class Claim:
    """A reviewer's finding before it has a standing, and what Arena found of its sources."""

    finding: Finding
    # Its quote stands in the candidate, the removed lines or the task.
    located: bool
    cites_lesson: bool = False


@dataclass(frozen=True, kw_only=True)
class Reviewed:
    """One reviewer's word on one tree."""

    EVENT: ClassVar[str] = "reviewed"

    scope: str = MAIN
    round: int
    tree: str
    reviewer: str
    role: str = ""
    context: str = ""
    # A small model gave it.
    small: bool = False
    # The reviewer was given every screenshot of the tree, and can read pictures.
    saw_pictures: bool = False
    claims: tuple[Claim, ...] = ()
    # Findings that already have their standing, such as a rival attempt's on the same tree.
    findings: tuple[Finding, ...] = ()
    # Faults that a probe confirmed in another part of the run.
    inherited: tuple[Finding, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Decided:
    EVENT: ClassVar[str] = "decided"

    scope: str = MAIN
    round: int
    tree: str
    best: str
    score: int
    converged: bool
    reason: str
    repeat: bool = False
    # The findings that the next round must mend.
    open: tuple[Finding, ...] = ()
    # The standings and the waivers as they were decided, for the views.
    reviews: tuple[Reviewed, ...] = ()
    waived: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Escalated:
    EVENT: ClassVar[str] = "escalated"

    scope: str = MAIN
    round: int = 0
    step: Literal["fresh", "role", "model", "tier", "stuck"]
    signal: str
    why: str
    to: str = ""


@dataclass(frozen=True, kw_only=True)
class Subtask:
    id: str
    goal: str
    files: tuple[str, ...] = ()
    role: str = ""
    check: str = ""
    after: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Planned:
    """`problem` says why the planner gave no usable plan. A plan for phases needs no subtasks."""

    EVENT: ClassVar[str] = "planned"

    subtasks: tuple[Subtask, ...] = ()
    phases: bool = False
    problem: str = ""


@dataclass(frozen=True, kw_only=True)
class Merged:
    EVENT: ClassVar[str] = "merged"

    scope: str
    tree: str
    conflicts: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Answered:
    EVENT: ClassVar[str] = "answered"

    round: int
    text: str
    # What the quality gate objected to; empty if it passed.
    problem: str = ""
    signal: str = ""


@dataclass(frozen=True, kw_only=True)
class Stopped:
    """The run could not judge, was interrupted, or waits for the user. It can be resumed."""

    EVENT: ClassVar[str] = "stopped"

    result: Result
    # What the result's questions are about.
    scope: str = MAIN
    round: int = 0
    tree: str = ""


@dataclass(frozen=True, kw_only=True)
class Concluded:
    """The verdict. A run has exactly one, and its receipt is this event, signed."""

    EVENT: ClassVar[str] = "verdict"

    result: Result
    task: str = ""
    base: str
    tree: str
    checks: tuple[CheckRun, ...] = ()
    reviews: tuple[Reviewed, ...] = ()
    waived: tuple[Finding, ...] = ()
    unprotected: tuple[str, ...] = ()
    allowed_failing: tuple[str, ...] = ()
    # `tree` with those of the tester's files whose tests pass on it; empty if there are none.
    tree_with_tests: str = ""


@dataclass(frozen=True)
class Applied:
    """The run's change reached the user's files or a branch, or the latest such was undone."""

    EVENT: ClassVar[str] = "applied"

    files: tuple[str, ...]
    # The trees on either side of the change, as it was merged.
    before: str = ""
    after: str = ""
    commit: str = ""
    # Set if it went to a new branch, and not to the working tree.
    branch: str = ""
    undone: bool = False


@dataclass(frozen=True, kw_only=True)
class Judged:
    """The user's own word on a finished run."""

    EVENT: ClassVar[str] = "judged"

    accepted: bool
    reason: str = ""
    # Who should have caught it, and the lesson that came of it.
    reviewer: str = ""
    lesson: str = ""
