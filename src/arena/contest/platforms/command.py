"""Reaches any platform through the user's script: one JSON request in, one JSON reply out."""

import dataclasses
import difflib
import json
import math
import os
import threading
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from arena.contest.platform import Challenge, Response, Snapshot, Submission, Track
from arena.core.codec import dump
from arena.core.errors import SetupError
from arena.core.evidence import Execution
from arena.core.text import one_line
from arena.formats.encoding import decode
from arena.system.secrets import without_secrets
from arena.workspace.process import Launch, execute

T = TypeVar("T")

_LARGEST_REPLY = 8 * 2**20
_REMEDY = "See the command adapter in docs/contest.md"
_NAMES = ("id", "active", "track")
_FIELDS = [f.name for shape in (Challenge, Track, Response) for f in dataclasses.fields(shape)]


class Command:
    def __init__(self, command: str, folder: Path, seconds: float) -> None:
        self._command, self._folder, self._seconds = command, folder, seconds

    def snapshot(self) -> Snapshot:
        run, output = self._call({"action": "snapshot"})
        if run.exit_code or run.timed_out:
            raise self._failure(run)
        return read_snapshot(output)

    def submit(self, submission: Submission) -> Response:
        run, output = self._call({"action": "submit", **dump(submission)})
        try:
            # A whole reply stands, whatever the script went on to do.
            return read_response(output)
        except SetupError:
            if run.exit_code or run.timed_out:
                raise self._failure(run) from None
            raise

    def _call(self, request: dict[str, Any]) -> tuple[Execution, bytes]:
        output = bytearray()
        run = execute(
            Launch(["/bin/sh", "-c", self._command], dict(os.environ), self._folder),
            timeout=self._seconds,
            cancel=threading.Event(),
            stdin=f"{json.dumps(request)}\n".encode(),
            on_stdout=lambda chunk: output.extend(chunk[: _LARGEST_REPLY - len(output)]),
        )
        return run, bytes(output)

    def _failure(self, run: Execution) -> SetupError:
        if run.timed_out:
            late = f"The platform's command took more than {self._seconds:g} s"
            return SetupError(late, "Raise it with `arena contest set --timeout`")
        said = one_line(without_secrets(run.output).strip().rpartition("\n")[2]) or "no output"
        return SetupError(f"The platform's command exited with {run.exit_code}: {said}", _REMEDY)


def read_snapshot(output: bytes) -> Snapshot:
    snapshot = _read(output, Snapshot)
    names = [challenge.id for challenge in snapshot.challenges]
    for challenge in snapshot.challenges:
        tracks = [track.id for track in challenge.tracks]
        faults = {
            "is listed twice, or has no id": names.count(challenge.id) > 1 or not challenge.id,
            "lists a track twice, or one with no id": len(set(tracks) - {""}) < len(tracks),
            "has a count below 0": min(challenge.wrong, challenge.cap or 0) < 0,
            "has a cooldown that is no number": not math.isfinite(challenge.cooldown),
            "has an active track that it does not list": challenge.active not in (None, *tracks),
            "has a level outside 0 to 3": any(
                not (0 <= track.level <= track.levels <= 3 and track.levels)
                for track in challenge.tracks
            ),
        }
        for fault in (fault for fault, found in faults.items() if found):
            raise SetupError(f"The platform's challenge {challenge.id!r} {fault}", _REMEDY)
    return snapshot


def read_response(output: bytes) -> Response:
    response = _read(output, Response)
    return response if 0 <= response.wait < math.inf else dataclasses.replace(response, wait=0.0)


def _read(output: bytes, shape: type[T]) -> T:
    text = decode(output).strip()
    # A script may print its progress before its reply.
    for part in (text, text[text.rfind("\n{") + 1 :]):
        try:
            return msgspec.convert(_plain(json.loads(part)), shape, strict=False)
        except msgspec.ValidationError as error:
            raise SetupError(f"The platform's reply does not fit: {error}", _REMEDY) from None
        except (ValueError, RecursionError) as error:
            problem = error
    shown = one_line(without_secrets(text), 60) or "nothing"
    raise SetupError(f"The platform's command printed no JSON ({problem}), but: {shown}", _REMEDY)


def _plain(value: Any) -> Any:
    """Normalise a reply: accept numbers as names, drop nulls, and refuse misspelt fields."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value.encode(errors="replace").decode() if isinstance(value, str) else value
    plain = {}
    for name, item in value.items():
        meant = difflib.get_close_matches(name.strip().lower(), _FIELDS, 1, 0.8)
        if meant and name not in _FIELDS and meant[0] not in value:
            raise msgspec.ValidationError(f"`{one_line(name)}` is no field; use `{meant[0]}`")
        if name == "cap" or item not in (None, ""):
            plain[name] = str(item) if name in _NAMES and type(item) is int else _plain(item)
    return plain
