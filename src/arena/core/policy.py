"""What a job's candidates must meet, and who is there to be asked."""

from dataclasses import dataclass

from arena.messages import Language


@dataclass(frozen=True)
class Policy:
    base: str
    # Commands that must have passed on the tree.
    checks: tuple[str, ...] = ()
    # The roles that must review it. A solver's work may have none only if it is a part.
    reviewers: tuple[str, ...] = ()
    clean_rounds: int = 1
    strict: bool = False
    # The ids that the user gave with `--waive`.
    waivers: frozenset[str] = frozenset()
    has_tester: bool = False
    has_referee: bool = False
    # The last round in which a solver can work; 0 where there is no solver.
    last_round: int = 0
    # A part of a plan. Its work is judged again with the whole, against the user's own tests.
    is_part: bool = False
    # The phase before approved this very tree, so its pictures have been seen.
    was_approved: bool = False
    language: Language = "en"
