"""Solves with a model that uses tools, in one turn of reading, editing and running."""

from dataclasses import replace

from arena.agents import asking, prompts
from arena.agents.editing.files import CheckoutFiles
from arena.agents.editing.replies import apply_final
from arena.agents.toolloop.briefing import briefing
from arena.agents.toolloop.instructions import Instructions
from arena.agents.toolloop.session import MOST_STEPS, Session, Stalled
from arena.agents.toolloop.tools import ToolResult, text_tool, texts_of
from arena.core.chat import Model, ToolCall
from arena.core.protocols import MOST_SAID, Attempt, Brief, Desk, Dispute
from arena.core.text import excerpt

_GIVE_UP = text_tool("give_up", "reason")
_ASK = text_tool("ask", "question")
_DISPUTE = text_tool("dispute", "finding", "reason")


class ToolLoop(Session[Attempt]):
    def __init__(self, model: Model, brief: Brief, desk: Desk) -> None:
        super().__init__(model, desk, brief.tools)
        self._brief = brief
        self._results: list[ToolResult] = []
        self._disputes: list[Dispute] = []
        self._instructions = Instructions(CheckoutFiles(desk.path), self.room // 10)

    def run(self) -> Attempt:
        brief = self._brief
        first = briefing(brief, CheckoutFiles(self.desk.path), self.box, self.room)
        tools = [tool for tool in self.box.tools if tool.name != "list" or not first.is_whole]
        tools += [_GIVE_UP, _ASK, *([_DISPUTE] if brief.findings else [])]
        rules = prompts.LOOP if self.box.offers("edit") else prompts.READ_ONLY_LOOP
        text = asking.paragraphs(*self._instructions.for_file("AGENTS.md"), first.text)
        seed = brief.round * 100 + brief.fresh
        try:
            attempt = self.converse(
                brief.role, rules, text, tuple(tools), retries=brief.fresh, seed=seed
            )
        except Stalled as stall:
            attempt = Attempt(brief.task.say(stall.key, steps=MOST_STEPS), cut_off=stall.cut_off)
        return replace(attempt, disputes=tuple(self._disputes))

    def use(self, call: ToolCall) -> Attempt | ToolResult:
        own = next((tool for tool in (_GIVE_UP, _ASK, _DISPUTE) if tool.name == call.name), None)
        given = texts_of(own, call) if own else self.box.use(call)
        if isinstance(given, ToolResult):
            told = self._instructions.for_file(given.path) if given.path else []
            result = replace(given, text=asking.paragraphs(given.text, *told))
        elif own is _ASK:
            return Attempt(question=excerpt(given[0], 2000))
        elif own is _DISPUTE:
            self._disputes.append(Dispute(given[0].strip("[] "), excerpt(given[1], 2000)))
            result = ToolResult(f"dispute {given[0]}", prompts.DISPUTED)
        elif self._has_just_failed_first:
            said = self._results[-1].text
            result = ToolResult(call.name, prompts.TOO_SOON.format(text=said), failed=True)
        else:
            return Attempt(excerpt(given[0], 2000), gave_up=True)
        self._results.append(result)
        return result

    @property
    def _has_just_failed_first(self) -> bool:
        """Tell whether the last step is the only one that has failed."""
        return sum(one.failed for one in self._results) == 1 and self._results[-1].failed

    def finish(self, text: str) -> Attempt:
        if not (self.box.edited or self._disputes) and self.box.offers("edit"):
            for name in apply_final(text, self._brief, CheckoutFiles(self.desk.path)):
                self.desk.note(f"write {name}")
        return Attempt(excerpt(text.strip(), MOST_SAID))
