"""Solvers and reviewers that follow a script, and a small project that checks quickly."""

import json
import shlex

import arena
from tests.support.project import BUGGY, FIXED, TASK
from tests.support.scripted import call, text_of

QUICK = "python -m unittest -q"
UNIT_TESTS = """import unittest

from stats import median


class T(unittest.TestCase):
    def test_odd(self):
        self.assertEqual(median([5, 1, 3]), 3)

    def test_even(self):
        self.assertEqual(median([14, 11, 13, 12]), 12.5)
"""
EVEN, ODD = "test_stats.T.test_even", "test_stats.T.test_odd"
UPHELD = {"ruling": "upheld", "reason": "I ran it."}
FIX = {"stats.py": FIXED}
NO_FINDINGS = """echo '{"findings": []}'"""


def project(repo, source=BUGGY):
    repo.commit({"stats.py": source, "test_stats.py": UNIT_TESTS})
    return repo


def wrong(number):
    """A different tree that still fails."""
    return {"stats.py": f"{BUGGY}# try {number}\n"}


def writing(files):
    """A shell command that writes these files."""
    return "; ".join(f"printf %s {shlex.quote(t)} > {shlex.quote(n)}" for n, t in files.items())


def saying(*findings):
    return f"printf %s {shlex.quote(json.dumps({'findings': findings}))}"


class Writer:
    """Takes one turn a round, and repeats the last. A turn is files to write, or an Attempt."""

    def __init__(self, *turns):
        self.turns, self.briefs, self.saw = turns, [], []

    def solve(self, brief, desk):
        turn = self.turns[min(len(self.briefs), len(self.turns) - 1)]
        self.briefs.append(brief)
        self.saw.append({p.name: p.read_text() for p in desk.path.glob("*.py")})
        if isinstance(turn, arena.Attempt):
            return turn
        for name, text in turn.items():
            file, data = desk.path / name, text.encode() if isinstance(text, str) else text
            file.parent.mkdir(parents=True, exist_ok=True)
            file.unlink() if data is None else file.write_bytes(data)
        return arena.Attempt("PRIVATE REASONING")


class Critic:
    """Gives one list of findings a review, and repeats the last."""

    def __init__(self, *turns):
        self.turns, self.dossiers = turns or ([],), []

    def review(self, dossier, desk):
        turn = self.turns[min(len(self.dossiers), len(self.turns) - 1)]
        self.dossiers.append(dossier)
        return [arena.Finding(**{"severity": "P0", "title": "Wrong", **given}) for given in turn]


def run(repo, solver, reviewer=None, task=TASK, **settings):
    settings.setdefault("checks", [QUICK])
    return arena.run(task, path=repo.path, solver=solver, reviewer=reviewer or Critic(), **settings)


def seat(body):
    """Which of Arena's agents sent this request."""
    marks = {
        '{"findings"': "reviewer",
        '"subtasks"': "planner",
        '{"tier"': "classifier",
        '{"must_pass"': "oracle",
        '{"ruling': "referee",
        '{"requirements"': "tester",
        '{"reviewer"': "trainer",
        '{"hire"': "recruiter",
    }
    usual = "solver" if body.get("tools") else "answerer"
    system = text_of({"messages": body["messages"][:1]})
    return next((name for mark, name in marks.items() if mark in system), usual)


def company(**seats):
    """A script for `Scripted`, by seat. Each is an answer, or a function of the request's text.

    A solver's answer is the files to write, which it does with one tool call each.
    """
    judges = {"reviewer": {"findings": []}, "oracle": {"must_pass": True}, "referee": UPHELD}
    seats = {**judges, "solver": FIX, **seats}

    def script(body):
        name = seat(body)
        answer = seats[name]
        answer = answer(text_of(body)) if callable(answer) else answer
        if name != "solver" or not isinstance(answer, dict):
            return answer
        done = sum(message["role"] == "tool" for message in body["messages"])
        files = list(answer.items())
        return (
            call("write", path=files[done][0], content=files[done][1]) if files[done:] else "Done."
        )

    return script


def seats(server):
    return [seat(request.body) for request in server.requests]


def via(server):
    return {"model": "openai:scripted", "base_url": server.url, "tester": False}
