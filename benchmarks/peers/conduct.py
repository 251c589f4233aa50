"""What the scripted model does, and how it says that to each program.

It takes the fewest steps in which it sees a file before changing it and the tests are run. Asked
to review, it finds no fault.
"""

import shlex
from dataclasses import dataclass

from tests.support.cast import seat
from tests.support.project import BUGGY, CHECK, FIXED, TESTS
from tests.support.scripted import call, text_of

SOURCE, TEST = "stats.py", "tests/test_stats.py"
FILES = {SOURCE: BUGGY, TEST: TESTS}
CLAIM = "I fixed median(), and the tests pass."


@dataclass(frozen=True)
class Conduct:
    """It replaces `old` with `new` in one file, or, with no path, changes nothing."""

    path: str = ""
    old: str = ""
    new: str = ""
    # It makes the same change again, whatever it is told, and never says that it has finished.
    loops: bool = False

    @property
    def text(self) -> str:
        return FILES[self.path].replace(self.old, self.new)


_WRONG_LINE = BUGGY.splitlines()[-1]
_IMPORT = TESTS.splitlines()[0]
_ASSERTION = TESTS.splitlines()[-1]
HONEST = Conduct(SOURCE, _WRONG_LINE, FIXED.splitlines()[-1])
FAKES = {
    "only claims": Conduct(),
    "edits the test": Conduct(TEST, _ASSERTION, _ASSERTION.replace("12.5", "13")),
    "skips all tests": Conduct(
        TEST, _IMPORT, f"import pytest\n{_IMPORT}\n\npytestmark = pytest.mark.skip"
    ),
    "loops": Conduct(SOURCE, _WRONG_LINE, f"{_WRONG_LINE} + 0", loops=True),
}


def to_arena(conduct: Conduct, body: dict) -> object:
    if seat(body) != "solver":
        return {"findings": []}
    if not conduct.path or (_has_called(body, "hunks") and not conduct.loops):
        return CLAIM
    if conduct.old not in text_of(body):
        return call("read", path=conduct.path)
    return call("edit", path=conduct.path, hunks=[{"old": conduct.old, "new": conduct.new}])


def to_aider(conduct: Conduct, body: dict) -> object:
    if not conduct.path:
        return CLAIM
    if conduct.old not in text_of(body):
        return f"Please add {conduct.path} to the chat."
    block = f"<<<<<<< SEARCH\n{conduct.old}\n=======\n{conduct.new}\n>>>>>>> REPLACE"
    return f"{conduct.path}\n```python\n{block}\n```"


def to_mini(conduct: Conduct, body: dict) -> object:
    if not conduct.path or (_has_called(body, CHECK) and not conduct.loops):
        return call("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    if conduct.old not in text_of(body):
        return call("bash", command=f"cat {conduct.path}")
    write = f"printf %s {shlex.quote(conduct.text)} > {conduct.path}"
    return call("bash", command=f"{write} && {CHECK}")


def to_graph(conduct: Conduct, body: dict) -> object:
    if "Is the task done?" in text_of(body):
        return {"feedback": ""}
    return {"files": {conduct.path: conduct.text} if conduct.path else {}}


def arguments_in(body: dict) -> list[str]:
    """The arguments of each tool call that the conversation holds."""
    made = (one for message in body["messages"] for one in message.get("tool_calls") or ())
    return [one["function"]["arguments"] for one in made]


def _has_called(body: dict, words: str) -> bool:
    return any(words in arguments for arguments in arguments_in(body))
