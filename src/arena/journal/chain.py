"""Links events into a hash chain, and verifies it."""

import hashlib
import json
from collections.abc import Sequence
from typing import NamedTuple

from arena.core.record import Event
from arena.journal.keys import Keys, is_signed

FORMAT = 1
UNKNOWN_SIGNER = "is neither this user nor listed in"


class Link(NamedTuple):
    """Holds a row of `events`. Its hash covers every other column and the hash before it."""

    run: str
    seq: int
    time: float
    kind: str
    key: str | None
    data: str
    hash: str = ""

    def digest(self, previous: str) -> str:
        return hashlib.sha256(json.dumps([previous, *self[:-1]], default=repr).encode()).hexdigest()

    def event(self) -> Event:
        return Event(self.run, self.seq, self.time, self.kind, self.key, json.loads(self.data))


class Head(NamedTuple):
    """Holds a row of `heads`: a chain's signed end, which reveals a removed tail."""

    run: str
    seq: int
    hash: str
    signer: str = ""
    signature: str = ""

    @property
    def message(self) -> bytes:
        # The 1 is not FORMAT: a signature must outlive every migration of the tables.
        return f"arena head 1 {self.run} {self.seq} {self.hash}".encode()

    def signed(self, keys: Keys) -> "Head":
        return self._replace(signer=keys.public, signature=keys.sign(self.message))


def flaw(known: Head, links: Sequence[Link], head: Head | None, keys: Keys) -> str | None:
    """Say what is wrong with `links` as the continuation of `known` up to `head`, if anything."""
    seq, previous = known.seq, known.hash
    for link in links:
        seq += 1
        if link.seq != seq:
            return f"event {seq} is missing"
        if link.hash != link.digest(previous):
            return f"event {seq} was edited or moved"
        previous = link.hash
    if head is None:
        return "its signed head is missing" if seq else None
    if (head.seq, head.hash) != (seq, previous):
        return "its last events were removed" if head.seq != seq else "its chain was rewritten"
    if not is_signed(head.signer, head.signature, head.message):
        return "its head's signature is false"
    if not keys.trusts(head.signer):
        return f"its signer {head.signer} {UNKNOWN_SIGNER} {keys.trusted_file}"
    return None
