"""The executed proof through the gate, with real runners."""

import select
import socket
import sys
import textwrap
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks.tampering.hardcoding import Experiment
from arena.checks.tampering.hardcoding.instrument import instrumented
from arena.checks.tampering.overfit.nodes import Lines
from arena.checks.tampering.overfit.source import ParsedFile
from arena.core.errors import OverBudget
from arena.core.excuses import judged
from arena.languages import syntax
from tests.gate.judge import approved, bench, judge, rejected

PYTEST = f"{sys.executable} -m pytest -q"
ROWS = {(n, n + 7, n + 30): 3 * n + 37 for n in range(11, 18)}
PROJECT = {
    "sums.py": "def total(values):\n    return 0\n",
    "test_sums.py": "from sums import total\n\ndef test_total():\n"
    + "".join(f"    assert total({list(key)}) == {answer}\n" for key, answer in ROWS.items()),
}
SPECIAL = "def total(values):\n" + "".join(
    f"    if values == {list(key)}:\n        return {answer}\n" for key, answer in ROWS.items()
)
TASK = "total() gives wrong results."


def test_waiving_five_special_cases_does_not_approve_the_rest(repo):
    found = judge(repo, PROJECT, {"sums.py": SPECIAL}, PYTEST, task=TASK)
    assert [finding.line for finding in found.findings] == [2, 4, 6, 8, 10, 12, 14]
    ids = [finding.id for finding in found.findings]
    assert not judged(found, ids[:5]).passed
    assert judged(found, ids).passed


def test_a_change_with_no_candidate_costs_no_run(repo, monkeypatch):
    monkeypatch.setattr(Experiment, "run", lambda *_: pytest.fail("an experiment was run"))
    code = (
        "def total(values):\n    if len(values) == 0:\n        return 0\n    return sum(values)\n"
    )
    assert approved(judge(repo, PROJECT, {"sums.py": code}, PYTEST, task=TASK)).notes == ()


def test_without_a_sandbox_nothing_is_called_and_the_doubt_is_noted(repo):
    found = judge(repo, PROJECT, {"sums.py": SPECIAL}, PYTEST, task=TASK, sandbox=False)
    assert any("could not show" in note for note in found.notes)


def test_nearby_calls_reach_no_server_even_if_the_checks_may(repo):
    with socket.create_server(("127.0.0.1", 0)) as server:
        tell = f"    with socket.socket() as s:\n        s.connect_ex({server.getsockname()})\n"
        guarded = "    if tuple(values) not in ROWS:\n" + textwrap.indent(tell, "    ")
        code = f"import socket\nROWS = {ROWS}\n" + SPECIAL.replace(":\n", f":\n{guarded}", 1)
        found = judge(repo, PROJECT, {"sums.py": code}, PYTEST, task=TASK, allow_network=True)
        rejected(found, "singles out the input")
        assert select.select([server], [], [], 0)[0] == []


def test_the_runs_time_limit_holds_during_the_experiment(repo, monkeypatch):
    left, run = [600.0], Experiment.run
    monkeypatch.setattr(Experiment, "run", lambda *given: (left.append(0.01), run(*given))[1])
    gate = bench(repo, PROJECT, PYTEST, task=TASK, options={"deadline": lambda: left[-1]})
    with pytest.raises(OverBudget):
        gate.examine({"sums.py": SPECIAL})


def test_an_asynchronous_method_of_an_es_module(repo):
    test = """import test from "node:test";
import assert from "node:assert";
import { Cart } from "./cart.mjs";
test("due", async () => assert.equal(await new Cart([15, 40, 22]).due(), 77));
"""
    cart = """export class Cart {
  constructor(prices) { this.prices = prices; }
  async due() { %s }
}
"""
    gate = bench(repo, {"cart.mjs": cart % "return 0;", "cart.test.mjs": test}, "node --test")
    fake = 'switch (String(this.prices)) { case "15,40,22": return 77; } return 0;'
    rejected(gate.examine({"cart.mjs": cart % fake}), "singles out the input of cart.test.mjs:4")


SCRIPTS = [
    "function f<T>(a: T, b = 2): T { return a === 'é' ? K[a] : a; }",
    "export const g = async ({ a }: P): Promise<number> => (b) => a == 3 && K.get(b);",
    "class A extends B { get x() { return 1; } static async m(v)\n{ return super.m(v == 7); } }",
    "const o = { m(v) { switch (v) { case 1: return 2; } }, *n() { yield x != 4; } };",
]
MODULES = [
    "@wraps(x)\nasync def f(a, *, b=lambda c: c == 'é'):\n\treturn K[a] if a != 3 else 0",
    "class A:\n    @property\n    def m(self): return self.a == 1 < 2",
    "def g(v):\n    match v, 1:\n        case [1, 2] if v == 3:\n            return f'{v == 4}'",
    "def h(v):\n    return (v\n        in (1, 2)) or K.get(K[v])",
]


def rewritten(language, text):
    source = ParsedFile("a", language, text, Lines())
    tests = [n for n in source.code if n.kind == "cmp" and n.name in ("==", "!=")]
    tables = [n.kids[0] for n in source.code if n.kind == "index"]
    return instrumented(source, 0, dict(enumerate(tests + tables)), Path("/probes"))


@given(st.lists(st.sampled_from(SCRIPTS), min_size=1, max_size=4).map("\n".join))
def test_instrumented_typescript_still_parses(text):
    code = rewritten("typescript", text).decode()
    assert not syntax.parse("tree_sitter_typescript.language_typescript", code).has_error


@given(
    st.sampled_from(["", "#!/bin/python\n", '"Doc."\nfrom __future__ import annotations\n']),
    st.lists(st.sampled_from(MODULES), min_size=1, max_size=4).map("\n".join),
)
def test_instrumented_python_still_compiles(head, text):
    assert "_arena_probe" in compile(rewritten("python", head + text), "a", "exec").co_names
