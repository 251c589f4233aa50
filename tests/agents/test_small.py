import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import arena
from arena.agents.editing.files import CheckoutFiles
from arena.core.evidence import CheckRun
from arena.core.finding import Finding
from arena.core.task import Material, Task
from tests.agents.stage import Folder, fenced, says, small

CHECK = "python -m unittest"
CODE = "def one():\n    return 1\n\n\ndef add(a, b):\n    return a - b\n"
FIXED = CODE.replace("a - b", "a + b")
MEND = fenced("def add(a, b):\n    return a + b\n")
TESTS = """import unittest
from calc import *

class CalcTest(unittest.TestCase):
    def test_one(self):
        self.assertEqual(one(), 1)

    def test_sum(self):
        self.assertEqual(add(2, 3), 5)
"""


@pytest.fixture
def desk(tmp_path):
    return Folder(tmp_path, {"calc.py": CODE, "test_calc.py": TESTS})


def test_the_failure_alone_leads_to_the_function_in_a_large_project(tmp_path):
    others = {f"lib/m{n}.py": f"def f{n}():\n    return {n}\n" for n in range(300)}
    desk = Folder(tmp_path, {"calc.py": CODE, "test_calc.py": TESTS} | others)
    model = small(MEND)
    desk.solve(model, "Make the tests pass.", checks=(desk.check(CHECK),), role="Long. " * 2000)
    request = model.requests[0]
    assert request.prefill == "```python\ndef add(a, b):"
    assert "add(2, 3), 5" in model.heard()
    assert "-1 != 5" in model.heard()
    assert "test_one" not in model.heard()
    assert request.estimated_tokens < 200
    assert desk.read("calc.py") == FIXED


def test_a_large_project_is_not_read_through_once_the_function_is_found(tmp_path, monkeypatch):
    others = {f"lib/m{n}.py": f"def f{n}():\n    return {n}\n" for n in range(300)}
    desk = Folder(tmp_path, {"calc.py": CODE, "test_calc.py": TESTS} | others)
    read, text = set(), CheckoutFiles.text
    monkeypatch.setattr(
        CheckoutFiles, "text", lambda self, name: read.add(name) or text(self, name)
    )
    desk.solve(small(MEND), "Make the tests pass.", checks=(desk.check(CHECK),))
    assert desk.read("calc.py") == FIXED and len(read) < 110


def test_a_javascript_failure_leads_to_its_function(tmp_path):
    code = "function one() {\n  return 1;\n}\nfunction add(a, b) {\n  return a - b;\n}\n"
    tests = (
        "const m = require('./m');\ntest('sums', () => {\n  assert.equal(m.add(1, 2), 3);\n});\n"
    )
    desk = Folder(tmp_path, {"m.js": code, "m.test.js": tests})
    run = CheckRun(command="node --test", tree="t", passed=False, tests={"sums": "failed"})
    desk.solve(small(fenced("function add(a, b) {\n  return a + b;\n}\n", "js")), checks=(run,))
    assert desk.read("m.js") == code.replace("a - b", "a + b")


def test_the_tests_that_judge_it_are_never_edited(desk):
    model = small("test_calc.py:\n" + fenced(TESTS.replace("3), 5", "3), -1")))
    brief = {"checks": (desk.check(CHECK),), "files": ("test_calc.py",)}
    attempt = desk.solve(model, "Fix test_sum in test_calc.py", **brief)
    assert (desk.read("test_calc.py"), desk.read("calc.py")) == (TESTS, CODE)
    assert "no usable change" in attempt.summary


def test_a_cut_off_reply_is_never_applied(desk):
    attempt = desk.solve(
        small(says("```python\ndef add(a, b):\n    return a", cut_off=True)), "add()"
    )
    assert attempt.cut_off
    assert desk.read("calc.py") == CODE


def test_a_reply_that_changes_nothing_is_sampled_again(desk):
    model = small(fenced(CODE), MEND)
    desk.solve(model, "add() subtracts")
    assert desk.read("calc.py") == FIXED
    assert [request.temperature > 0 for request in model.requests] == [False, True]


def test_later_rounds_sample_afresh_and_replay_alike(tmp_path):
    def request(**brief):
        model = small(MEND)
        Folder(tmp_path, {"calc.py": CODE}).solve(model, "add() subtracts", **brief)
        return model.requests[0]

    first, second, fresh = request(), request(round=2), request(round=2, fresh=2)
    assert 0 == first.temperature < second.temperature < fresh.temperature
    assert len({first.seed, second.seed, fresh.seed}) == 3
    assert request(round=2, fresh=2) == fresh


