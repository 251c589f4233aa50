"""Submits answers. No other module sends anything to a platform."""

import contextlib
import itertools
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from arena.contest.planning import Move, plan
from arena.contest.platform import Platform, Response, Submission
from arena.contest.records import Observed, Refused, Sending, Settled
from arena.contest.state import SentAnswer, State
from arena.contest.store import Contest
from arena.contest.strategy import Strategy
from arena.contest.submission.reconcile import reconcile
from arena.contest.submission.refusals import Refusal, refusals, staleness
from arena.contest.team.client import open_team
from arena.core.errors import ArenaError, Cancelled
from arena.core.text import one_line
from arena.system.locks import locked

# How long a challenge is left alone after a refusal that names no time. Each repeat doubles it.
_REST, _MOST_DOUBLINGS = 10.0, 5


@dataclass(frozen=True)
class Decision:
    """Holds the reasons for a refusal, or the attempt that was sent. A dry run has neither."""

    move: Move
    refusals: tuple[Refusal, ...] = ()
    attempt: SentAnswer | None = None
    # Why the attempt's outcome is unknown, if it is.
    problem: str = ""


class SubmissionGate:
    """Checks and sends answers. `lock` orders a machine's gates; safety rests on the journal."""

    def __init__(
        self, contest: Contest, platform: Platform, lock: Path, *, without_team: bool = False
    ) -> None:
        self._contest, self._platform, self._lock = contest, platform, lock
        self._team = open_team(contest)
        self._without_team = without_team

    @property
    def team_problem(self) -> str:
        """Say why submission has to wait for the team server, if it does."""
        return self._team.problem if self._team and not self._without_team else ""

    def sync(self) -> list[SentAnswer]:
        """Read the team and the platform. Returns the attempts whose outcome this has settled."""
        with locked(self._lock):
            return self._look()

    def submit(
        self, name: str, level: int | None = None, *, send: bool = True, unproven: bool = False
    ) -> Decision:
        """Send a candidate's likeliest answer. `unproven` admits a level that only lacks proof."""
        with locked(self._lock):
            try:
                settled, unread = self._look(), ""
            except Cancelled:
                raise
            except ArenaError as error:
                settled, unread = [], str(error).rstrip(".")
            # Whoever repeats a command after a crash wants its outcome, and not one more answer.
            for attempt in (one for one in settled if one.candidate == name):
                move = self._decide(self._contest.read(), name, attempt.level, "").move
                return Decision(move, (), attempt)
            decided: list[Decision] = []

            def choose(state: State) -> Sending | Refused | None:
                decided[:] = [self._decide(state, name, level, unread, unproven)]
                return _record_of(state, decided[0]) if send else None

            record = self._contest.record(choose)
            if isinstance(record, Sending):
                return self._send(decided[0].move, record.submission)
            return decided[0]

    def _decide(
        self, state: State, name: str, level: int | None, unread: str, unproven: bool = False
    ) -> Decision:
        move = plan(state, Strategy(state), state.candidates[name], level)
        found = refusals(state, move, time.time(), unproven=unproven)
        if stale := unread or staleness(state, move, time.time()):
            found.append(Refusal("no-snapshot", f"there is no fresh snapshot: {stale}", True))
        if self.team_problem:
            text = f"{self.team_problem}. Wait, or give --without-team"
            found.append(Refusal("team-down", text, True))
        return Decision(move, tuple(found))

    def _send(self, move: Move, submission: Submission) -> Decision:
        if objection := self._announce(submission.id):
            self._settle(
                Settled(attempt=submission.id, outcome="refused", source="gate", message=objection)
            )
            self._tell_team()
            return Decision(move, (Refusal("teammate", objection, True),))
        problem = ""
        try:
            response = self._platform.submit(submission)
        except Exception as error:  # Whatever went wrong, the answer may have arrived.
            problem = one_line(str(error) or type(error).__name__, 400)
        else:
            self._settle(
                Settled(
                    attempt=submission.id,
                    outcome=response.outcome,
                    source="response",
                    message=one_line(response.message, 400),
                    track=response.track,
                    wait=response.wait or self._rest(submission, response),
                )
            )
        # If this fails, the next look serves as the snapshot after.
        with contextlib.suppress(ArenaError):
            self._look()
        attempt = self._contest.read().ledger[submission.id]
        return Decision(move, (), attempt, problem if attempt.outcome == "unknown" else "")

    def _rest(self, submission: Submission, response: Response) -> float:
        if response.outcome != "refused":
            return 0.0
        earlier = [
            attempt.outcome == "refused"
            for attempt in reversed(self._contest.read().ledger.values())
            if (attempt.challenge, attempt.source) == (submission.challenge, "response")
        ]
        in_a_row = len(list(itertools.takewhile(bool, earlier[:_MOST_DOUBLINGS])))
        return _REST * 2.0**in_a_row

    def _announce(self, name: str) -> str:
        """Announce an attempt to the team, and return the server's objection, if any."""
        if self._team is None or self._team.problem:
            return ""
        state = self._contest.read()
        objection = self._team.announce(state.ledger[name], state.cursors[name])
        return "" if self._without_team and self._team.problem else objection

    def _look(self) -> list[SentAnswer]:
        self._tell_team()
        state = self._contest.read()
        began, mark, cursor = time.time(), state.mark, state.team.cursor
        tracks = [attempt.track for attempt in state.ledger.values()]
        snapshot = self._platform.snapshot()
        self._contest.record(
            lambda now: Observed(
                snapshot=None if now.snapshots[-1:] == [snapshot] else snapshot,
                began=began,
                mark=mark,
                cursor=cursor,
            )
        )
        settled = self._reconcile()
        if settled or tracks != [attempt.track for attempt in state.ledger.values()]:
            self._tell_team()
        return settled

    def _reconcile(self) -> list[SentAnswer]:
        ledger = self._contest.read().ledger
        unsure = [name for name, a in ledger.items() if a.outcome in ("unknown", "unseen")]
        if unsure:
            # A teammate's answer during the look would be taken for ours.
            self._tell_team()
        if self.team_problem:
            return []
        return [ledger[name] for name in unsure if self._reconciled(name)]

    def _reconciled(self, name: str) -> bool:
        def choose(state: State) -> Settled | None:
            attempt = state.ledger[name]
            return reconcile(state, attempt) if attempt.outcome in ("unknown", "unseen") else None

        return self._contest.record(choose) is not None

    def _settle(self, settled: Settled) -> None:
        self._contest.record(lambda _: settled)

    def _tell_team(self) -> None:
        if self._team:
            self._team.sync()


def _record_of(state: State, decision: Decision) -> Sending | Refused:
    move = decision.move
    if decision.refusals or move.challenge is None or move.value is None:
        return Refused(move.candidate, move.level, tuple(one.text for one in decision.refusals))
    submission = Submission(
        id=secrets.token_hex(6),
        challenge=move.challenge,
        track=move.track,
        level=move.level,
        value=move.value,
        answer=state.answer(move.level, move.value),
    )
    return Sending(move.candidate, submission)
