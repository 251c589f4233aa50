"""Has a model or an outside agent investigate a trace. Only what git confirms is kept."""

import json
import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path

from arena.agents import structured
from arena.agents.asking import is_small, paragraphs, reply_limit, room
from arena.core.budget import Budget, Usage
from arena.core.chat import Message, Model, Request
from arena.core.errors import OverBudget, UsageError
from arena.models.errors import PromptTooLong
from arena.models.registry import open_model
from arena.settings import Home, Settings
from arena.trace.model.adoption import adopt
from arena.trace.model.agent import Agent
from arena.trace.model.asker import Asker
from arena.trace.model.brief import ANSWER, METHOD, PROOF, RULES, Brief, refusal
from arena.trace.model.claims import Answers, Checked, Claims
from arena.trace.model.search import search
from arena.trace.records import Trace
from arena.trace.repository import Repository

Investigator = Model | Agent

MOST_STEPS = 20
_AGENT_TURNS = 3
# One fix may not use up a budget that was meant for a whole run or scan.
MOST_TOKENS = 600_000
# The share of belief that a checked answer takes. A small model's can only settle a near tie.
_TRUST, _SMALL_TRUST = 0.6, 0.1
_CHOOSE = (
    "Choose the origin and the class from those listed. Reply in json, with `commit` and `cwe`."
)
_WITH_GIT = """The current folder is a throwaway git repository whose HEAD is the fix's parent. No \
files are checked out: use `git log`, `git show`, `git grep PATTERN HEAD` and `git blame HEAD -- \
PATH`. The whole fix is in `fix.diff`. End with one JSON object of this schema:"""


def open_investigator(
    settings: Settings,
    home: Home,
    notify: Callable[[str], None],
    *,
    model: str | None,
    agent: str | None,
    hidden: tuple[Path, ...] = (),
    withheld: tuple[str, ...] = (),
) -> Investigator:
    if model is not None and agent is None:
        return open_model(model, settings, home, notify)
    if agent is not None and model is None:
        return Agent(agent, settings, home, hidden, withheld)
    raise UsageError("An investigator is either a model or an agent", "Give --model or --agent")


def refine(
    repo: Repository,
    found: Trace,
    investigator: Investigator,
    *,
    notes: Sequence[str] = (),
    ruled_out: Collection[str] = (),
    steps: int = MOST_STEPS,
    budget: Budget | None = None,
    notify: Callable[[str], None] = lambda _: None,
    cancel: threading.Event | None = None,
) -> tuple[Trace, Usage]:
    """Return `found` with the checked claims, and their cost. Raises `ProviderError`.

    `notes` are shown to the investigator. `ruled_out` holds the hashes and classes to refuse.
    An answer that is refused, unreadable or over the budget leaves the ranking alone, with a note.
    """
    budget, cancel = budget or Budget(MOST_TOKENS, 1.0, 600), cancel or threading.Event()
    budget = replace(budget, tokens=min(budget.tokens, MOST_TOKENS))
    brief, claims = Brief(repo, found, notes, ruled_out), Claims(repo, found, ruled_out)
    if isinstance(investigator, Agent):
        checked, usage = _by_agent(brief, claims, investigator, budget, notify, cancel)
        return adopt(found, checked, _TRUST, "agent"), usage
    asker = Asker(investigator, budget, notify, cancel)
    if not is_small(investigator):
        return adopt(found, search(brief, claims, asker, steps), _TRUST, "model"), asker.usage
    if not found.locations or not brief.commits:
        return found, Usage()
    return adopt(found, _choose(brief, claims, asker), _SMALL_TRUST, "model"), asker.usage


def _choose(brief: Brief, claims: Claims, asker: Asker) -> Checked:
    """Ask a small model once, with a schema that allows only the listed answers."""
    commits, classes = [commit[:12] for commit in brief.commits[:4]], brief.classes[:4] or [""]
    schema = structured.record(commit=structured.choice(*commits), cwe=structured.choice(*classes))
    limit, answers = reply_limit(asker.model, 60), Answers(claims)
    text = paragraphs(brief.text(min(1000, room(asker.model, limit)), listed=4), _CHOOSE)
    request = Request((Message("system", RULES), Message("user", text)), limit, schema=schema)
    try:
        reply = asker.ask(request)
    except (OverBudget, PromptTooLong) as error:
        return answers.result(f"it stopped before answering. {error.cause}")
    if answer := structured.last_object(reply.text, "commit"):
        answers.settle(answer)
    return answers.result("it gave no answer")


def _by_agent(
    brief: Brief,
    claims: Claims,
    agent: Agent,
    budget: Budget,
    notify: Callable[[str], None],
    cancel: threading.Event,
) -> tuple[Checked, Usage]:
    text = brief.text(20_000, listed=12)
    text = paragraphs(RULES, METHOD, text, PROOF, _WITH_GIT, json.dumps(ANSWER))
    answers, again = Answers(claims), ""
    with agent.session(budget, notify, cancel, (brief.repo, brief.found)) as session:
        for _ in range(_AGENT_TURNS):
            try:
                answer = structured.last_object(session.ask(paragraphs(text, again)), "commit")
            except OverBudget as error:
                return answers.result(f"it stopped before answering. {error.cause}"), session.usage
            if answer is None:
                again = "Your last try did not end with the JSON object."
            elif answers.settle(answer):
                break
            else:
                # Each turn is a new conversation, so it is shown what it said.
                again = f"You answered {json.dumps(answer)[:4000]}\n{refusal(answers.checked)}"
    return answers.result("it gave no answer"), session.usage