def test_later_rounds_reach_a_helper_that_no_test_names(tmp_path):
    code = "def flip(b):\n    return -b\n\n\ndef add(a, b):\n    return a + flip(b)\n"
    desk = Folder(tmp_path, {"calc.py": code, "test_calc.py": TESTS.replace("one()", "1")})
    checks = (desk.check(CHECK),)
    for number in (1, 2, 3):
        desk.solve(small(fenced("def flip(b):\n    return b\n")), round=number, checks=checks)
    assert desk.read("calc.py") == code.replace("-b", "b")


def test_a_missing_function_is_added(desk):
    desk.solve(small(fenced("def two():\n    return 2\n")), "给 calc.py 新增 two() 函数")
    assert desk.read("calc.py") == CODE + "\n\ndef two():\n    return 2\n"


def test_new_files_are_created_without_their_examples(tmp_path):
    example = "\n# Example\nx = 3\nprint(add(x, 1))\n\ndef test_add():\n    assert add(1, 1) == 2\n"
    desk = Folder(tmp_path)
    desk.solve(small(fenced(FIXED + example), "# Calc\n"), files=("pkg/calc.py", "NOTES.md"))
    assert (desk.read("pkg/calc.py"), desk.read("NOTES.md")) == (FIXED, "# Calc\n")


def test_the_goal_outranks_a_plan_that_lists_the_tests_and_a_name_is_no_file(tmp_path):
    desk = Folder(tmp_path, {"test_calc.py": TESTS})
    model = small(fenced("calc.py\n"), fenced(FIXED))
    desk.solve(model, "Create a script called calc.py.", files=("test_calc.py",))
    assert desk.read("calc.py") == FIXED


def test_a_script_keeps_its_prints(tmp_path):
    desk = Folder(tmp_path)
    desk.solve(small(fenced(FIXED + "print(one())\n")), "Write a script show.py that prints 1")
    assert desk.run("python show.py").output == "1\n"


def test_a_library_that_is_not_installed_is_not_faked(tmp_path):
    desk = Folder(tmp_path, {"calc.py": "import absent_lib\n" + CODE, "test_calc.py": TESTS})
    desk.solve(small(MEND), checks=(desk.check(CHECK),))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["calc.py", "test_calc.py"]


def test_a_file_that_does_not_parse_is_written_whole(tmp_path):
    desk = Folder(tmp_path, {"calc.py": CODE.replace("b):", "b)"), "test_calc.py": TESTS})
    desk.solve(small(fenced(FIXED)), checks=(desk.check(CHECK),))
    assert desk.read("calc.py") == FIXED


def test_a_long_file_in_another_language_is_mended_by_its_lines(tmp_path):
    filler = "".join(f"def f{n}\n  {n}\nend\n\n" for n in range(400))
    text = f"{filler}def greeting\n  'helo'\nend\n\n{filler}"
    desk = Folder(tmp_path, {"a.rb": text})
    model = small(fenced("def greeting\n  'hello'\nend\n", "ruby"))
    desk.solve(model, "The greeting in a.rb is misspelt.")
    assert desk.read("a.rb") == text.replace("helo", "hello")
    assert model.requests[0].estimated_tokens < 200


@pytest.mark.parametrize(
    ("task", "name"),
    [
        ("Write an article on tides, in docs/tides.md.", "docs/tides.md"),
        ("写一篇关于潮汐的短文，保存到tides.md。", "tides.md"),
        ("Write a short article about ocean tides, for children.", "ocean-tides.md"),
        ("写一篇关于潮汐的文章", "潮汐.md"),
        ("Write a report on Node.js", "node-js.md"),
    ],
)
def test_prose_goes_to_the_file_named_or_to_a_sensible_one(desk, task, name):
    desk.solve(small("Sure, here it is:\n\n# Tides\n\nThe moon pulls."), task)
    assert desk.read(name) == "# Tides\n\nThe moon pulls.\n"
    fault = Finding(severity="P1", title="The sun is missing", file=name)
    model = small("# Tides\n\nThe moon and the sun pull.")
    desk.solve(model, task, round=2, findings=(fault,))
    assert "The sun is missing" in model.heard()
    assert (desk.read(name), desk.read("calc.py")) == (
        "# Tides\n\nThe moon and the sun pull.\n",
        CODE,
    )


