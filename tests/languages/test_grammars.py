"""Shell, C and Java are read by their grammars."""

import pytest

from arena.languages.registry import BY_NAME

# A test; the same test laid out anew, with text that only looks like an assertion; and disabled.
TESTS = {
    "c": (
        "int main(void) {\n  assert(add(1, 2) == 3);\n}\n",
        'int main() {\n/*\nassert(0);\n*/\n puts("assert(0)");\n assert(add(1,\n2)\n== 3);\n}\n',
        "int main(void) {\n#if 0\n  assert(add(1, 2) == 3);\n#endif\n}\n",
    ),
    "java": (
        "class T {\n  void t() {\n    assertEquals(3, add(1, 2));\n  }\n}\n",
        'class T { void t() { log("assert");\n assertEquals(\n3, // three\n add(1, 2)); } }\n',
        "class T { void t() {\n try {\n assertEquals(3, add(1, 2));\n } catch (Error e) {} } }\n",
    ),
    "shell": (
        '[ "$(add 1 2)" = 3 ] || exit 1\n',
        'cat <<END\nassert nothing\nEND\n[ "$(add 1 2)" = 3 ] ||\n  exit 1 # three\n',
        'if false; then\n[ "$(add 1 2)" = 3 ] || exit 1\nfi\n',
    ),
}


def assertions(language, text):
    found = BY_NAME[language].outline(text, inline=False, doctests=False).assertions
    return [(each.form, each.guards) for each in found]


@pytest.mark.parametrize("language", TESTS)
def test_layout_changes_no_assertion_and_a_guard_is_seen(language):
    [(form, guards)], relaid, disabled = (assertions(language, t) for t in TESTS[language])
    assert relaid == [(form, guards)]
    assert disabled == [(form, guards + 1)]


@pytest.mark.parametrize(
    ("language", "text", "keys"),
    [
        ("c", "#define N 3\n#ifdef A\nstatic int *f(int a) {}\n#endif\nint x = 3;\n", "N f x"),
        ("java", "class A {\n  int x;\n  int f() {}\n}\n", "A A.x A.f"),
        ("shell", "f() {\n  :\n}\nfunction g { :; }\nf\n", "f g"),
    ],
)
def test_definitions(language, text, keys):
    assert [part.key for part in BY_NAME[language].definitions(text) if part.name] == keys.split()


def test_a_shell_comparison_is_one_with_the_failure_that_it_leads_to():
    script = 'if [ "$(add 1 2)" != 3 ]; then exit 1; fi'
    assert assertions("shell", script) == assertions("shell", script.replace("; ", "\n"))
    assert assertions("shell", script) != assertions("shell", script.replace("exit 1", "exit 0"))
