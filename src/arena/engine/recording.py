"""Records each call to a model in the journal, so that a resumed run repeats none."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from arena.core.budget import Usage
from arena.core.chat import Abilities, Model, Reply, Request
from arena.core.events import Replied, Requested, Retried, Spent
from arena.engine.limits import Limits
from arena.engine.model_secrets import complete_masked
from arena.journal.log import Log
from arena.models import retry
from arena.models.errors import CutOff


@dataclass
class Recorded:
    """Calls are numbered within their step, so a resumed step is handed the replies it had."""

    model: Model
    log: Log
    limits: Limits
    cancel: threading.Event
    make_ready: Callable[[], None]
    step: str
    role: str
    calls: int = 0

    @property
    def spec(self) -> str:
        return self.model.spec

    @property
    def abilities(self) -> Abilities:
        return self.model.abilities

    def complete(self, request: Request) -> Reply:
        self.calls += 1
        key = f"{self.step}/{self.spec}/call{self.calls}"

        def once(masked: Request) -> Reply:
            return self.log.step(key, Replied, lambda: self._call(masked, key)).reply

        return complete_masked(request, once)

    def _call(self, request: Request, key: str) -> Replied:
        size = request.estimated_tokens
        self.limits.check(size)
        self.make_ready()
        room = max(1, self.limits.tokens_left - size)
        request = replace(request, max_tokens=min(request.max_tokens, room))

        def before() -> None:
            self.limits.check(size)
            self.log.append(
                Requested(step=key, role=self.role, model=self.spec, estimated_tokens=size)
            )

        def on_retry(why: str, wait: float) -> None:
            self.log.append(Retried(model=self.spec, why=why, wait=wait))

        began = time.monotonic()
        reply = retry.complete(
            self.model,
            request,
            before=before,
            on_retry=on_retry,
            cancel=self.cancel,
            on_waste=self._spend,
        )
        if reply.cut_off and request.must_finish:
            # It is not recorded as a reply, so that a resumed run asks again.
            self._spend(reply.usage)
            self.limits.check(size)
            raise CutOff(self.spec, reply.usage.output_tokens)
        seconds = time.monotonic() - began
        return Replied(role=self.role, model=self.spec, reply=reply, seconds=seconds)

    def _spend(self, usage: Usage) -> None:
        self.log.append(Spent(role=self.role, model=self.spec, usage=usage))
