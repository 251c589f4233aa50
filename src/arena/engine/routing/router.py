"""Chooses the tier that a task starts at."""

import re
from collections.abc import Callable, Sequence

from arena.core.events import Routed, Started
from arena.core.task import KINDS, PROSE_KINDS, Tier
from arena.engine.agents import Agents
from arena.engine.routing.classifier import Classification, classify
from arena.engine.routing.questions import is_question, names_in, points_here
from arena.journal.views.summary import Summary
from arena.settings import Settings

FIRM, SOFT = 0.8, 0.6
_RUNNERS = r"\b(pytest|unittest|jest|vitest|(cargo|go|npm) test)\b"
_DOCUMENTS = r"\.(md|rst|txt)\b|readme|\bdocs?\b|document|article|report|guide|文档|文章|报告"
# A call, a name in snake case, or a code span.
_CODE = r"\b[a-z]\w*\(|\b[a-z]+_[a-z_]+\b|`"
CLASSIFIER = "task-classifier"
# Asks the classifier role, given the kinds to choose from.
Ask = Callable[[Sequence[str]], tuple[Tier, str] | None]


def route(
    started: Started,
    settings: Settings,
    agents: Agents,
    precedents: Sequence[tuple[str, Tier]],
    ask: Ask | None = None,
    can_check: Callable[[], bool] = lambda: True,
) -> Routed:
    """`can_check` tells whether the project's own checks work here, by running them."""
    say = started.task.say
    found = classify(started.task.text, precedents)
    tier, kind, soft = found.tier, found.kind, found.confidence < FIRM
    bar = _bar_to_simple(started, settings, agents, found)
    why = say("routing.classifier", confidence=found.confidence)
    if settings.tier or settings.phases or settings.attempts > 1:
        tier = "complex" if settings.phases else settings.tier or "medium"
        why, soft = say("routing.chosen_user"), False
    elif _asks_about_project(started, agents, found):
        tier, kind, why, soft, bar = "simple", "lookup", say("routing.question"), False, ""
    elif agents.thinker is None:
        tier, why = "medium", say("routing.outside_agents_fill")
    elif settings.checks and soft:
        # Medium can still escalate, and a check says when it need not.
        tier, why = "medium", say("routing.check_given")
    elif found.confidence < SOFT:
        # With simple ruled out, only a leaning towards complex leaves anything to ask.
        ask = ask if not bar or tier == "complex" else None
        # No opinion is paid for where the work would then stop. A question waits for no check.
        may_stop = ask and (bar or not is_question(started.task.text)) and not can_check()
        said = ask(KINDS) if ask and not may_stop else None
        tier, kind = said or (_unchecked(found) if may_stop else ("medium", kind))
        why = say("routing.classifier_unsure")
        why += say("routing.so_role_asked") if said else ""
    if tier == "simple" and bar:
        tier, why = "medium", bar
    if tier != "simple" and _is_about_code(started, settings, kind, found):
        kind = "code"
    # A check that the user gave says where the work ends, so doubt alone calls no planner.
    soft = soft and not settings.checks
    return Routed(tier=tier, kind=kind, confidence=found.confidence, why=why, soft=soft)


def _unchecked(found: Classification) -> tuple[Tier, str]:
    """With no check that works, only what leans to an answer or a document goes on."""
    if found.tier == "simple" and not found.edits:
        return "simple", found.kind
    return "medium", "writing" if found.kind == "writing" else "code"


def precedents(summaries: Sequence[Summary]) -> list[tuple[str, Tier]]:
    """List the past tasks that needed a higher tier: they escalated, or were rejected."""
    lessons: list[tuple[str, Tier]] = []
    for run in reversed(summaries):
        if run.tier == "simple" and run.accepted is False:
            lessons.append((run.task, "medium"))
        elif run.first_tier == "simple" and run.tier != "simple":
            lessons.append((run.task, "complex" if run.tier == "complex" else "medium"))
        elif run.first_tier == "medium" and run.tier == "complex" and run.status == "approved":
            lessons.append((run.task, "complex"))
    return lessons


def _asks_about_project(started: Started, agents: Agents, found: Classification) -> bool:
    """A check from a settings file stands for every task, so only one given for this one counts."""
    text = started.task.text
    if found.edits or started.tree or agents.checks or {"checks", "holdouts"} & set(started.given):
        return False
    return is_question(text) and (points_here(text) or bool(names_in(text)))


def _is_about_code(started: Started, settings: Settings, kind: str, found: Classification) -> bool:
    """Tell whether a task that was read as another kind shows signs of code and of no document."""
    text, given = started.task.text, settings.checks if "checks" in started.given else ()
    is_tested = kind in PROSE_KINDS and re.search(_RUNNERS, " ".join(given))
    is_unsure = kind in (*PROSE_KINDS, "ops") and found.kind_confidence < FIRM
    has_signs = is_tested or (is_unsure and re.search(_CODE, text, re.ASCII))
    return bool(has_signs) and not re.search(_DOCUMENTS, text, re.IGNORECASE)


def _bar_to_simple(
    started: Started, settings: Settings, agents: Agents, found: Classification
) -> str:
    say = started.task.say
    # `--tier simple` outranks the checks of a settings file, which stand for every task.
    is_insisted = "tier" in started.given and not {"checks", "holdouts"} & set(started.given)
    if agents.checks or ((settings.checks or settings.holdouts) and not is_insisted):
        return say("routing.task_check_never")
    if agents.solver or agents.reviewer or started.tree:
        return say("routing.solver_reviewer_work")
    if found.edits and settings.tier != "simple":
        return say("routing.task_must_change")
    return ""
