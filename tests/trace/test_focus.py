import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.trace.evidence.focus import cosines
from tests.trace.history import COPY, HEAD, OTHER
from training.trace.cases import Case
from training.trace.train import examine

WORDS = st.sets(st.sampled_from("abcdefgh"))


@given(sets=st.lists(WORDS, max_size=6), wanted=WORDS)
def test_likeness_is_a_share_that_needs_a_common_word_and_ignores_the_order(sets, wanted):
    found = cosines(sets, wanted)
    assert all(0 <= value <= 1 for value in found)
    assert [value > 0 for value in found] == [bool(own & wanted) for own in sets]
    assert cosines(sets[::-1], wanted) == pytest.approx(found[::-1])


def test_a_set_that_holds_much_else_is_less_alike():
    small, large = cosines([{"psl"}, {"psl", "ftp", "dict"}], {"psl"})
    assert small > large > 0


def test_the_evidence_tells_a_focused_edit_from_the_commit_that_wrote_everything(repo):
    sound = COPY.replace(" + 1", "")
    repo.commit({"a.c": HEAD + sound + OTHER}, "Start")
    origin = repo.commit({"a.c": HEAD + COPY + OTHER}, "names: let copy_name take the end too")
    fix = repo.commit({"a.c": HEAD + sound + OTHER}, "names: stop reading past the end")
    example = examine(Case("one", "owner/project", fix, [origin], "made"), repo.path.parent)
    rows = dict(zip(example.right, example.rows, strict=True))
    for name in ("operators", "extends", "same_area", "says_names", "subject_focus"):
        assert rows[True][name] > 0 and not rows[False].get(name), name
