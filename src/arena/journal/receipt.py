"""Issues and reads receipts: signed verdicts that can be checked without the journal."""

import json
from dataclasses import dataclass
from typing import Any

import msgspec

from arena.core.codec import load
from arena.core.errors import UsageError
from arena.core.events import Concluded
from arena.core.record import Event
from arena.formats.encoding import decode
from arena.journal.keys import Keys, is_signed

FORMAT = 1


@dataclass(frozen=True)
class Receipt:
    verdict: Concluded
    signer: str
    # Whether `signer` signed exactly this. Whether `signer` is to be believed is the reader's call.
    intact: bool


def issue(event: Event, keys: Keys) -> bytes:
    body = {"format": FORMAT, "run": event.run, "time": event.time, "verdict": event.data}
    body["signer"] = keys.public
    return json.dumps({**body, "signature": keys.sign(_message(body))}, indent=1).encode()


def read(data: bytes, name: str) -> Receipt:
    try:
        body = json.loads(decode(data))
        if body["format"] != FORMAT:
            raise UsageError(f"{name} has format {body['format']}", "Upgrade Arena to read it")
        signature = body.pop("signature")
        intact = is_signed(body["signer"], signature, _message(body))
        return Receipt(load(body["verdict"], Concluded), str(body["signer"]), intact)
    except (ValueError, KeyError, TypeError, msgspec.ValidationError):
        raise UsageError(f"{name} is not a receipt", "Give a run's receipt.json") from None


def _message(body: dict[str, Any]) -> bytes:
    """Build the signed bytes. They ignore layout and key order, which an editor may change."""
    return b"arena receipt " + json.dumps(body, sort_keys=True, separators=(",", ":")).encode()