@pytest.mark.parametrize(
    "task",
    [
        "add() is wrong when config.json is missing.",
        "The report is wrong, since add() subtracts.",
        "Write add() so that it sums.",
    ],
)
def test_a_passing_mention_makes_no_new_file_or_function(tmp_path, task):
    desk = Folder(tmp_path, {"calc.py": CODE, "other.py": "def sums():\n    pass\n"})
    desk.solve(small(MEND), task)
    assert (desk.read("calc.py"), len(list(tmp_path.iterdir()))) == (FIXED, 2)


def test_a_file_to_be_summed_up_is_read_and_left_alone(tmp_path):
    desk = Folder(tmp_path, {"notes.txt": "Sales rose.\n"})
    model = small("# Up\n")
    desk.solve(model, "Write a summary of notes.txt")
    assert "Sales rose." in model.heard()
    assert (desk.read("notes.txt"), desk.read("summary-notes-txt.md")) == (
        "Sales rose.\n",
        "# Up\n",
    )


def test_attached_material_is_read_and_not_taken_for_the_deliverable(tmp_path):
    task = Task.of(
        "Write a summary of notes.txt in out.md", (Material("notes.txt", "Sales rose."),)
    )
    model = small("# Summary\n")
    Folder(tmp_path).solve(model, task)
    assert "Sales rose." in model.heard()
    assert [path.name for path in tmp_path.iterdir()] == ["out.md"]


def test_the_demo_project_fails_until_its_bug_is_mended(tmp_path):
    shutil.copytree(Path(arena.__file__).parent / "example", tmp_path / "demo")
    desk = Folder(tmp_path / "demo")
    before = desk.check(CHECK)
    mend = "def page_count(total, per_page):\n    return math.ceil(total / per_page)\n"
    desk.solve(small(fenced(mend)), desk.read("TASK.txt"), checks=(before,))
    assert (before.passed, desk.check(CHECK).passed) == (False, True)


def attempts(*bodies):
    return small(*(fenced(f"def add(a, b):\n    return {body}\n") for body in bodies))


def test_after_a_failed_round_the_sample_that_passes_is_proposed(desk):
    model = attempts("a * b", "a + b", "b")
    desk.solve(model, checks=(desk.check(CHECK),), round=2, fresh=1)
    assert (desk.read("calc.py"), len(model.requests)) == (FIXED, 2)


def test_when_no_sample_passes_the_first_is_proposed_and_other_bytes_stay(tmp_path):
    saved = ("# 加法\r\n" + CODE).encode("gbk")
    desk = Folder(tmp_path, {"calc.py": b"# coding: gbk\n" + saved, "test_calc.py": TESTS})
    before = (tmp_path / "calc.py").read_bytes()
    desk.solve(attempts("a * b", "a * b", "b"), checks=(desk.check(CHECK),), round=2, fresh=1)
    assert (tmp_path / "calc.py").read_bytes() == before.replace(b"a - b", b"a * b")
    assert desk.commands == [CHECK] * 3, "the baseline, and each different sample once"


@pytest.mark.parametrize(
    ("fresh", "facts"),
    [(0, {}), (1, {"seconds": 60.0})],
)
def test_samples_are_not_sifted_at_first_or_by_a_slow_check(desk, fresh, facts):
    model = attempts("a * b", "a + b")
    desk.solve(model, checks=(replace(desk.check(CHECK), **facts),), fresh=fresh)
    assert "a * b" in desk.read("calc.py")
    assert desk.commands == [CHECK]


def test_an_empty_module_gets_the_function_that_its_test_calls(tmp_path):
    line = "assert roots([4]) == [2]"
    test = f"from calc import *\n\n\ndef test_roots():\n    {line}\n"
    desk = Folder(tmp_path, {"calc.py": "", "test_calc.py": test})
    model = small(fenced("def roots(xs):\n    return [sqrt(x) for x in xs]\n"))
    desk.solve(model, f"Square roots of a list.\n{line}", checks=(desk.check("pytest -q"),))
    assert model.requests[0].prefill == "```python\ndef roots("
    assert model.heard().count(line) == 1
    assert desk.check("pytest -q").passed
