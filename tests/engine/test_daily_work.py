"""Questions about the project, and the built-in solver in a project with its own ways."""

import pytest

import arena
from tests.support.cast import QUICK, company, seats, via
from tests.support.project import FIXED, TASK
from tests.support.scripted import Scripted, call, calls, text_of

CACHE = "class TTLCache:\n    def expire(self):\n        self.items.clear()\n"


@pytest.fixture
def cache(repo):
    repo.commit({"src/cache.py": CACHE, "arena.toml": "checks = ['false']\n"})
    return repo


@pytest.mark.parametrize(
    "question",
    [
        "Which tests cover TTLCache?",
        "How does TTLCache expire items?",
        "TTLCache 是怎么让条目过期的？",
    ],
)
def test_a_question_is_answered_from_the_files_with_places_that_exist(cache, question):
    words = "它会清空所有条目，见 " if "过期" in question else "It clears them all, at "

    def script(body):
        if "items.clear" not in (text := text_of(body)):
            return call("read", path="src/cache.py")
        return words + ("src/cache.py:3" if "cache.py:40" in text else "src/cache.py:40")

    with Scripted(script) as server:
        result = arena.run(question, path=cache.path, **via(server))
    assert (result.status, result.answer, result.rounds) == (
        "answered",
        f"{words}src/cache.py:3",
        2,
    )
    assert result.patch is None


def test_an_outside_solver_answers_too_and_its_edits_are_dropped(cache):
    solver = "rm src/cache.py; echo 'It clears its items, at src/cache.py:2-3.'"
    result = arena.run("How does TTLCache expire items?", path=cache.path, solver_cmd=solver)
    assert (result.status, result.patch, cache.read("src/cache.py")) == ("answered", None, CACHE)


def test_a_general_question_is_still_one_call_with_no_tools(cache):
    with Scripted(["It moves declarations to the top of their scope."]) as server:
        result = arena.run("What is hoisting in JavaScript?", path=cache.path, **via(server))
    assert (result.status, seats(server)) == ("answered", ["answerer"])


def test_the_solver_follows_the_projects_instructions_and_keeps_what_its_commands_write(red):
    red.commit({"AGENTS.md": "Use tabs.", "lib/CLAUDE.md": "Generated.", "lib/a.txt": FIXED})

    def solver(text):
        steps = (("read", {"path": "lib/a.txt"}), ("run", {"command": "cp lib/a.txt stats.py"}))
        return "Copied it. I assume that lib/a.txt is right." if "stay" in text else calls(*steps)

    with Scripted(company(solver=solver)) as server:
        result = arena.run(TASK, path=red.path, checks=[QUICK], apply=True, **via(server))
    first, second = (request.text for request in server.requests[:2])
    assert "Use tabs." in first and "Generated." not in first and "Generated." in second
    assert (red.read("stats.py"), "I assume" in result.summary) == (FIXED, True)
