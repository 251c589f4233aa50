"""The recorded facts of one job, from which its verdict is derived."""

from collections.abc import Iterable
from typing import TypeVar

from arena.core.events import Examined, Predicted, Probed, Proposed, Reviewed

Fact = Proposed | Examined | Reviewed | Probed | Predicted
F = TypeVar("F", bound=Fact)


def of_kind(facts: Iterable[Fact], kind: type[F]) -> list[F]:
    return [fact for fact in facts if isinstance(fact, kind)]
