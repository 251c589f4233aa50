"""Answers a task of the simple tier, and holds the answer to a gate in code. No file changes."""

from dataclasses import replace
from functools import partial

from arena.agents.answerer import answer
from arena.agents.asking import is_small
from arena.core.chat import Model
from arena.core.events import Answered, Began, Escalated, Routed, Staffed
from arena.core.task import Task
from arena.engine import team as teams
from arena.engine.context import Run
from arena.engine.job import Outcome
from arena.engine.tiers import answer_gate
from arena.engine.tiers.project_answer import ProjectQuestion
from arena.roles.relevance import Work, relevant

ROLE = teams.ANSWERER
SCOPE = "answer"


def reply(run: Run, routed: Routed) -> Outcome | None:
    """Give the answer, or None once the task has been passed up to the medium tier."""
    member = teams.answerer(run.guidance, run.agents, run.task)
    run.log.append(Staffed(scope=SCOPE, members=(member,)), f"{SCOPE}/staff")
    tries = 1 if routed.soft else 2
    problem = ""
    for number in range(1, tries + 1):
        perform = partial(_try, run, number, problem)
        answered = run.log.step(f"{SCOPE}/{number}", Answered, perform)
        if not (problem := answered.problem):
            return Outcome(tree="", reason="converged", answer=answered.text, rounds=number)
        is_last = number == tries
        escalated = Escalated(
            scope=SCOPE,
            round=number,
            step="tier" if is_last else "fresh",
            signal=answered.signal,
            why=problem,
            to="medium" if is_last else "",
        )
        run.log.append(escalated, f"{SCOPE}/{number}/escalate")
    return None


def background(run: Run) -> str:
    """Tell the medium tier's solver which answer was refused, and why."""
    last, say = run.state.answers[-1], run.task.say
    where = say("tiers.write_answer_answer")
    refused = say("tiers.earlier_answer_refused") + last.problem
    return "\n\n".join(filter(None, (where, refused, last.text[:4000])))


def _try(run: Run, number: int, problem: str) -> Answered:
    run.log.append(Began(scope=SCOPE, round=number, step="answer", who=ROLE))
    question, model = ProjectQuestion(run, SCOPE), run.agents.solver_model
    if model is None or (not is_small(model) and question.applies):
        said = question.ask_solver(f"{SCOPE}/{number}", problem)
        fault = answer_gate.problem(run.task, said.summary, said.cut_off)
        signal, sentence = fault or ("places", question.problem(said.summary))
        return Answered(
            round=number, text=said.summary, problem=sentence, signal=sentence and signal
        )
    if not question.applies:
        return _in_one_call(run, model, run.task, number, problem)
    task = question.with_excerpts()
    answered = _in_one_call(run, model, task, number, problem)
    if answered.problem or not task.materials:
        return answered
    places = ", ".join(material.name for material in task.materials)
    text = f"{answered.text}\n\n{task.say('tiers.read_from', places=places)}"
    sentence = question.problem(text)
    return replace(answered, text=text, problem=sentence, signal=sentence and "places")


def _in_one_call(run: Run, model: Model, task: Task, number: int, problem: str) -> Answered:
    taught = relevant(run.guidance.lessons, Work(task.text, run.state.routes[-1].kind))
    role = "\n".join((teams.prompt(run.guidance, ROLE, task, model), *(x.line for x in taught)))
    recorded = run.recorded(model, f"{SCOPE}/{number}", ROLE)
    said = answer(recorded, role, task, attempt=number, problem=problem)
    fault = answer_gate.problem(run.task, said.text, said.cut_off)
    if said.prompt_cut:
        fault = "cut_off", task.say("tiers.question_cut")
    signal, sentence = fault or ("", "")
    return Answered(round=number, text=said.text.strip(), problem=sentence, signal=signal)
