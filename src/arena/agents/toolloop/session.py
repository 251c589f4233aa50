"""Runs one conversation in which a model uses tools until it has a result."""

import json
from abc import ABC, abstractmethod
from collections import deque
from dataclasses import replace
from typing import Generic, TypeVar

from arena.agents import asking, prompts
from arena.agents.asking import MOST_SLIPS, MOST_TOKENS
from arena.agents.toolloop.conversation import Conversation
from arena.agents.toolloop.markup import before_calls, before_results, calls_in, has_markup
from arena.agents.toolloop.tools import NAMES, Toolbox, ToolResult
from arena.core.chat import Image, Message, Model, Reply, Request, Tool, ToolCall
from arena.core.codec import dump
from arena.core.protocols import Desk
from arena.core.text import without_thoughts

T = TypeVar("T")

MOST_STEPS = 100
# The model is told to finish when this many steps are left.
LAST_STEPS = 5
# Replies in a row that make the same calls and get the same results.
MOST_REPEATS = 5
_KEPT_CUT_OFF = "its replies were cut off at the length limit, which `reply_tokens` raises"


class Stalled(Exception):
    """The conversation ended with no result. `key` names the message that says how."""

    def __init__(self, key: str, fault: str, cut_off: bool = False) -> None:
        super().__init__(fault)
        self.key, self.cut_off = key, cut_off


class Session(ABC, Generic[T]):
    """A subclass says what ends the conversation: a reply in text, or a tool of its own."""

    # Whether replies that keep being cut off stop the run, as the provider's fault.
    must_finish = True

    def __init__(self, model: Model, desk: Desk, allowed: tuple[str, ...] | None) -> None:
        self.model, self.desk = model, desk
        self.limit = asking.reply_limit(model)
        self.room = min(asking.room(model, self.limit), MOST_TOKENS)
        self.box = Toolbox(desk, allowed, characters=min(self.room * 2 // 3, 20_000))
        self._recent: deque[tuple[tuple[str, str], ...]] = deque(maxlen=MOST_REPEATS)
        # The last step's calls, if it edited a file and none of them failed.
        self._edited_by: tuple[ToolCall, ...] = ()

    @abstractmethod
    def finish(self, text: str) -> T:
        """Read a reply that calls no tool. A ValueError is told to the model, which goes on."""

    @abstractmethod
    def use(self, call: ToolCall) -> T | ToolResult:
        """Carry out one call, or give the session's result."""

    def converse(
        self,
        role: str,
        rules: str,
        text: str,
        tools: tuple[Tool, ...],
        *,
        images: tuple[Image, ...] = (),
        retries: int = 0,
        seed: int = 0,
    ) -> T:
        names = (*NAMES, *(tool.name for tool in tools))
        if not self.model.abilities.tools:
            listed = "\n".join(json.dumps(dump(tool), ensure_ascii=False) for tool in tools)
            rules, tools = asking.paragraphs(rules, prompts.TOOLS_AS_TEXT + listed), ()
        talk = Conversation(asking.system(self.model, role, rules), text, self.room, images)
        request = Request((), self.limit, asking.temperature(retries), seed, tools)
        slips, was_cut_off = 0, False
        for left in reversed(range(MOST_STEPS)):
            is_last = self.must_finish and slips == MOST_SLIPS - 1
            limit = self._longer_limit(talk) if was_cut_off else self.limit
            reply = self.model.complete(
                replace(request, messages=talk.messages, max_tokens=limit, must_finish=is_last)
            )
            was_cut_off |= reply.cut_off
            if reply.prompt_cut:
                talk.narrow()
            said, calls = self._read(reply, names)
            try:
                self.require_usable(reply, said, calls)
                if not calls:
                    return self.finish(said)
            except ValueError as complaint:
                if (slips := slips + 1) == MOST_SLIPS:
                    fault = _KEPT_CUT_OFF if reply.cut_off else str(complaint)
                    raise Stalled("agents.replies_unusable", fault, reply.cut_off) from None
                kept = [reply.message] if said.strip() and not (calls or reply.cut_off) else []
                talk.add([*kept, Message("user", str(complaint))], [])
                continue
            slips, results = 0, []
            for call in calls:
                if not isinstance(result := self.use(call), ToolResult):
                    return result
                self.desk.note(result.line)
                results.append(result)
            self._tell(talk, reply.message, list(zip(calls, results, strict=True)), left)
        raise Stalled("agents.out_of_steps", f"it had not finished after {MOST_STEPS} steps")

    def _read(self, reply: Reply, names: tuple[str, ...]) -> tuple[str, tuple[ToolCall, ...]]:
        said = without_thoughts(reply.text)
        if reply.message.tool_calls:
            return said, reply.message.tool_calls
        calls = calls_in(said, names)
        # A small model quotes its calls in its summary, and an edit must not be made twice.
        if calls and calls == self._edited_by:
            return before_calls(said), ()
        return said, calls

    def require_usable(self, reply: Reply, text: str, calls: tuple[ToolCall, ...]) -> None:
        if reply.cut_off:
            raise ValueError(prompts.CUT_OFF)
        if not calls and has_markup(text):
            raise ValueError(prompts.BAD_MARKUP)
        if not calls and not text.strip():
            raise ValueError(prompts.EMPTY)

    def _longer_limit(self, talk: Conversation) -> int:
        """Allow twice the reply, where the window holds it and the user has set no limit."""
        abilities = self.model.abilities
        spare = abilities.context_tokens - talk.size * 10 // 7
        return self.limit if abilities.reply_tokens else max(self.limit, min(2 * self.limit, spare))

    def _tell(
        self, talk: Conversation, said: Message, done: list[tuple[ToolCall, ToolResult]], left: int
    ) -> None:
        texts = [asking.fit(result.text, self.room // 3 // len(done)) for _, result in done]
        texts[-1] += prompts.FEW_STEPS.format(left=left) if left == LAST_STEPS else ""
        pairs = [(call, text) for (call, _), text in zip(done, texts, strict=True)]
        if said.tool_calls:
            told = [Message("tool", text, tool_call_id=call.id) for call, text in pairs]
        else:
            # The server knows of no call, so it would refuse a tool message.
            results = (prompts.RESULT.format(name=call.name, text=text) for call, text in pairs)
            told = [Message("user", asking.paragraphs(*results))]
        steps = [result.line for _, result in done]
        calls = tuple(call for call, result in done if not result.failed)
        has_edited = len(calls) == len(done) and any(call.name == "edit" for call in calls)
        self._edited_by = calls if has_edited else ()
        talk.add([replace(said, text=before_results(said.text)), *told], steps)
        self._recent.append(tuple((call.name + call.arguments, text) for call, text in pairs))
        if self._recent.count(self._recent[-1]) == MOST_REPEATS:
            raise Stalled("agents.kept_repeating", "it kept repeating one step")
