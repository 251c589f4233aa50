"""Formats a contest's state for the terminal."""

from collections import Counter
from collections.abc import Callable, Sequence

import click

from arena.cli.output import say, say_table
from arena.contest.candidate import LEVELS, Candidate
from arena.contest.export import challenge_row, moment
from arena.contest.state import SentAnswer
from arena.contest.submission.gate import Decision
from arena.contest.team.progress import TeamView
from arena.contest.view import Overview, Ranked
from arena.core.text import one_line

_SHOWN = 8

LEVEL = click.Choice(LEVELS)


def say_status(view: Overview) -> None:
    rules, tally = view.rules, view.tally
    say(f"Baseline {rules.baseline[:12]} of {rules.repo}, on {rules.platform}")
    say(
        f"Tracks closed: {tally.tracks_closed} of {tally.tracks}. Answers sent: {tally.sent}, "
        f"wasted: {tally.wasted}. Reserve: {rules.reserve} a challenge"
    )
    say_coverage(view)
    if view.observed:
        say(f"\nChallenges, as read at {moment(view.observed)} UTC")
        say_table(("challenge", "tracks", "wrong", "state"), map(challenge_row, view.challenges))
    if view.queue:
        say(f"\nReady, best first ({min(len(view.queue), _SHOWN)} of {len(view.queue)})")
        queue = sorted(view.queue, key=lambda one: bool(one.refusals))[:_SHOWN]
        rows = (
            (
                *(one.move.candidate, one.move.challenge or "?", f"L{one.move.level}"),
                *(short(one.move.value), f"{one.move.chance:.2f}"),
                ", ".join(dict.fromkeys(refusal.code for refusal in one.refusals)) or "passes",
            )
            for one in queue
        )
        say_table(("candidate", "challenge", "level", "answer", "chance", "gate"), rows)
    if view.ledger:
        say(f"\nLedger (the last {min(len(view.ledger), _SHOWN)} of {len(view.ledger)})")
        say_ledger(view.ledger[-_SHOWN:])
    if view.team:
        say()
        say_team(view.team)
    say("\nNext" if view.next_steps else "\nNothing is left that the gate would send.")
    for step in view.next_steps:
        say(f"  {one_line(step, 300)}")


def say_coverage(view: Overview) -> None:
    covered = view.coverage
    theirs = f" and {covered.sifted_by_teammates} by teammates" if view.team else ""
    say(f"Commits: {covered.sifted} of {covered.commits} sifted{theirs}, {covered.traced} traced")
    states = Counter(ranked.candidate.level(1).state for ranked in view.candidates)
    say(f"Candidates at L1: {', '.join(f'{n} {state}' for state, n in states.items()) or 'none'}")
    if covered.leases:
        say(f"Workers at work: {len(covered.leases)}")
    if covered.usage.calls:
        say(f"Model calls: {covered.usage.calls}, with {covered.usage.tokens:,} tokens")
    if covered.rated:
        say(f"Commits that a model has read: {covered.rated}")


def say_candidates(ranked: Sequence[Ranked]) -> None:
    rows = (
        (
            *(one.candidate.id, f"{one.score:.2f}", one.assignment.challenge or "?"),
            *(level.state for level in one.candidate.levels),
            one_line(one.candidate.subject, 60),
        )
        for one in ranked
    )
    say_table(("candidate", "score", "challenge", "L1", "L2", "L3", "fix"), rows)


def say_levels(candidate: Candidate) -> None:
    say(f"{candidate.id}  {candidate.subject}")
    for number, level in zip(LEVELS, candidate.levels, strict=True):
        why = ": ".join(filter(None, (level.grounds, one_line(level.note, 400))))
        say(f"L{number} {level.state}{f' ({why})' if why else ''}")
        for option in level.options:
            mark = "" if option.proven else "  (not proven)"
            say(f"  {option.confidence:4.0%}  {one_line(option.value)}{mark}")
            say(f"        {one_line(option.evidence, 400)}")


def say_ledger(attempts: Sequence[SentAnswer]) -> None:
    rows = (
        (a.id, a.candidate, a.challenge, a.track or "", f"L{a.level}", short(a.value), a.outcome)
        for a in attempts
    )
    say_table(("attempt", "candidate", "challenge", "track", "level", "answer", "outcome"), rows)


def say_team(team: TeamView) -> None:
    say(f"Team: {', '.join(team.members) or 'not reached yet'}. Answers tried: {len(team.tried)}")
    for one in team.tracks:
        say(one_line(f"{one.member} took {one.challenge}, track {one.track}, to L{one.level}"))
    for claim in team.claims:
        say(one_line(f"{claim.member} holds {claim.key} until {moment(claim.until)} UTC"))
    for member, count in team.commits_claimed.items():
        say(one_line(f"{member} holds {count} commit(s)"))


def say_attempt(attempt: SentAnswer, write: Callable[[str], None]) -> None:
    sent = f"{attempt.challenge} L{attempt.level} {attempt.answer}"
    write(one_line(f"{attempt.outcome}: {sent} ({attempt.message or attempt.id})", 500))


def say_decision(decision: Decision, write: Callable[[str], None]) -> None:
    move = decision.move
    if decision.attempt:
        say_attempt(decision.attempt, write)
    elif decision.refusals:
        write(f"Refused L{move.level} of {move.candidate}, and nothing was sent:")
    else:
        write(one_line(f"The gate would send {move.value} for L{move.level} of {move.challenge}"))
    for refusal in decision.refusals:
        write(f"  - {one_line(refusal.text, 500)}")
    if decision.problem:
        write(f"{decision.problem} It will not be sent again: run `arena contest sync`.")


def short(value: str | None) -> str:
    """Shorten a commit id, and leave any other value whole."""
    return value[:12] if value and value.isalnum() else value or ""
