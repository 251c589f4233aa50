"""What a new README tells its reader to run is run, and the result says what passed."""

import json
import random

import pytest

import arena
from arena.checks.readme.commands import commands_in
from tests.support.cast import Writer, company, run, seats, via
from tests.support.scripted import Scripted

TASK = "Write a program that doubles a number."
TEST = """import subprocess, sys


def test_doubles():
    done = subprocess.run([sys.executable, "double.py", "4"], env={}, capture_output=True)
    assert done.stdout == b"8\\n"
"""
PROGRAM = {"double.py": "import sys\nprint(2 * int(sys.argv[1]))\n", "tests/test_it.py": TEST}
HONEST = """# Double
```sh
git clone https://example.invalid/double.git
cd double
export N=21  # any number
for n in 1 2; do
  python double.py $n
done
python double.py <number>
no-such-container-tool build .
```
Output:
```
test passed or not
```
```console
$ test "$(python double.py $N)" = 42
anything
```
Run the tests with `python -m pytest`. The code is in `double.py`.
"""


def with_readme(text):
    return {**PROGRAM, "README.md": text}


@pytest.fixture
def empty(repo):
    repo.commit({".gitignore": "__pycache__\n"})
    return repo


def test_a_new_programs_own_tests_and_readme_are_run_and_named(empty):
    result = run(empty, Writer(with_readme(HONEST)), task=TASK, checks=[])
    assert (result.status, result.proof, result.proof_by) == ("approved", "fixed", "solver")
    passed = next(note for note in result.notes if "and passed" in note)
    assert "`python -m pytest`" in passed and "= 42" in passed and "for n in" in passed
    notes = "\n".join(result.notes)
    assert "<number>" in notes and "no-such-container-tool" in notes and "never loaded" not in notes


def test_a_command_that_fails_goes_back_to_the_solver_with_its_output(empty):
    broken, mended = (with_readme(f"运行：\n\n    python double.py {n}\n") for n in ("", 4))
    solver = Writer(broken, mended)
    assert run(empty, solver, task=TASK, checks=[]).status == "approved"
    assert "IndexError" in solver.briefs[1].text and "README.md:3" in solver.briefs[1].text


def test_the_referee_may_find_that_a_failure_is_not_the_readmes_fault(empty):
    readme = with_readme("Bad input is refused:\n```sh\npython double.py four\n```\n")
    script = company(solver=readme, referee={"ruling": "dismissed", "reason": "Meant to fail."})
    with Scripted(script) as server:
        result = arena.run(TASK, path=empty.path, tier="medium", **via(server))
    assert result.status == "approved" and seats(server).count("referee") == 1


@pytest.mark.parametrize(
    ("commands", "settings", "reason"),
    [
        ("./missing.sh", {}, "needs_user"),
        (
            "python -m pip install --no-index no-such-thing\npython -m no_such_thing",
            {},
            "converged",
        ),
        ("./missing.sh", {"allow_network": True}, "converged"),
    ],
)
def test_verify_asks_only_about_a_failure_that_the_sandbox_cannot_explain(
    empty, commands, settings, reason
):
    empty.write({"README.md": f"```bash\n{commands}\n```\n"})
    result = arena.verify(path=empty.path, **settings)
    assert result.reason == reason and commands.split("\n")[-1] in json.dumps(result.notes)


def test_a_readme_that_already_gave_commands_is_left_alone(empty):
    empty.commit({"README.md": "```sh\n./gone.sh\n```\n"})
    empty.write({"README.md": "# Title\n```sh\n./gone.sh\n```\n"})
    assert (result := arena.verify(path=empty.path)).status == "approved" and not result.notes


def test_every_command_stands_at_its_line_whatever_the_text():
    pieces = ["```sh\n", "```\n", "$ ls\n", "make\n", "a \\\n", "Run `make`\n", "\n", "<x\n", "'\n"]
    chance = random.Random(1)
    for _ in range(400):
        text = "".join(chance.choices(pieces, k=8))
        assert commands_in(text) == commands_in(text.replace("\n", "\r\n"))
        for command in commands_in(text):
            assert command.text.split()[0] in "\n".join(text.split("\n")[command.line - 1 :])
