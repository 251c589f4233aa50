"""Keeps a tool loop's conversation within a token limit."""

from arena.agents import prompts
from arena.core.chat import Image, Message
from arena.core.text import estimate_tokens

MOST_STEPS_RECALLED = 40


class Conversation:
    """Holds the messages, and drops the older half at once when they pass the limit.

    Providers cache a prefix, so trimming a little at every step would pay for all of it each time.
    """

    def __init__(
        self, opening: tuple[Message, ...], brief: str, limit: int, images: tuple[Image, ...] = ()
    ) -> None:
        self._images = images
        self._opening = opening
        self._brief = brief
        self._limit = limit
        self._turns: list[tuple[list[Message], list[str]]] = []
        self._dropped: list[str] = []

    @property
    def messages(self) -> tuple[Message, ...]:
        steps = "\n".join(self._dropped[-MOST_STEPS_RECALLED:])
        brief = self._brief + (prompts.EARLIER.format(steps=steps) if steps else "")
        turns = (message for messages, _ in self._turns for message in messages)
        return (*self._opening, Message("user", brief, images=self._images), *turns)

    def add(self, messages: list[Message], steps: list[str]) -> None:
        """Add a reply with its results, as one unit: servers refuse one without the other."""
        self._turns.append((messages, steps))
        if self.size <= self._limit:
            return
        while len(self._turns) > 1 and self.size > self._limit * 0.6:
            self._dropped += self._turns.pop(0)[1]
        # The reply itself may be too long to send back, as when it wrote a large file.
        if self.size > self._limit and _tokens(messages[0]) > self._limit // 4:
            self._dropped += self._turns.pop()[1]

    def narrow(self) -> None:
        """Lower the limit, when the server's context proves smaller than declared."""
        self._limit = min(self._limit, self.size) * 2 // 3

    @property
    def size(self) -> int:
        return sum(map(_tokens, self.messages))


def _tokens(message: Message) -> int:
    calls = "".join(call.arguments for call in message.tool_calls)
    return estimate_tokens(message.text + calls + str(message.echo or "")) + 8
