"""A scripted model and a plain folder, for driving one agent."""

import json
import os
import subprocess

from arena.agents.solver import ModelSolver
from arena.core.budget import Usage
from arena.core.chat import Abilities, Message, Reply, ToolCall
from arena.core.evidence import CheckRun, Execution
from arena.core.protocols import Brief
from arena.core.task import Task


def says(text="", *calls, echo=None, **fields):
    text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
    return Reply(Message("assistant", text, calls, echo=echo or {}), Usage(1), **fields)


def tool(name, **arguments):
    return ToolCall(f"id-{name}", name, json.dumps(arguments))


def uses(name, **arguments):
    return says("", tool(name, **arguments))


def fenced(code, language="python"):
    return f"```{language}\n{code}```"


class Script:
    """Gives its replies in turn, and then the last one for ever."""

    spec = "scripted"

    def __init__(self, *replies, tools=True, context=32_000, **abilities):
        self.abilities = Abilities(context, tools, **abilities)
        self.replies = replies
        self.requests = []

    def complete(self, request):
        reply = self.replies[min(len(self.requests), len(self.replies) - 1)]
        self.requests.append(request)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, Reply) else says(reply)

    def heard(self, number=-1):
        """The last message of a request."""
        return self.requests[number].messages[-1].text


def small(*replies):
    return Script(*replies, tools=False, context=8192, prefills=True, small=True)


class Folder:
    def __init__(self, path, files=None):
        self.path = path
        self.notes = []
        self.commands = []
        path.mkdir(exist_ok=True)
        for name, content in (files or {}).items():
            (path / name).parent.mkdir(parents=True, exist_ok=True)
            (path / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def run_and_keep(self, command):
        return self.run(command), []

    def run(self, command, timeout=None):
        self.commands.append(command)
        environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            command, shell=True, cwd=self.path, capture_output=True, text=True, env=environment
        )
        return Execution(done.returncode, done.stdout + done.stderr)

    def note(self, text):
        self.notes.append(text)

    def check(self, command):
        done = self.run(command)
        return CheckRun(
            command=command, tree="t", passed=done.ok, exit_code=done.exit_code, output=done.output
        )

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def solve(self, model, task="Mend it.", **brief):
        task = Task.of(task) if isinstance(task, str) else task
        return ModelSolver(model).solve(Brief(task=task, text=task.text, **brief), self)
