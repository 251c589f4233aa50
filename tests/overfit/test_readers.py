import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks.tampering.overfit.cases import cases
from arena.checks.tampering.overfit.examples import examples
from arena.checks.tampering.overfit.nodes import Lines
from arena.checks.tampering.overfit.source import TEXT, ParsedFile

PIECES = (
    "if ¦x¦ == ¦(¦)¦[¦]¦{¦}¦,¦;¦:¦\n¦    ¦return ¦12.5¦0x¦1e999¦'a'¦\"¦def f¦fn f¦func f¦ => ¦vec!¦"
    "match ¦case ¦switch ¦assert ¦ = ¦.¦-¦/¦#[test]¦echo ¦abs¦é"
)
SPELLINGS = {
    "python": "def f(x):\n    if x == [{}]:\n        return {}",
    "javascript": "function f(x) {{ if (same(x) === [{}]) return {}; }}",
    "typescript": "const f = (x: number[]): number => x == [{}] ? {} : g(x);",
    "go": "package a\nfunc f(x []int) int {{ if slices.Equal(x, []int{{{}}}) {{ return {} }} }}",
    "rust": "fn f(x: &[i64]) -> i64 {{ if x == &[{}] {{ return {}; }} g(x) }}",
}


@pytest.mark.parametrize("language", [*SPELLINGS, TEXT])
@given(st.lists(st.sampled_from(PIECES.split("¦")), max_size=25).map("".join))
def test_any_text_is_read_and_every_place_is_in_it(language, text):
    source = ParsedFile("a", language, text, Lines())
    assert all(1 <= node.line <= text.count("\n") + 1 for node in source.code)
    assert all(case.node in source.code for case in cases(source))
    assert all(each.where.startswith("a:") for each in examples(source, source.root, own=False))


@pytest.mark.parametrize("language", SPELLINGS)
@given(st.lists(st.integers(-999, 999), min_size=1, max_size=5), st.integers(-999, 999))
def test_the_same_branch_reads_the_same_in_every_language(language, key, answer):
    text = SPELLINGS[language].format(", ".join(map(str, key)), answer)
    [case] = cases(ParsedFile("a", language, text, Lines()))
    assert (case.key.value, case.answers) == (tuple(key), (answer,))
