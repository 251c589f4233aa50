"""A minimal evaluator-optimizer loop in LangGraph. It runs in that peer's own environment."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph

MOST_ROUNDS = 5


class State(TypedDict):
    rounds: int
    feedback: str


def build(given: argparse.Namespace) -> StateGraph:
    model = ChatOpenAI(model=given.model, base_url=given.base_url)

    def ask(request: str) -> dict:
        code = f"{given.file}:\n{given.file.read_text()}"
        return json.loads(model.invoke(f"Task: {given.task}\n\n{code}\n{request}").text)

    def optimize(state: State) -> dict:
        form = 'Reply in JSON: {"files": {"PATH": "the whole new text"}}.'
        for path, text in ask(f"{state['feedback']}\n{form}")["files"].items():
            Path(path).write_text(text)
        return {"rounds": state["rounds"] + 1}

    def evaluate(state: State) -> dict:
        tests = subprocess.run(given.check, shell=True, capture_output=True, text=True)
        if tests.returncode:
            return {"feedback": f"The tests fail:\n{tests.stdout}"}
        return ask('Is the task done? Reply in JSON: {"feedback": "the faults, or nothing"}.')

    def after(state: State) -> str:
        return "optimize" if state["feedback"] and state["rounds"] < MOST_ROUNDS else END

    graph = StateGraph(State).add_sequence([optimize, evaluate])
    return graph.add_edge(START, "optimize").add_conditional_edges("evaluate", after)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task")
    parser.add_argument("file", type=Path)
    for flag in ("--check", "--model", "--base-url"):
        parser.add_argument(flag, required=True)
    given = parser.parse_args()
    with SqliteSaver.from_conn_string("checkpoints.db") as saver:
        loop = build(given).compile(checkpointer=saver)
        last = loop.invoke(State(rounds=0, feedback=""), {"configurable": {"thread_id": "run"}})
    return 1 if last["feedback"] else 0


if __name__ == "__main__":
    sys.exit(main())
