"""Both tutorials, run by one shell from the first command to the last, in an empty home."""

import json
import os
import re
import subprocess
import sys
import sysconfig

import pytest

from tests.docs.manual import ROOT, examples
from tests.integrations.formats import claude, lines
from tests.support.project import Repo

FIX = '''from decimal import Decimal


def parse_price(text):
    """Give a price such as "12.50" in cents."""
    return int(Decimal(text) * 100)
'''
TESTS = """import unittest

from prices import parse_price


class ExactTest(unittest.TestCase):
    def test_example(self):
        self.assertEqual(parse_price("19.99"), 1999)

    def test_whole(self):
        self.assertEqual(parse_price("7"), 700)
"""
RUN = "python3 -m unittest test_exact.ExactTest.test_"
REQUIREMENTS = [
    {"text": "19.99 is 1999 cents", "quote": "1999", "command": f"{RUN}example"},
    {"text": "A whole price still works", "quote": None, "command": f"{RUN}whole"},
]
# It tells its seat by the reply that is asked of it. `make test-agents` drives the real program.
CLAUDE = """#!/bin/sh
here=$(dirname "$0")
case "$(cat)" in
  *'{"requirements"'*) cp "$here/test_exact.py" .; cat "$here/tester" ;;
  *'{"findings"'*) cat "$here/reviewer" ;;
  *) cp "$here/prices.py" .; cat "$here/solver" ;;
esac
"""


@pytest.fixture
def newcomer(tmp_path):
    """Give the environment. Arena's dependencies are lent, so that pip needs no network."""
    said = {"tester": {"requirements": REQUIREMENTS}, "reviewer": {"findings": []}}
    replies = {seat: lines(claude(json.dumps(reply))) for seat, reply in said.items()}
    files = {"claude": CLAUDE, "prices.py": FIX, "test_exact.py": TESTS}
    programs = Repo(tmp_path / "programs/bin", git=False)
    programs.write(files | replies | {"solver": lines(claude("It now uses Decimal."))})
    (programs.path / "claude").chmod(0o755)
    (programs.path / "python3").symlink_to(os.path.realpath(sys.executable))
    home = Repo(tmp_path / "home", git=False)
    home.write({".gitconfig": "[user]\nname = Reader\nemail = reader@example.invalid\n"})
    return {
        "HOME": str(home.path),
        "PATH": f"{programs.path}:/usr/bin:/bin",
        "LANG": "C.UTF-8",
        "PYTHONPATH": sysconfig.get_path("purelib"),
        **dict.fromkeys(("PIP_NO_INDEX", "PIP_NO_DEPS"), "1"),
        # Pip reads these two the wrong way round.
        **dict.fromkeys(("PIP_NO_BUILD_ISOLATION", "PIP_NO_COMPILE"), "0"),
    }


@pytest.mark.parametrize("page", ["tutorial.md", "tutorial.zh.md"])
def test_the_commands_lead_to_a_merged_branch_and_print_what_is_shown(page, newcomer, tmp_path):
    script = "".join(example.text for example in examples("sh", page=page))
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(["bash", "-ec", script], cwd=ROOT, env=newcomer, text=True, **streams)
    assert done.returncode == 0, done.stdout
    for line in "".join(example.text for example in examples("text", page=page)).splitlines():
        assert re.search(".*".join(map(re.escape, line.split("…"))), done.stdout), done.stdout
    shop = Repo(tmp_path / "home/shop", git=False)
    assert (shop.git("show", "main:prices.py").strip(), shop.read("prices.py")) == (
        FIX.strip(),
        FIX,
    )
    assert "`--with-tests`" in done.stdout
    assert "Ran 3 tests" in done.stdout and not shop.git("status", "--porcelain").strip()
