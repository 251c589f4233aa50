"""Reaches CTFd through its REST API. There, each level is a challenge with its own cap."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import msgspec

from arena.contest.http import NotDelivered, Remote, Unanswered, token_from
from arena.contest.platform import Challenge, Response, Snapshot, Submission, Track
from arena.core.codec import load
from arena.core.errors import SetupError
from arena.core.text import one_line

T = TypeVar("T")

TOKEN = "ARENA_CTFD_TOKEN"
TRACK = "1"
_LEVEL = r"(?i)(?<![a-z0-9])(?:l|lv|level)[ _-]?([123])(?![a-z0-9])"


@dataclass(frozen=True)
class _Listed:
    id: int
    name: str
    type: str = ""
    category: str | None = None
    tags: tuple[dict[str, Any], ...] = ()
    solved_by_me: bool = False


@dataclass(frozen=True)
class _Detail:
    attempts: int
    max_attempts: int | None
    description: str | None = None
    solved_by_me: bool = False


class Ctfd:
    def __init__(self, url: str, mapping: Mapping[str, Sequence[int]], seconds: float) -> None:
        self._remote = Remote(url.removesuffix("/challenges").removesuffix("/api/v1"), seconds)
        self._mapping = mapping
        self._ids: dict[str, Sequence[int]] = {}

    def snapshot(self) -> Snapshot:
        listed = {one.id: one for one in self._get("/challenges", list[_Listed])}
        self._ids = {**_by_name(listed, self._mapping), **self._mapping}
        used = {number for ids in self._ids.values() for number in ids}
        others = [
            Challenge(id=f"#{one.id}", title=one.name, tracks=(), wrong=0, cap=None)
            for one in listed.values()
            if one.id not in used and one.type != "hidden"
        ]
        return Snapshot((*(self._challenge(name, listed) for name in self._ids), *others))

    def submit(self, submission: Submission) -> Response:
        ids = self._ids.get(submission.challenge, ())
        if submission.level > len(ids):
            return Response("refused", "CTFd has shown no challenge for this level")
        sent = {"challenge_id": ids[submission.level - 1], "submission": submission.answer}
        try:
            status, body = self._call("POST", "/challenges/attempt", sent)
        except NotDelivered as error:
            return Response("refused", str(error))
        return read_reply(status, body)

    def _challenge(self, name: str, listed: Mapping[int, _Listed]) -> Challenge:
        ids = self._ids[name]
        solved = [number in listed and listed[number].solved_by_me for number in ids]
        level = solved.index(False) if False in solved else len(ids)
        # One behind an unmet prerequisite is left out of the list, or shown as "hidden".
        visible = {n for n in ids if n in listed and listed[n].type != "hidden"}
        first, current = ids[0], ids[min(level, len(ids) - 1)]
        details = {n: self._get(f"/challenges/{n}", _Detail) for n in {first, current} & visible}
        now = details.get(current, _Detail(0, None))
        return Challenge(
            id=name,
            title=listed[first].name if first in visible else name,
            description=(details[first].description or "") if first in details else "",
            tracks=(Track(TRACK, level, len(ids)),),
            # Its count of attempts includes the right one.
            wrong=max(now.attempts - now.solved_by_me, 0),
            cap=now.max_attempts or None,
            locked=current not in visible,
        )

    def _get(self, path: str, shape: type[T]) -> T:
        status, body = self._call("GET", path)
        if status in (301, 302, 307, 308, 401, 403):
            said = _message(body) or "it sends the request elsewhere"
            raise SetupError(
                f"CTFd does not show its challenges ({status}: {said})",
                f"Check the URL and {TOKEN}, that the contest is open, and that you have a team",
            )
        try:
            return load(body.get("data") if isinstance(body, dict) else None, shape)
        except msgspec.ValidationError:
            raise SetupError(
                f"{self._remote.url} answered {status}, and not as CTFd does", "Check the URL"
            ) from None

    def _call(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        token = token_from(TOKEN, "an access token from your settings in CTFd")
        return self._remote.call(
            method, f"/api/v1{path}", {"Authorization": f"Token {token}"}, body
        )


def read_reply(status: int, body: Any) -> Response:
    """Read the outcome from `data.status`, since a wrong answer also says `"success": true`."""
    data = body.get("data") if isinstance(body, dict) else None
    verdict, message = data.get("status") if isinstance(data, dict) else None, _message(data)
    if verdict == "correct":
        return Response("accepted", message, TRACK)
    # Older versions also say "incorrect", with 403, of an answer that they refuse at the cap.
    if verdict == "incorrect" and status != 403:
        return Response("wrong", message, wait=_wait(message))
    # A partial answer is one of several flags, which a person has to look into.
    if verdict in ("already_solved", "partial"):
        return Response("duplicate", f"{verdict}: {message}")
    if 300 <= status < 500 and status != 408:
        return Response("refused", message or _message(body) or str(status), wait=_wait(message))
    raise Unanswered(f"CTFd answered {status} with no verdict", "Check the server")


def _by_name(
    listed: Mapping[int, _Listed], mapping: Mapping[str, Sequence[int]]
) -> dict[str, Sequence[int]]:
    """Group challenges by name, with the level from a mark like L1 in name, tag or category."""
    mapped = {number for ids in mapping.values() for number in ids}
    groups: dict[str, dict[int, list[int]]] = {}
    for one in (one for one in listed.values() if one.id not in mapped):
        labels = [one.name, *(str(tag.get("value")) for tag in one.tags), one.category or ""]
        if mark := next(filter(None, (re.search(_LEVEL, label) for label in labels)), None):
            bare = re.sub(r"\(\s*\)|\[\s*\]", "", re.sub(_LEVEL, "", one.name))
            name = " ".join(bare.strip(" -_:/").split()) or one.category or "contest"
            groups.setdefault(name, {}).setdefault(int(mark[1]), []).append(one.id)
    found: dict[str, Sequence[int]] = {}
    for name, levels in groups.items():
        plain = all(len(levels.get(level, ())) == 1 for level in range(1, max(levels) + 1))
        if plain:
            found[name] = [levels[level][0] for level in sorted(levels)]
    return found


def _message(body: Any) -> str:
    return one_line(str(body.get("message") or "")) if isinstance(body, dict) else ""


def _wait(message: str) -> float:
    found = re.search(r"in (\d{1,7}) (second|minute)", message)
    return int(found[1]) * (60 if found[2] == "minute" else 1) + 1.0 if found else 0.0
