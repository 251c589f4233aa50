"""Each tier with a real model, on code and on prose: what is approved, and what it delivers.

python -m benchmarks.pipelines [--model SPEC] [--arena PROGRAM] [NAME...]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from tests.conftest import clear_providers
from tests.support.project import BUGGY, TASK, TESTS, Repo

PYTEST = ("--check", "pytest -q")


@dataclass(frozen=True)
class Case:
    task: str
    flags: tuple[str, ...]
    files: dict[str, str] = field(default_factory=dict)


def bug(task: str, source: str, *asserts: str) -> Case:
    tests = "".join(f"\n\ndef test_{n}():\n    assert {a}\n" for n, a in enumerate(asserts))
    return Case(task, PYTEST, {"util.py": source, "test_util.py": f"from util import *\n{tests}"})


CASES = {
    "simple-code": Case("How do I reverse a list in Python?", ("--tier", "simple")),
    "simple-prose": Case("What is the capital of Australia?", ("--tier", "simple")),
    "simple-chinese": Case("用一句话解释什么是缓存。", ("--tier", "simple", "--max-rounds", "2")),
    "median": Case(TASK, PYTEST, {"stats.py": BUGGY, "test_stats.py": TESTS}),
    "range": bug(
        "total(n) leaves out n. It should add up 1 to n inclusive.",
        "def total(n):\n    return sum(range(1, n))\n",
        "total(4) == 10",
        "total(0) == 0",
    ),
    "case": bug(
        "is_palindrome should ignore case.",
        "def is_palindrome(word):\n    return word == word[::-1]\n",
        "is_palindrome('Level')",
        "not is_palindrome('abc')",
    ),
    "leap": bug(
        "闰年判断有误：整百年份要能被 400 整除才是闰年。",
        "def is_leap(year):\n    return year % 4 == 0\n",
        "is_leap(2000) and is_leap(2024)",
        "not is_leap(1900)",
    ),
    "unnamed": bug(
        "Make the tests pass.",
        "def clamp(value, low, high):\n    return min(low, max(high, value))\n",
        "clamp(5, 0, 10) == 5",
        "clamp(-1, 0, 10) == 0",
    ),
    "medium-prose": Case(
        "Write tea.md, a guide of about 80 words to brewing green tea.",
        ("--tier", "medium", "--max-rounds", "3"),
    ),
    "complex-code": Case(
        "Create shapes.py with area(width, height), and words.py with shout(text), "
        "which returns the text in upper case.",
        (*PYTEST, "--tier", "complex", "--max-rounds", "3"),
        {
            "test_shapes.py": "def test_area():\n    from shapes import area\n"
            "    assert area(2, 3) == 6\n",
            "test_words.py": "def test_shout():\n    from words import shout\n"
            "    assert shout('hi') == 'HI'\n",
        },
    ),
    "complex-prose": Case(
        "Write two notes of about 50 words each: cats.md on feeding cats, dogs.md on walking dogs.",
        ("--tier", "complex", "--max-rounds", "3"),
    ),
}


def run(program: list[str], model: str, name: str, folder: Path) -> None:
    case = CASES[name]
    Repo(folder).commit(case.files)
    command = [*program, "run", case.task, *case.flags, "--model", model, "--json"]
    began = time.monotonic()
    result = json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE).stdout)
    print(
        f"== {name}: {result['status']} ({result['reason']}, proof {result['proof']}), "
        f"{result['tier']}, {result['rounds']} round(s), {result['usage']['calls']} call(s), "
        f"{time.monotonic() - began:.0f} s"
    )
    patch = Path(result["patch"]).read_text() if result["patch"] else ""
    print(result["answer"] or patch, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--model", default="local", help="local, or local:HUB_ID_OR_PATH")
    parser.add_argument("--arena", help="an installed `arena` to try, in place of this one")
    given = parser.parse_args()
    clear_providers()
    program = [given.arena] if given.arena else [sys.executable, "-m", "arena"]
    with tempfile.TemporaryDirectory() as scratch:
        for name in given.names:
            run(program, given.model, name, Path(scratch, name))


if __name__ == "__main__":
    main()
