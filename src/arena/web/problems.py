"""Words what went wrong with a request, in its reader's language."""

from arena.core.errors import ArenaError, CannotJudge, UsageError
from arena.journal.log import Altered
from arena.messages import Language, message


class Refusal(Exception):
    """A request that the board turns down, with the key of its message."""

    def __init__(self, status: int, key: str, **fields: object) -> None:
        super().__init__(key)
        self.status, self.key, self.fields = status, key, fields


def of_error(error: ArenaError) -> Refusal:
    if isinstance(error, Altered):
        return Refusal(409, "board.fails_audit", detail=error)
    is_usage, is_obstacle = isinstance(error, UsageError), isinstance(error, CannotJudge)
    return Refusal(400 if is_usage else 503 if is_obstacle else 409, "board.not_done", detail=error)


def worded(refusal: Refusal, language: Language) -> str:
    return message(language, refusal.key, **refusal.fields)
