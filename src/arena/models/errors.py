"""Defines the failures of a model call that callers tell apart."""

from arena.core.errors import ProviderError


class Transient(ProviderError):
    """Another try may succeed."""

    def __init__(
        self,
        cause: str,
        remedy: str = "",
        *,
        tries: int = 6,
        retry_after: float | None = None,
        throttled: bool = False,
    ) -> None:
        super().__init__(cause, remedy)
        self.tries = tries
        self.retry_after = retry_after
        self.throttled = throttled


class PromptTooLong(ProviderError):
    """The request does not fit the model's context. A shorter one may."""


class BadRequest(ProviderError):
    """The server objects to something in the request; `complaint` holds its own words."""

    def __init__(self, cause: str, remedy: str = "", *, complaint: str = "") -> None:
        super().__init__(cause, remedy)
        self.complaint = complaint
