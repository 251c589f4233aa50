"""Infers an answer's outcome from the platform's counts, when no response was recorded."""

from arena.contest.records import Settled
from arena.contest.state import SentAnswer, State
from arena.contest.team_state import Outcome

# In time-outs: how long a request that left may still take to land.
PATIENCE = 2


def reconcile(state: State, attempt: SentAnswer) -> Settled | None:
    """Settle an unknown or unseen attempt from the latest snapshot, if that is unambiguous."""
    look, after = state.look, state.challenge(attempt.challenge)
    before = state.snapshots[attempt.before].challenge(attempt.challenge)
    if not (look and before and after) or look.mark != state.mark:
        return None
    # Once a later answer of ours has moved the counts, they no longer speak of this one alone.
    own = [a for a in state.ledger.values() if a.challenge == attempt.challenge]
    if any(a.outcome != "refused" for a in own[own.index(attempt) + 1 :]):
        return None
    team = state.team
    theirs = [one for one in team.on(attempt.challenge) if one.id not in state.ledger]
    since = [one for one in theirs if team.first[one.id] > state.cursors[attempt.id]]
    if any(one in theirs for one in team.changed(attempt.challenge, look.cursor)):
        return None
    if any(t.outcome == "unknown" or (t.outcome == "accepted" and not t.track) for t in since):
        return None
    wrong = after.wrong - before.wrong - sum(one.outcome == "wrong" for one in since)
    opened = state.advanced(attempt, state.snapshots[-1])

    def found(outcome: Outcome, message: str, track: str | None = None) -> Settled:
        return Settled(
            attempt=attempt.id, outcome=outcome, source="reconciled", message=message, track=track
        )

    # A platform that counts each level apart starts again from nothing on an advance.
    if len(opened) == 1 and wrong <= 0:
        return found("accepted", f"track {opened[0]} has advanced", opened[0])
    if not opened and wrong == 1:
        return found("wrong", "the count of wrong answers has risen by one")
    late = look.began - attempt.time > PATIENCE * state.rules.timeout
    if not opened and wrong <= 0 and late and attempt.outcome == "unknown":
        return found("unseen", "the platform shows no trace of it. Use `resolve` if you know more")
    return None
