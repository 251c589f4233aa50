from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.core.task import KINDS
from arena.roles import lessons
from arena.roles.lessons import Lesson
from tests.roles.samples import savings

MOBILE = Lesson(
    id="L1",
    text="Screenshots must include mobile.\n截图要包含手机端。",
    reviewer="evidence-collector",
    check="@page --widths desktop,mobile",
    kinds=("design",),
    files=("*.html",),
    words=("landing", "page"),
)
PARTS = """invoice basket coupon refund login avatar calendar upload export webhook search inbox
ledger parcel voucher ticket survey profile catalogue playlist receipt banner comment roster
thermostat""".split()
RULES = """timezone unicode rounding retry paging locking caching logging escaping quota
ordering timeout permission encoding overflow duplicate rollback expiry locale checksum""".split()


def lesson(text, **fields):
    return Lesson(id=lessons.lesson_id(text), text=text, **fields)


def saved(items):
    return {item.path: lessons.render(item).encode() for item in items}


@pytest.fixture(scope="module")
def five_hundred():
    pairs = product(PARTS, RULES)
    found = lessons.load(
        saved(lesson(f"The {a} must handle {b}.", kinds=("code",)) for a, b in pairs)
    )
    assert len(found) == 500
    return found


def test_of_500_lessons_a_review_carries_the_relevant_within_a_fixed_size(five_hundred):
    for part, rule in zip(PARTS, RULES, strict=False):
        chosen = lessons.relevant(five_hundred, f"Fix {rule} in the {part}", "code", [])
        assert chosen[0].text == f"The {part} must handle {rule}."
        assert all(part in item.text or rule in item.text for item in chosen)
        assert len("\n".join(item.line for item in chosen)) <= 2000


def test_of_500_lessons_none_reaches_an_unrelated_task(five_hundred):
    assert lessons.relevant(five_hundred, "Write a poem on autumn", "writing", ["poem.md"]) == ()


def test_of_500_lessons_the_same_kind_alone_brings_none(five_hundred):
    assert lessons.relevant(five_hundred, "Fix the median", "code", ["stats.py"]) == ()


@pytest.mark.parametrize(
    ("task", "changed"), [("Tidy the footer", ["site/index.html"]), ("手机端截图不对", [])]
)
def test_one_lesson_is_found_among_500_whoever_owns_it(five_hundred, task, changed):
    assert lessons.relevant([*five_hundred, MOBILE], task, "code", changed)[0] == MOBILE


def test_a_few_lessons_are_all_shown_but_not_the_retired():
    retired = lesson("Use tabs.", retired=True)
    assert lessons.relevant([MOBILE, retired], "Fix the median", "code", []) == (MOBILE,)


@pytest.mark.parametrize(
    ("item", "task", "kind", "changed", "expected"),
    [
        (MOBILE, "Tidy up", "code", ["web/index.html"], True),
        (MOBILE, "Tidy up", "design", ["stats.py"], False),
        (MOBILE, "Tidy up", "design", [], True),
        (MOBILE, "Build the landing pages", "code", ["app.jsx"], True),
        (replace(MOBILE, retired=True), "Tidy up", "design", ["index.html"], False),
        (lesson("No secrets."), "Anything", "ops", ["x"], True),
    ],
)
def test_where_a_check_applies(item, task, kind, changed, expected):
    assert lessons.applies(item, task, kind, changed) is expected


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("screenshots should include mobile", True),
        ("Screenshots must include desktop", False),
        ("Screenshots must not include mobile", False),
        ("Screenshots must include 2 mobiles", False),
    ],
)
def test_a_rewording_is_a_duplicate_and_another_rule_is_not(five_hundred, text, same):
    first = lesson("Screenshots must include mobile.")
    assert lessons.near_duplicate([*five_hundred, first], text) == (first if same else None)


LINE = st.text(st.characters(exclude_categories=("Cs",)), min_size=1).map(str.strip).filter(bool)
PROSE = st.text("ab 中-:#{}\n", min_size=1).map(
    lambda t: "\n".join(map(str.rstrip, t.strip().split("\n")))
)


@given(
    PROSE.filter(bool),
    st.none() | LINE,
    st.lists(st.sampled_from(KINDS)),
    st.lists(LINE, max_size=3),
    st.booleans(),
)
def test_a_written_lesson_is_read_back_unchanged(text, check, kinds, words, retired):
    item = lesson(text, check=check, kinds=tuple(kinds), words=tuple(words), retired=retired)
    assert lessons.load(saved([item])) == (item,)


@pytest.mark.parametrize("data", savings(lessons.render(MOBILE)))
def test_a_lesson_reads_the_same_however_it_was_saved(data):
    assert lessons.parse(data, "L1.md") == MOBILE


@pytest.mark.parametrize("check", ["! grep -r TODO src", "[ -f LICENSE ]", "true", "echo a: b #c"])
def test_a_check_is_taken_as_typed(check):
    found = lessons.parse(f"---\ncheck: {check}\n---\nTidy.".encode(), "my rule.md")
    assert (found.id, found.check) == ("my-rule", check)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\nchek: make\n---\nText", r"a\.md:2: .*Did you mean `check`"),
        ("---\nkinds: cooking\n---\nText", r"a\.md:2: `kinds` cannot hold"),
        ("---\nretired: maybe\n---\nText", r"a\.md:2: `retired` cannot be"),
        ("---\nformat: 2\n---\nText", "Upgrade Arena"),
        ("---\nid: a\n---\n", r"a\.md:4: the lesson has no text"),
        ("---\nid: L1\n---\nText", r"a\.md:2: .*has the id `L1` too"),
    ],
)
def test_a_fault_names_its_file_and_line(text, message):
    with pytest.raises(UsageError, match=message):
        lessons.load({**saved([MOBILE]), f"{lessons.FOLDER}a.md": text.encode()})
