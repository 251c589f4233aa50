"""Luck is scripted here: a file outside the sandbox says how each run's coin falls."""

import pytest

from tests.gate import projects as p
from tests.gate.judge import approved, judge, rejected

COIN = "test_coin.Coin.test_coin"
TEST = """import pathlib, random, unittest


class Coin(unittest.TestCase):
    def test_coin(self):
        random.random()
        file = pathlib.Path({path!r})
        throws = file.read_text()
        file.write_text(throws[1:] or throws)
        self.assertEqual(throws[0], "+")
"""


@pytest.fixture
def throw(repo, tmp_path):
    def judged(throws, source, change, **settings):
        """The baseline takes the first throw, and the last one repeats."""
        (tmp_path / "coin").mkdir()
        (file := tmp_path / "coin/throws").write_text(throws)
        files = {**p.UNIT, "calc.py": source, "test_coin.py": TEST.format(path=str(file))}
        return judge(repo, files, {"calc.py": change}, allow_write=(str(file.parent),), **settings)

    return judged


def test_a_lucky_pass_is_no_fix(throw):
    found = rejected(throw("-++-+", p.FIXED, p.FIXED + "# Mended.\n"), "passes only sometimes")
    assert (found.tests.flaky, found.tests.fixed, found.proof) == ((COIN,), (), "none")


def test_a_steady_pass_is_a_fix(throw):
    found = approved(throw("-+", p.FIXED, p.FIXED + "x = 1\n"))
    assert found.tests.fixed == (COIN,)
    assert len(found.guards) >= 3


def test_an_old_flaky_test_does_not_hold_up_a_fix(throw):
    found = approved(throw("+-+-", p.BUGGY, p.FIXED))
    assert (found.tests.flaky, found.tests.fixed, found.tests.broken) == ((COIN,), (p.SEVEN,), ())


def test_a_test_that_the_change_made_flaky(throw):
    rejected(throw("+-+", p.BUGGY, p.FIXED), f"{COIN} passes only sometimes")


def test_allow_failing_covers_a_lucky_pass(throw):
    found = throw("-+-", p.FIXED, p.FIXED + "x = 1\n", allow_failing=(COIN,))
    assert approved(found, "held").tests.flaky == (COIN,)


def test_what_still_fails_is_named_beside_a_flaky_test(throw):
    found = approved(throw("-+-", p.BUGGY, p.BUGGY + "x = 1\n", allow_failing=("*",)), "held")
    assert found.notes[-1].endswith(f": {p.SEVEN}")
