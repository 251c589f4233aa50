"""The recorded facts of one job, from which its verdict is derived."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeVar

from arena.core.events import MAIN, Examined, Proposed, Reviewed

# "regressed": it fails, and passed on the base. "void": it is broken, or reaches no project code.
Showing = Literal["passes", "fails", "regressed", "void"]
# "broken" is for a tester's test. "none": the referee gave no usable ruling.
Ruling = Literal["upheld", "dismissed", "unsettled", "broken", "none"]

_YES = ("yes", "y", "是", "是的", "好", "可以", "同意")
_NO = ("no", "n", "否", "不", "不行", "不可以", "不同意")


@dataclass(frozen=True, kw_only=True)
class Probed:
    EVENT: ClassVar[str] = "probed"

    scope: str = MAIN
    tree: str
    probe: str
    showing: Showing


@dataclass(frozen=True, kw_only=True)
class Predicted:
    """Whether a call that saw only the task and a probe says that a right solution passes it."""

    EVENT: ClassVar[str] = "predicted"

    scope: str = MAIN
    probe: str
    agrees: bool


@dataclass(frozen=True, kw_only=True)
class Ruled:
    """The referee's ruling on one finding, or on one change to an old test."""

    EVENT: ClassVar[str] = "ruled"

    scope: str = MAIN
    tree: str
    finding: str
    probe: str | None = None
    # The solver's objection, if the referee heard one.
    dispute: str = ""
    ruling: Ruling
    reason: str = ""


@dataclass(frozen=True, kw_only=True)
class UserAnswered:
    """The user's decision on one question about one tree."""

    EVENT: ClassVar[str] = "user_answered"

    scope: str = MAIN
    round: int
    tree: str
    question: str
    text: str = ""
    words: str

    @property
    def meaning(self) -> Literal["yes", "no", "words"]:
        word = self.words.strip().rstrip(".!。！").lower()
        return "yes" if word in _YES else "no" if word in _NO else "words"


@dataclass(frozen=True, kw_only=True)
class WrittenTest:
    """One requirement as the tester gave it. `command` exits 0 where the requirement holds."""

    id: str = ""
    text: str
    # The task's own words. None for a guess, or for behaviour that must merely stay.
    quote: str | None = None
    command: str | None = None
    # One input and its right result, which a solver may hear.
    example: str | None = None


@dataclass(frozen=True, kw_only=True)
class TestsWritten:
    EVENT: ClassVar[str] = "tests_written"
    __test__: ClassVar[bool] = False

    tester: str = ""
    # The base, with the tester's `files` laid over it.
    tree: str
    files: tuple[str, ...] = ()
    requirements: tuple[WrittenTest, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Tested:
    """The tester's tests on one tree."""

    EVENT: ClassVar[str] = "tested"
    __test__: ClassVar[bool] = False

    tree: str
    # By the requirement's id: those that passed, and what each of the others said.
    passed: tuple[str, ...] = ()
    failures: dict[str, str] = field(default_factory=dict)


Fact = (
    Proposed
    | Examined
    | Reviewed
    | Probed
    | Predicted
    | Ruled
    | UserAnswered
    | TestsWritten
    | Tested
)
F = TypeVar("F", bound=Fact)


def of_kind(facts: Iterable[Fact], kind: type[F]) -> list[F]:
    return [fact for fact in facts if isinstance(fact, kind)]
