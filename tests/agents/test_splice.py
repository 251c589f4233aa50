import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.editing.fences import blocks, unwrapped
from arena.agents.editing.source import SourceText
from arena.agents.editing.splice import splice

PYTHON = '''"""Shapes."""

import os

SIDES = 4  # of a square


class Box:
    @property
    def area(self):
        """In square metres."""
        return self.w + self.h

    def name(self):
        return os.name


def half(n):
    return n
'''


def spliced(text, code, language="python", **options):
    result = splice(SourceText(language, text), code, **options)
    return result and result.text


@pytest.mark.parametrize(
    "code",
    [
        "def area(self):\n    return self.w * self.h\n",
        "    def area(self):\n        return self.w * self.h\n",
        "class Box:\n    @property\n    def area(self):\n        return self.w * self.h\n",
        "def area(self):\n    return self.w * self.h\n\nThis multiplies the sides, as it should.",
    ],
)
def test_a_method_keeps_its_place_decorator_and_docstring(code):
    assert spliced(PYTHON, code) == PYTHON.replace("w + self", "w * self")


def test_stray_tests_prints_and_examples_are_dropped():
    code = (
        "import sys, unittest\n\ndef half(n):\n    return n / 2\n\nn = 8\nprint(half(n))\n"
        "assert half(2) == 1\n\ndef test_half():\n    assert half(4) == 2\n\n"
        "class TestHalf(unittest.TestCase):\n    def name(self):\n        pass\n\n"
        "def unused():\n    pass\n"
    )
    assert spliced(PYTHON, code) == PYTHON.replace("return n\n", "return n / 2\n")


def test_needed_imports_helpers_and_constants_come_along():
    code = (
        "from fractions import Fraction, gcd\nTWO = 2\n\ndef _exact(n):\n"
        "    return Fraction(n, TWO)\n\ndef half(n):\n    return math.floor(_exact(n))\n"
    )
    result = spliced(PYTHON, code, only=["half"])
    assert "import os\nfrom fractions import Fraction\nimport math\n\nSIDES" in result
    names = {}
    exec(result, names)
    assert names["half"](7) == 3


def test_definitions_added_to_an_empty_file_stand_apart():
    code = "def f():\n    return g()\n\n\ndef g():\n    return 1\n"
    assert splice(SourceText("python", ""), code, only=[], wanted=["f"]).text == code


def test_a_variable_is_not_mistaken_for_a_module():
    code = "def half(string):\n    for code in string.split():\n        return code.upper()\n"
    assert spliced(PYTHON, code).count("import") == 1


def test_only_the_definition_asked_for_is_replaced():
    code = "SIDES = 5\n\ndef half(n):\n    return SIDES\n"
    assert spliced(PYTHON, code, only=["half"]) == PYTHON.replace("return n\n", "return SIDES\n")


@pytest.mark.parametrize(
    "code",
    [
        "def half(n):\n    return (n /\n",
        "def half(n):\n    n /= 2\n    # ... rest of the code\n    return n\n",
        "print(half(2))\n",
    ],
)
def test_a_broken_elided_or_empty_reply_is_not_used(code):
    assert spliced(PYTHON, code) is None


@pytest.mark.parametrize(
    ("language", "text", "code"),
    [
        (
            "javascript",
            "// 加\nexport function add(a, b) {\n  return a - b;\n}\n\nexport const x = 1;\n",
            "function add(a, b) {\n  return a + b;\n}\nconsole.log(add(1, 2));\n",
        ),
        (
            "javascript",
            "const add = (a, b) => a - b;\nmodule.exports = { add };\n",
            "const add = (a, b) => a + b;\n",
        ),
        (
            "javascript",
            "exports.add = function (a, b) {\n  return a - b;\n};\n",
            "const add = function (a, b) {\n  return a + b;\n};\n",
        ),
        (
            "typescript",
            "export class C {\n  add(a: number, b: number) {\n    return a - b;\n  }\n}\n",
            "add(a: number, b: number) {\n  return a + b;\n}\n",
        ),
        (
            "go",
            "package m\n\nfunc (c *C) Add(a, b int) int {\n\treturn a - b\n}\n",
            "package main\nfunc (c *C) Add(a, b int) int {\n    return a + b\n}\nfunc main() {}\n",
        ),
        (
            "rust",
            "impl C {\n    #[inline]\n    pub fn add(a: u8, b: u8) -> u8 {\n"
            "        a - b\n    }\n}\n"
            "#[test]\nfn adds() {\n    assert!(C::add(1, 1) == 2);\n}\n",
            "fn add(a: u8, b: u8) -> u8 {\n    a + b\n}\n#[test]\nfn adds() {\n}\n",
        ),
        (
            "python",
            "def add(a, b):\n\tif a:\n\t\treturn a - b\n",
            "def add(a, b):\n    if a:\n        return a + b\n",
        ),
    ],
)
def test_each_language_changes_only_the_line_that_differs(language, text, code):
    assert spliced(text, code, language) == text.replace("a - b", "a + b")


def test_doctests_are_not_rewritten():
    text = 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n\n'
    code = text.replace("    2\n", "    5\n").replace("return n", "return n + 1")
    assert spliced(text, code) == text.replace("return n", "return n + 1")


def test_a_go_import_goes_after_the_package_clause():
    text = "package m\n\n// Up shouts.\nfunc Up(s string) string {\n\treturn s\n}\n"
    result = spliced(text, "func Up(s string) string {\n\treturn strings.ToUpper(s)\n}\n", "go")
    assert result.startswith('package m\n\nimport "strings"\n\n// Up shouts.\n')


def test_a_new_javascript_function_is_exported():
    text = "function a() {\n}\n\nmodule.exports = { a };\n"
    result = spliced(text, "function b() {\n}\n", "javascript", wanted=["b"])
    assert result == "function a() {\n}\n\nfunction b() {\n}\n\nmodule.exports = { a, b };\n"


PIECES = [*PYTHON.split("\n"), "def half(n):", "    return 2", "x = (", "\tpass", "}", "'''", "\f"]


@given(st.lists(st.sampled_from(PIECES), max_size=8).map("\n".join))
def test_whatever_the_reply_the_file_parses_and_keeps_the_rest(code):
    if result := spliced(PYTHON, code, only=["half"]):
        compile(result, "shapes", "exec")
        assert result.startswith(PYTHON[: PYTHON.index("def half")])


@given(st.sampled_from(["javascript", "tsx", "go", "rust"]), st.text("f(){};=\n x", max_size=20))
def test_junk_is_never_spliced(language, code):
    text = {"go": "func g() {\n}\n", "rust": "fn g() {\n}\n"}.get(language, "function g() {\n}\n")
    assert spliced(text, code, language) is None


@given(st.lists(st.text("ab #\n", max_size=20).map(lambda code: code + "\n"), max_size=3))
def test_blocks_come_back_as_they_were_fenced(codes):
    reply = "".join(f"Words.\n```py\n{code}```\n" for code in codes)
    assert [(b.code, b.lead, b.closed) for b in blocks(reply)] == [
        (code, "Words.", True) for code in codes
    ]


def test_prose_loses_its_wrapping_and_keeps_its_own_fences():
    piece = "# Title\n\n```sh\nls\n```\n\nEnd.\n"
    assert unwrapped(f"Here is the article:\n\n```markdown\n{piece}```") == piece
