"""Runs a model's conversation with tools until it answers an inquiry."""

from collections.abc import Callable
from typing import TypeVar

from arena.agents.judging import prompts
from arena.agents.toolloop.session import Session
from arena.agents.toolloop.tools import ToolResult
from arena.core.chat import Model, Reply, ToolCall
from arena.core.protocols import Desk

T = TypeVar("T")


class Answering(Session[T]):
    must_finish = False

    def __init__(
        self, model: Model, desk: Desk, permissions: tuple[str, ...], parse: Callable[[str], T]
    ) -> None:
        super().__init__(model, desk, permissions)
        self._parse = parse

    def require_usable(self, reply: Reply, text: str, calls: tuple[ToolCall, ...]) -> None:
        # An answer about a change that the model never saw whole is worth nothing.
        if reply.prompt_cut:
            raise ValueError(prompts.PROMPT_CUT)
        super().require_usable(reply, text, calls)

    def finish(self, text: str) -> T:
        try:
            return self._parse(text)
        except ValueError as error:
            raise ValueError(prompts.UNUSABLE.format(fault=error)) from None

    def use(self, call: ToolCall) -> T | ToolResult:
        if call.name != "report":
            return self.box.use(call)
        try:
            return self.finish(call.arguments)
        except ValueError as error:
            return ToolResult(call.name, str(error), failed=True)
