import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.trace.rank import chances, scaled, shipped
from arena.trace.repository import Repository
from tests.trace.history import COPY
from training.trace.cases import Case, named_cases, trailer_cases
from training.trace.fit import Example, fit
from training.trace.train import examine, place

ROWS = st.lists(
    st.dictionaries(st.sampled_from(["fault_born", "close", "days", "files"]), st.floats(0, 1e4)),
    min_size=1,
    max_size=5,
)


@given(rows=ROWS, trait=st.floats(-20, 20))
def test_chances_leave_room_for_doubt_and_ignore_the_order(rows, trait):
    traits = dict.fromkeys(shipped().blend, trait)
    found = chances(rows, traits)
    assert min(found) >= 0 and sum(found) == pytest.approx(shipped().coverage) and sum(found) < 1
    assert chances(rows[::-1], traits) == pytest.approx(found[::-1])


def test_the_shipped_weights_cover_the_evidence_of_a_trailers_case(repo):
    repo.commit({"a.c": "int a;\n"})
    origin = repo.commit({"a.c": COPY}, "Copy names")
    repo.commit({"a.c": COPY.replace(" + 1", "")}, f"Mend names\n\nFixes: {origin[:12]}")
    repo.commit({"b.c": COPY}, "Mend\n\nFixes: 0123456789ab")
    (case,) = trailer_cases(Repository(repo.path), "owner/project", 5)
    example = examine(case, repo.path.parent)
    assert case.introduced == [origin] and place(example, shipped())[0] == 0
    assert {name for row in example.rows for name in scaled(row)} <= set(shipped().slip)
    assert set(example.traits) == set(shipped().blend)


def test_the_fit_learns_that_kinds_of_fix_have_different_origins():
    def example(old):
        rows = [{"fault_born": 1.0}, {"fault_last": 1.0}, {"files": 3.0}]
        return Example("made", "0", old, {"security": 2 * old - 1}, rows, [old, not old, False])

    weights = fit([example(True), *[example(False)] * 9] * 30)  # As rare as in the real cases.
    assert [place(example(old), weights)[0] for old in (True, False)] == [0, 0]


def test_more_cases_share_no_fix_and_no_origin_with_the_known_ones(repo):
    first, second, third = (repo.commit({"a.c": f"int a{number};\n"}) for number in range(3))
    known = [Case("one", "o/p", repo.commit(message=f"Mend\n\nFixes: {third}"), [first], "file")]
    repo.commit(message=f"Mend\n\nFixes: {first}")
    repo.commit(message=f"Tidy what broke\n\nFollow-up to {third}")
    twins = [repo.commit(message=f"Mend {n}\n\nRegression from {second}") for n in range(2)]
    (case,) = named_cases(Repository(repo.path), "o/p", 5, known)
    assert (case.fix, case.introduced) == (min(twins), [second])
