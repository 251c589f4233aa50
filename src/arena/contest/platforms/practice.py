"""Simulates a platform from an answer key, in one file that several processes may share."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from arena.contest.platform import Challenge, Response, Snapshot, Submission, Track
from arena.contest.platforms.key import Solution
from arena.core.codec import dump, load
from arena.core.errors import SetupError
from arena.system.files import write_whole
from arena.system.locks import locked


@dataclass(frozen=True, kw_only=True)
class Penalties:
    # Wrong answers that lock a challenge for good, unless the key gives its own.
    cap: int = 10
    # Seconds after each wrong answer.
    cooldown: float = 0.0
    # This many wrong answers in a row lock a challenge for `lock_seconds`.
    lock_after: int | None = None
    lock_seconds: float = 300.0
    # A track that has been opened has to be closed before the next.
    one_track: bool = False


@dataclass(frozen=True)
class _Judged:
    challenge: str
    track: str | None
    outcome: str
    time: float


@dataclass(frozen=True)
class _Book:
    key: tuple[Solution, ...]
    penalties: Penalties
    judged: tuple[_Judged, ...] = ()


class Practice:
    def __init__(self, file: Path, clock: Callable[[], float] = time.time) -> None:
        self._file, self._clock = file, clock

    def create(self, key: tuple[Solution, ...], penalties: Penalties) -> None:
        self._write(_Book(key, penalties))

    def snapshot(self) -> Snapshot:
        book = self._read()
        names = dict.fromkeys(solution.challenge for solution in book.key)
        return Snapshot(tuple(self._challenge(book, name) for name in names))

    def submit(self, submission: Submission) -> Response:
        with locked(self._file.with_suffix(".lock")):
            book = self._read()
            response = _judge(book, self._challenge(book, submission.challenge), submission)
            if response.outcome in ("accepted", "wrong"):
                one = _Judged(submission.challenge, response.track, response.outcome, self._clock())
                self._write(replace(book, judged=(*book.judged, one)))
            return response

    def _challenge(self, book: _Book, name: str) -> Challenge:
        key = [solution for solution in book.key if solution.challenge == name]
        judged = [one for one in book.judged if one.challenge == name]
        tracks = tuple(
            Track(s.track, sum(one.track == s.track for one in judged), s.levels) for s in key
        )
        cap = next((s.cap for s in key if s.cap is not None), book.penalties.cap)
        wrong = sum(one.outcome == "wrong" for one in judged)
        wait, barred = self._penalty(book.penalties, judged)
        begun = [track.id for track in tracks if track.level and not track.closed]
        return Challenge(
            id=name,
            tracks=tracks,
            wrong=wrong,
            cap=cap,
            description=" ".join(dict.fromkeys(s.description for s in key if s.description)),
            scope=tuple(dict.fromkeys(path for s in key for path in s.scope)),
            active=begun[0] if begun and book.penalties.one_track else None,
            cooldown=wait if wrong < cap else 0.0,
            locked=barred or wrong >= cap,
        )

    def _penalty(self, penalties: Penalties, judged: list[_Judged]) -> tuple[float, bool]:
        """Return the seconds left to wait, and whether that is a lock."""
        outcomes = [one.outcome for one in reversed(judged)]
        streak = outcomes.index("accepted") if "accepted" in outcomes else len(outcomes)
        if not streak:
            return 0.0, False
        passed = self._clock() - judged[-1].time
        barred = bool(penalties.lock_after and streak % penalties.lock_after == 0)
        barred = barred and passed < penalties.lock_seconds
        seconds = max(penalties.cooldown, penalties.lock_seconds if barred else 0.0)
        return max(seconds - passed, 0.0), barred

    def _read(self) -> _Book:
        try:
            return load(json.loads(self._file.read_bytes()), _Book)
        except (OSError, ValueError, msgspec.ValidationError):
            raise SetupError(
                f"The practice platform's file {self._file} is missing or damaged",
                "Restore it, or start the contest again in a new folder",
            ) from None

    def _write(self, book: _Book) -> None:
        write_whole(self._file, json.dumps(dump(book)).encode(), 0o600)


def _judge(book: _Book, challenge: Challenge, sent: Submission) -> Response:
    if challenge.locked or challenge.cooldown or not challenge.tracks:
        why = (
            "Locked" if challenge.locked else "Wait" if challenge.cooldown else "No such challenge"
        )
        return Response("refused", why, wait=challenge.cooldown)
    key = {s.track: s for s in book.key if s.challenge == challenge.id}
    named = [t for t in challenge.tracks if sent.level == 1 or t.id == sent.track]
    if not any(track.level >= sent.level - 1 and sent.level <= track.levels for track in named):
        return Response("refused", "That level is not open")
    right = [track for track in named if key[track.id].accepts(sent.level, sent.value)]
    fresh = [track for track in right if track.level < sent.level]
    if challenge.active not in (None, sent.track):
        return Response("refused", f"Track {challenge.active} is active")
    if fresh:
        return Response("accepted", "Right", fresh[0].id)
    if right or (sent.level > 1 and named[0].level >= sent.level):
        return Response("duplicate", "Already accepted")
    return Response("wrong", "Wrong")
