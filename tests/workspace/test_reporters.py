"""Reporters reach a virtual environment that a recipe names, and never alter the user's own."""

import subprocess
import sys

import pytest

from tests.gate import projects as p
from tests.gate.judge import approved, judge


@pytest.mark.parametrize(("sandbox", "runner"), [(True, "unittest"), (False, "")])
def test_a_recipe_with_its_own_pythonpath_and_python(repo, sandbox, runner):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", repo.path / ".venv"], check=True)
    recipe = "test:\n\tPYTHONPATH=. .venv/bin/python -m unittest\n"
    files = {**p.UNIT, ".gitignore": ".venv\n", "Makefile": recipe}
    found = approved(judge(repo, files, {"calc.py": p.FIXED}, "make", sandbox=sandbox))
    assert found.checks[0].runner == runner
    assert not list(repo.path.glob(".venv/**/*.pth"))
