import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks.tampering.overfit.nodes import Lines
from arena.checks.tampering.overfit.source import TEXT, ParsedFile
from arena.languages.registry import BY_NAME

PIECES = (
    "if ¦x¦ == ¦(¦)¦[¦]¦{¦}¦,¦;¦:¦\n¦    ¦return ¦12.5¦0x¦1e999¦'a'¦\"¦def f¦fn f¦func f¦ => ¦vec!¦"
    "match ¦case ¦switch ¦assert ¦ = ¦.¦-¦/¦#[test]¦echo ¦abs¦é"
)
SPELLINGS = {
    "python": "def f(x):\n    if x == [{}]:\n        return {}",
    "javascript": "function f(x) {{ if (same(x) === [{}]) return {}; }}",
    "typescript": "const f = (x: number[]): number => x == [{}] ? {} : g(x);",
    "go": "package a\nfunc f(x []int) int {{ if slices.Equal(x, []int{{{}}}) {{ return {} }} }}",
    "c": "int f(int *x) {{ int key[] = {{{}}}; if (same(x, key)) return {}; return 0; }}",
    "java": "class A {{ int f(int[] x) {{ int[] k = {{{}}}; return same(x, k) ? {} : g(x); }} }}",
    "rust": "fn f(x: &[i64]) -> i64 {{ if x == &[{}] {{ return {}; }} g(x) }}",
}


@pytest.mark.parametrize("language", [*SPELLINGS, "shell", TEXT])
@given(st.lists(st.sampled_from(PIECES.split("¦")), max_size=25).map("".join))
def test_any_text_is_read_and_every_place_is_in_it(language, text):
    source = ParsedFile("a", language, text, Lines())
    assert all(1 <= node.line <= text.count("\n") + 1 for node in source.code)
    if language in BY_NAME:
        found = BY_NAME[language].outline(text, inline=False, doctests=False).assertions
        assert all(1 <= each.line <= text.count("\n") + 1 for each in found)


@pytest.mark.parametrize("language", SPELLINGS)
@given(st.lists(st.integers(-999, 999), min_size=1, max_size=5), st.integers(-999, 999))
def test_the_same_constants_read_the_same_in_every_language(language, key, answer):
    text = SPELLINGS[language].format(", ".join(map(str, key)), answer)
    source = ParsedFile("a", language, text, Lines())
    assert {tuple(key), answer} <= set(map(source.fold, source.code))
    assert [node.name for node in source.code if node.kind == "func"] == ["f"]
