"""Defines the failures of a model call that callers tell apart."""

from arena.core.budget import Usage
from arena.core.errors import ProviderError


class CallFailed(ProviderError):
    # What the provider may bill, though there is no reply to use.
    usage: Usage | None = None


class Transient(CallFailed):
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


class Refused(CallFailed):
    """The model or the provider's filter declined the request."""

    def __init__(self, spec: str, words: str) -> None:
        said = f": {words}" if words else ""
        super().__init__(
            f"{spec} refused the request (a refusal, or the provider's content filter){said}",
            "Reword the task, or resume with another model",
        )


class CutOff(CallFailed):
    def __init__(self, spec: str, tokens: int) -> None:
        super().__init__(
            f"The replies of {spec} were cut off at the length limit, after {tokens:,} tokens",
            "Raise `reply_tokens` or lower `reasoning_effort` in your own settings, and resume",
        )


class PromptTooLong(ProviderError):
    """The request does not fit the model's context. A shorter one may."""
