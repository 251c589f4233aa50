"""Defines the events of a contest's chain. A field may be added with a default, none removed."""

from dataclasses import dataclass, field
from typing import ClassVar, Literal

from arena.contest.candidate import Grounds, Option
from arena.contest.platform import Snapshot, Submission
from arena.contest.team_state import Outcome, Update
from arena.core.budget import Usage

Job = Literal["sift", "rate", "trace"]


@dataclass(frozen=True, kw_only=True)
class Rules:
    """Records how this contest is played. It holds no credential."""

    EVENT: ClassVar[str] = "contest-rules"

    repo: str
    baseline: str
    until: str = "HEAD"
    platform: Literal["practice", "ctfd", "command"]
    # The practice platform's file, CTFd's URL, or the command.
    address: str
    folder: str = ""
    # For CTFd: each challenge's ids there, by level.
    mapping: dict[str, tuple[int, ...]] = field(default_factory=dict)
    formats: tuple[str, str, str] = ("{file}:{line}", "{commit}", "{cwe}")
    team: str | None = None
    reserve: int = 1
    threshold: float = 0.1
    timeout: float = 30.0
    # A practice contest's answer key, which is hidden from an agent.
    key: str = ""


@dataclass(frozen=True)
class Listed:
    """Records the commits after the baseline that are to be scanned."""

    EVENT: ClassVar[str] = "contest-listed"

    commits: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Lease:
    EVENT: ClassVar[str] = "contest-leased"

    id: str
    worker: str
    job: Job
    commits: tuple[str, ...]
    until: float
    # Lets a worker on the same machine see at once that the holder is dead.
    machine: str = ""
    pid: int = 0


@dataclass(frozen=True)
class Sift:
    commit: str
    signal: float
    subject: str = ""
    signs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # Why the commit could not be read, if so.
    problem: str = ""


@dataclass(frozen=True)
class Sifted:
    EVENT: ClassVar[str] = "contest-sifted"

    lease: str
    results: tuple[Sift, ...]


@dataclass(frozen=True)
class Rating:
    """Holds a commit's signal once a model has read it, and the model's reason."""

    commit: str
    signal: float
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Rated:
    """Records a model's reading of a batch. A commit that it did not reach has no rating."""

    EVENT: ClassVar[str] = "contest-rated"

    lease: str
    ratings: tuple[Rating, ...]
    notes: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """Records a suggestion. Its answers count only once a worker has checked them against git."""

    EVENT: ClassVar[str] = "contest-proposed"

    sift: Sift
    by: str
    why: str = ""
    answers: tuple[str, str, str] = ("", "", "")
    # Code on the suggested line.
    quote: str = ""


@dataclass(frozen=True, kw_only=True)
class Found:
    """Describes one fault of a traced commit."""

    part: int = 1
    share: float = 1.0
    presence: float = 1.0
    functions: tuple[str, ...] = ()
    options: tuple[tuple[Option, ...], tuple[Option, ...], tuple[Option, ...]] = ((), (), ())
    grounds: Grounds | None = None
    # The reason for `grounds`; without them, why the work is unfinished.
    problem: str = ""


@dataclass(frozen=True, kw_only=True)
class Traced:
    EVENT: ClassVar[str] = "contest-traced"

    lease: str
    fix: str
    faults: tuple[Found, ...]
    # How many of this commit's proposals the worker had read.
    proposals: int = 0
    # If an investigator worked on it: how many wrong answers to this commit it was told of.
    investigated: int | None = None
    notes: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True, kw_only=True)
class Review:
    """Records a person's decision on one level."""

    EVENT: ClassVar[str] = "contest-reviewed"

    candidate: str
    level: int
    action: Literal["approve", "reject", "reopen"]
    note: str = ""
    grounds: Grounds | None = None
    option: Option | None = None
    # A rejection is final, so a new answer goes to a copy of the candidate with this id.
    copy: str | None = None


@dataclass(frozen=True)
class Assigned:
    EVENT: ClassVar[str] = "contest-assigned"

    candidate: str
    challenge: str
    track: str | None = None


@dataclass(frozen=True, kw_only=True)
class Observed:
    """Records a look at the platform. `snapshot` is None if nothing changed since the last."""

    EVENT: ClassVar[str] = "contest-observed"

    snapshot: Snapshot | None
    # When the look began, and how far the ledger and the team's feed had come by then.
    began: float
    mark: int
    cursor: int


@dataclass(frozen=True)
class Refused:
    EVENT: ClassVar[str] = "contest-refused"

    candidate: str
    level: int
    reasons: tuple[str, ...]


@dataclass(frozen=True)
class Sending:
    """Records an answer before it is sent, so that a crash cannot hide it."""

    EVENT: ClassVar[str] = "contest-sending"

    candidate: str
    submission: Submission


@dataclass(frozen=True, kw_only=True)
class Settled:
    EVENT: ClassVar[str] = "contest-settled"

    attempt: str
    outcome: Outcome
    source: Literal["response", "reconciled", "person", "gate"]
    message: str = ""
    track: str | None = None
    wait: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Heard:
    """Records the team server's feed, from place `start` on."""

    EVENT: ClassVar[str] = "contest-heard"

    # Differs for a server that has lost its record and begun again.
    epoch: str
    you: str
    members: tuple[str, ...]
    start: int
    updates: tuple[Update, ...]
