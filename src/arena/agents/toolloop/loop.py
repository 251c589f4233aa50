"""Solves a task with a model that can call tools."""

from collections import deque
from dataclasses import replace

from arena.agents import asking, prompts
from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.replies import apply_final
from arena.agents.toolloop.briefing import briefing
from arena.agents.toolloop.conversation import Conversation
from arena.agents.toolloop.markup import before_results, calls_in, has_markup
from arena.agents.toolloop.tools import GIVE_UP, NAMES, Toolbox, ToolResult
from arena.core.chat import Message, Model, Reply, Request, ToolCall
from arena.core.protocols import Attempt, Brief, Desk
from arena.core.text import excerpt, without_thoughts

MOST_STEPS = 60
# Replies in a row that cannot be used: cut off, empty, or unreadable markup.
MOST_SLIPS = 3
# Replies in a row that make the same calls and get the same results.
MOST_REPEATS = 5
# Beyond this a longer history costs more than it helps.
MOST_TOKENS = 80_000


class ToolLoop:
    """Runs one attempt: calls the model and its tools in turn until it stops."""

    def __init__(self, model: Model, brief: Brief, desk: Desk) -> None:
        self._model, self._brief, self._desk = model, brief, desk
        self._limit = asking.reply_limit(model, small=2000)
        self._room = min(asking.room(model, self._limit), MOST_TOKENS)
        self._box = Toolbox(desk, brief.tools, characters=min(self._room * 2 // 3, 20_000))
        first = briefing(brief, CheckoutFiles(desk.path), self._box, self._room)
        self._tools = tuple(t for t in self._box.tools if t.name != "list" or not first.is_whole)
        opening = asking.system(model, brief.role, prompts.LOOP)
        self._talk = Conversation(opening, first.text, self._room)
        self._failures: list[ToolResult] = []
        self._last: ToolResult | None = None
        self._recent: deque[tuple[tuple[str, str], ...]] = deque(maxlen=MOST_REPEATS)

    def run(self) -> Attempt:
        slips = 0
        for _ in range(MOST_STEPS):
            reply = self._ask()
            text = without_thoughts(reply.text)
            calls = reply.message.tool_calls or calls_in(text, NAMES)
            if complaint := _complaint(reply, text, calls):
                if (slips := slips + 1) == MOST_SLIPS:
                    return Attempt(
                        self._brief.task.say("agents.replies_unusable"), cut_off=reply.cut_off
                    )
                self._talk.add([Message("user", complaint)], [])
            elif not calls:
                return self._finish(text)
            elif attempt := self._act(reply.message, calls):
                return attempt
            else:
                slips = 0
        return Attempt(self._brief.task.say("agents.out_of_steps", steps=MOST_STEPS))

    def _ask(self) -> Reply:
        request = Request(
            self._talk.messages,
            max_tokens=self._limit,
            temperature=asking.temperature(self._brief.fresh),
            seed=self._brief.round * 100 + self._brief.fresh,
            tools=self._tools,
        )
        reply = self._model.complete(request)
        if reply.prompt_cut:
            self._talk.narrow()
        return reply

    def _act(self, message: Message, calls: tuple[ToolCall, ...]) -> Attempt | None:
        outcomes = []
        for call in calls:
            outcome = self._box.use(call)
            if call.name == GIVE_UP and not outcome.failed:
                if self._last is None or self._failures != [self._last]:
                    return Attempt(outcome.text, gave_up=True)
                outcome = ToolResult(GIVE_UP, prompts.TOO_SOON.format(text=self._last.text), True)
            self._desk.note(_step(outcome))
            self._last = outcome
            self._failures += [outcome] if outcome.failed else []
            outcomes.append(outcome)
        texts = [asking.fit(o.text, self._room // 3 // len(calls)) for o in outcomes]
        pairs = list(zip(calls, texts, strict=True))
        if message.tool_calls:
            results = [Message("tool", text, tool_call_id=call.id) for call, text in pairs]
        else:
            # The server knows of no call, so it would refuse a tool message.
            told = (prompts.RESULT.format(name=call.name, text=text) for call, text in pairs)
            results = [Message("user", asking.paragraphs(*told))]
        said = replace(message, text=before_results(message.text))
        self._talk.add([said, *results], [_step(outcome) for outcome in outcomes])
        return self._end_if_circling(pairs)

    def _end_if_circling(self, pairs: list[tuple[ToolCall, str]]) -> Attempt | None:
        self._recent.append(tuple((call.name + call.arguments, text) for call, text in pairs))
        if self._recent.count(self._recent[-1]) < MOST_REPEATS:
            return None
        return Attempt(self._brief.task.say("agents.kept_repeating"))

    def _finish(self, text: str) -> Attempt:
        if not self._box.edited and self._box.offers("edit"):
            for name in apply_final(text, self._brief, CheckoutFiles(self._desk.path)):
                self._desk.note(f"write {name}")
        return Attempt(excerpt(text.strip(), 2000))


def _complaint(reply: Reply, text: str, calls: tuple[ToolCall, ...]) -> str:
    if reply.cut_off:
        return prompts.CUT_OFF
    if calls:
        return ""
    if has_markup(text):
        return prompts.BAD_MARKUP
    return "" if text.strip() else prompts.EMPTY


def _step(outcome: ToolResult) -> str:
    return outcome.step + (" (failed)" if outcome.failed else "")
