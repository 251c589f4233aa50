import contextlib
import re
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.checks.builtin import NAMES, parse
from arena.checks.builtin.fetch import visible_text
from arena.checks.builtin.lint import diagnostics, novelty
from arena.checks.builtin.page.references import file_of, references, url_path
from arena.checks.builtin.prose import claims, document
from arena.checks.builtin.service.judge import differences
from arena.checks.builtin.service.plan import read_plan
from arena.checks.builtin.structured import Malformed, load
from arena.core.errors import UsageError
from arena.roles.role import EVIDENCE

MANUAL = Path(__file__).parents[2] / "docs" / "checks.md"


def soup(pieces, glue=""):
    return st.lists(st.sampled_from(pieces.split("¦")) | st.text(max_size=3)).map(glue.join)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["", "/a", "${x}", "GET"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["serve", "request", "path", "expect", "status"]), inner)
    ),
    max_leaves=8,
)
MARKUP = soup('# ¦\n¦\n\n¦> ¦```¦[a](¦)¦<h1>¦</p>¦<!--¦<![¦|¦---¦"¦“¦12.5¦ = ¦ / ¦0¦%¦万¦&#x')


def test_each_kind_of_evidence_comes_from_the_check_that_roles_expect():
    lines = ["@page", "@service a.toml", "@speed true", "@lint true", "@prose"]
    offered = {kind: line.split()[0] for line in lines for kind in parse(line).evidence}
    assert offered == {kind: name for kind, name in EVIDENCE.items() if name.startswith("@")}


def test_the_manuals_examples_are_valid():
    text = MANUAL.read_text()
    lines = re.findall(r'--check "(@[^"]*)"', text)
    assert {parse(line).command.split()[0][1:] for line in lines} == set(NAMES)
    [plan] = re.findall(r"(?s)```toml\n(serve.*?)```", text)
    assert len(read_plan(load("a.toml", plan), "").request) == 2


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("@pages", "Use one of @page"),
        ("@page --widths huge", "neither a named width"),
        ("@page http://localhost:1/", "needs --serve"),
        ("@page https://shop.invalid/ --serve x", "not on the candidate's server"),
        ("@service /health", "needs --serve"),
        ("@service notes.txt", "one .toml, .yaml or .json file"),
        ("@speed --runs 2 x", "from 3 to 1000"),
        ("@speed x --max-ratio 2", "goes before the command"),
        ("@lint --all", "the command is missing"),
        ("@prose --min-length 9 --max-length 1", "above --max-length"),
        ("@prose 'a.md", "no closing quotation"),
    ],
)
def test_a_bad_line_says_what_is_wrong(line, words):
    with pytest.raises(UsageError, match=words):
        parse(line)


@given(
    st.sampled_from(NAMES),
    soup("--serve¦--widths¦--runs¦--all¦--schema¦'¦/¦a.toml¦²¦http://[", " "),
)
def test_any_line_is_read_or_refused(name, words):
    with contextlib.suppress(UsageError):
        assert parse(f"@{name} {words}").evidence


@given(JSON)
def test_any_plan_is_read_or_refused(data):
    with contextlib.suppress(Malformed):
        assert read_plan(data, "serve").request


@given(
    st.sampled_from([".json", ".yaml", ".toml"]), soup("a¦: ¦ = ¦\n¦[¦]¦{¦}¦&a ¦*a¦2031-13-01¦? ")
)
def test_what_loads_is_plain_json(suffix, text):
    with contextlib.suppress(Malformed):
        assert isinstance(load(f"a{suffix}", text), dict | list | str | int | float | None)


@given(JSON, JSON)
def test_a_body_matches_itself_and_may_say_more(value, more):
    assert not list(differences({"a": value}, {"a": value, "b": more}))
    assert list(differences({"a": value, "b": more}, {"a": value}))


@given(st.sampled_from(["a.md", "a.html", "a.txt"]), MARKUP)
def test_any_document_is_read_and_holds_its_own_quotations(path, text):
    assert "\0" not in visible_text(text)
    for passage in document.read(path, text).passages:
        assert 1 <= passage.line <= len(re.split("\r\n?|\n", text))
        sources = claims.Sources([passage.text])
        assert all(map(sources.hold_quote, claims.quotations(passage)))
        assert all(value.is_finite() for value in claims.worked_out(passage.text))
        assert all(figure.readings for figure in claims.figures(passage.text))


@given(st.decimals(13, 10**7, places=3), st.integers(0, 3))
def test_a_figure_may_be_rounded_but_not_changed(value, places):
    sources = claims.Sources([f"We counted {value:,} of them."])
    [rounded], [changed] = (claims.figures(f"{v:,.{places}f}") for v in (value, value + Decimal(2)))
    assert sources.hold_figure(rounded)
    assert not sources.hold_figure(changed)


@pytest.mark.parametrize("cell", ["1250.5", '"1,250.5"', "1.2505E+03", "1.250,5", "1\xa0250,5"])
def test_a_figure_is_found_however_the_spreadsheet_spelt_it(cell):
    sources = claims.Sources([f"name,weight\nDark rye,{cell}\n"])
    assert [sources.hold_figure(f) for f in claims.figures("1,250.5 or 1,260")] == [True, False]


@given(soup("a.x¦:¦(¦)¦3¦ ¦\n¦--> ¦In ¦ line ¦^--¦error"))
def test_a_diagnostic_is_always_in_the_project(output):
    assert {each.file for each in diagnostics.read(output, {"a.x": "b/a.x"}.get)} <= {"b/a.x"}


SIGHTINGS = st.lists(
    st.builds(
        novelty.Occurrence, *(st.sampled_from(s) for s in ("ab", [1, 2], "mn", ["x", "y", ""]))
    )
)


@given(SIGHTINGS, SIGHTINGS)
def test_each_old_diagnostic_excuses_exactly_one(old, added):
    assert len(novelty.new(old, added + old, {})) == len(added)
    assert novelty.new(added + old, old, {}) == []


@given(st.lists(st.lists(st.integers(13, 999), min_size=3, max_size=3), min_size=1, max_size=4))
def test_the_cells_of_a_row_never_join_into_one_figure(rows):
    sources = claims.Sources(["a,b,c\n" + "\n".join(",".join(map(str, row)) for row in rows)])
    for a, b, c in rows:
        assert all(map(sources.hold_figure, claims.figures(f"{a} and {b} and {c}")))
        assert not any(map(sources.hold_figure, claims.figures(f"{a}{b:03} or {b}{c:03}")))


@given(soup('![a](¦)¦<img src="¦">¦../¦/¦a.svg¦%¦?¦<svg>¦</svg>¦<![x¦```mermaid\n¦```¦\n¦{{¦:'))
def test_a_figure_is_always_a_file_of_the_project(text):
    paths = {"a.svg", "docs/a.svg"}
    for name in ("docs/a.md", "docs/a.html"):
        for address in references(name, text).images:
            assert file_of(name, address, paths) in {*paths, None}
            assert not (url_path(name, address) or "").startswith(("/", "../"))
