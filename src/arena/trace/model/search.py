"""Has a model search the history with tools until it gives an answer that git accepts."""

from typing import Any

from arena.agents import structured
from arena.agents.asking import MOST_SLIPS, MOST_TOKENS, paragraphs, reply_limit, room
from arena.agents.toolloop.conversation import Conversation
from arena.core.chat import Message, Reply, Request, Tool, ToolCall
from arena.core.errors import OverBudget, UsageError
from arena.core.text import one_line
from arena.models.errors import PromptTooLong
from arena.trace.model.asker import Asker
from arena.trace.model.brief import ANSWER, METHOD, PROOF, RULES, Brief, fix_message, refusal
from arena.trace.model.claims import Answers, Checked, Claims
from arena.trace.model.tools import TOOLS, GitTools, arguments

_CALLS_A_STEP = 8
_STEPS = "Call `answer` within {steps} steps. A step may hold up to {calls} calls."
_LAST_STEP = "No more searching. Call `answer` now."
_TOOLS = (*TOOLS, Tool("answer", "Name the origin, the class and the faulty line.", ANSWER))


def search(brief: Brief, claims: Claims, asker: Asker, steps: int) -> Checked:
    answers = Answers(claims)
    try:
        _Search(brief, answers, asker, steps).run()
    except (OverBudget, PromptTooLong) as error:
        return answers.result(f"it stopped before answering. {error.cause}")
    return answers.result(
        f"it gave no answer within {steps} steps and {asker.budget.tokens:,} tokens"
    )


class _Search:
    def __init__(self, brief: Brief, answers: Answers, asker: Asker, steps: int) -> None:
        self._answers, self._asker, self._steps = answers, asker, steps
        self._limit = reply_limit(asker.model)
        space = min(room(asker.model, self._limit), MOST_TOKENS)
        message = fix_message(brief.repo, brief.found)
        self._git = GitTools(brief.repo, brief.found, message, min(12_000, space // 3))
        rules = paragraphs(RULES, METHOD, _STEPS.format(steps=steps, calls=_CALLS_A_STEP), PROOF)
        text = brief.text(min(20_000, space // 3), listed=12)
        self._talk = Conversation((Message("system", rules),), text, space)

    def run(self) -> None:
        slips = 0
        # A refused answer may be mended even after the last step.
        for step in range(1, self._steps + MOST_SLIPS):
            is_last = step >= self._steps or self._asker.is_last(self._talk.size)
            messages = (*self._talk.messages, *[Message("user", _LAST_STEP)] * is_last)
            reply = self._asker.ask(Request(messages, self._limit, tools=_TOOLS))
            calls, answer = reply.message.tool_calls, _answer_in(reply)
            if answer is not None and self._answers.settle(answer):
                return
            slips = 0 if calls or answer is not None else slips + 1
            if slips == MOST_SLIPS or (is_last and answer is None):
                return
            sent_back = "" if answer is None else refusal(self._answers.checked)
            results = [self._result(at, call, sent_back) for at, call in enumerate(calls)]
            results = results or [Message("user", sent_back or "Call a tool, or `answer`.")]
            self._talk.add([reply.message, *results], [_described(call) for call in calls])

    def _result(self, at: int, call: ToolCall, sent_back: str) -> Message:
        if call.name == "answer":
            text = sent_back or "Error: the arguments are not a JSON object."
        elif at >= _CALLS_A_STEP:
            text = f"Error: at most {_CALLS_A_STEP} calls a step."
        else:
            self._asker.notify(_described(call))
            text = self._git.run(call)
        return Message("tool", text, tool_call_id=call.id)


def _described(call: ToolCall) -> str:
    return one_line(f"{call.name} {call.arguments}", 100)


def _answer_in(reply: Reply) -> dict[str, Any] | None:
    for call in reply.message.tool_calls:
        if call.name == "answer":
            try:
                return arguments(call)
            except UsageError:
                return None
    return None if reply.message.tool_calls else structured.last_object(reply.text, "commit")
