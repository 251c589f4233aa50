from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.core.task import KINDS
from arena.roles import globs, lessons, relevance
from arena.roles.lessons import Lesson
from arena.roles.relevance import Work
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


def relevant(items, task, kind, changed):
    return relevance.relevant(items, Work(task, kind, tuple(changed)))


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
        chosen = relevant(five_hundred, f"Fix {rule} in the {part}", "code", [])
        assert chosen[0].text == f"The {part} must handle {rule}."
        assert all(part in item.text or rule in item.text for item in chosen)
        assert len("\n".join(item.line for item in chosen)) <= relevance.MAX_CHARACTERS


def test_of_500_lessons_none_reaches_an_unrelated_task(five_hundred):
    assert relevant(five_hundred, "Write a poem on autumn", "writing", ["poem.md"]) == ()


def test_of_500_lessons_the_same_kind_alone_brings_none(five_hundred):
    assert relevant(five_hundred, "Fix the median", "code", ["stats.py"]) == ()


@pytest.mark.parametrize(
    ("task", "changed"), [("Tidy the footer", ["site/index.html"]), ("Mend the landing page", [])]
)
def test_one_lesson_is_found_among_500_whoever_owns_it(five_hundred, task, changed):
    assert relevant([*five_hundred, MOBILE], task, "code", changed)[0] == MOBILE


ON_DOCUMENTS = lesson("Be brief.", files=("*.md",), words=("write", "notes"))
ON_A_SUBJECT = lesson("It is 1889.", files=("/a.md",), about=("Eiffel Tower",))
WITH_A_TIED_CHECK = lesson("No prints.", files=("/a.py",), kinds=("code",), check="false")


@pytest.mark.parametrize(
    ("item", "work", "expected"),
    [
        (MOBILE, Work("Fix the median", "code"), False),
        (MOBILE, Work("Fix the footer in site/index.html", "code"), True),
        (lesson("Use tabs.", retired=True), Work("Fix the median", "code"), False),
        (ON_DOCUMENTS, Work("Explain tides", "writing"), True),
        (ON_DOCUMENTS, Work("Fix the median", "code"), False),
        (ON_DOCUMENTS, Work("Fix the median", "code", ("README.md",)), True),
        (ON_A_SUBJECT, Work("Explain tides", "writing", ("b.md",), "A tower of water"), False),
        (ON_A_SUBJECT, Work("Visit Paris", "writing", ("b.md",), "The Eiffel Tower"), True),
        (ON_A_SUBJECT, Work("修改a.md的标题", "writing"), True),
        (WITH_A_TIED_CHECK, Work("Fix the median", "code", ("b.py",)), True),
        (WITH_A_TIED_CHECK, Work("Explain tides", "writing", ("b.md",)), False),
    ],
)
def test_a_lesson_reaches_the_work_that_it_concerns(item, work, expected):
    assert relevance.relevant([item], work) == ((item,) if expected else ())


@given(st.text("ab 中*?[]\\{}!#.", min_size=1).filter(lambda name: name.strip(".")))
def test_any_files_own_glob_is_exact_and_matches_it(name):
    own = (globs.exactly(f"d/{name}"),)
    assert globs.are_exact(own) and globs.match(own, [f"d/{name}"])


@pytest.mark.parametrize(
    ("item", "task", "kind", "changed", "expected"),
    [
        (MOBILE, "Tidy up", "code", ["web/index.html"], True),
        (MOBILE, "Tidy up", "design", ["stats.py"], False),
        (MOBILE, "Tidy up", "design", [], True),
        (MOBILE, "Build the landing pages", "code", ["app.jsx"], True),
        (replace(MOBILE, retired=True), "Tidy up", "design", ["index.html"], False),
        (ON_A_SUBJECT, "Draw the Eiffel Tower", "writing", ["b.md"], False),
        (WITH_A_TIED_CHECK, "Tidy up", "code", [], False),
        (lesson("No secrets."), "Anything", "ops", ["x"], True),
    ],
)
def test_where_a_check_applies(item, task, kind, changed, expected):
    assert relevance.applies(item, Work(task, kind, tuple(changed))) is expected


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
