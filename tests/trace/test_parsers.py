import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.formats.diff import parse_patch
from arena.trace import messages, source
from arena.trace.matching import Matcher
from arena.trace.repository import Repository

AWKWARD = [
    "a",
    "b",
    "",
    "-- a/x",
    "++ b/x",
    "@@ -1 +1 @@",
    "diff --git a/x b/x",
    "\\ No",
    "é\r",
    "\f",
]
FILES = st.lists(st.sampled_from(AWKWARD), max_size=12)


@settings(max_examples=25)
@given(old=FILES, new=FILES)
def test_a_parsed_patch_rebuilds_the_file_and_maps_its_lines(repo, old, new):
    for lines in (old, new):
        repo.commit({"f": "".join(f"{line}\n" for line in lines)})
    for diff in Repository(repo.path).commit("HEAD").files:
        rebuilt = list(old)
        for hunk in reversed(diff.hunks):
            at = hunk.old_start - 1
            assert tuple(rebuilt[at : at + len(hunk.removed)]) == hunk.removed
            rebuilt[at : at + len(hunk.removed)] = hunk.added
        assert rebuilt == new
        kept = {n: Matcher(diff).unchanged(n) for n in range(1, len(new) + 1)}
        assert all(old[was - 1] == new[now - 1] for now, was in kept.items() if was)
        assert list(kept.values()).count(None) == len(diff.added)


@given(st.lists(st.sampled_from([*AWKWARD, "@@ ", 'diff --git "\\', "rename to "]) | st.text()))
def test_any_text_parses_to_one_diff_for_each_header(lines):
    text = "\n".join(lines)
    assert len(parse_patch(text)) == f"\n{text}".count("\ndiff --git ")


@given(st.text(), st.text("0123456789abcdef", min_size=11, max_size=39), st.text("abc .\n"))
def test_blind_messages_keep_neither_hash_nor_quoted_subject(before, digits, after):
    message = f'Mend\n\n{before}\n\nFixes: 1{digits} ("zebra:\n quagga"){after}'
    assert messages.named_origins(message)[f"1{digits}"]
    assert not {"zebra", "quagga"} & messages.words(messages.without_origin(message))


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("Regression from 1a2b3c4d5e", {"1a2b3c4d5e": True}),
        ("The bug was introduced in\ncommit 1a2b3c4d5e.", {"1a2b3c4d5e": True}),
        ("Commit 1a2b3c4d5e broke it", {"1a2b3c4d5e": True}),
        ("Follow-up to 1a2b3c4d5e", {"1a2b3c4d5e": False}),
        ("Fixes #1234567", {}),
        ("Broken build.\n\n(cherry picked from commit 1a2b3c4d5e)", {}),
        ("See also 1a2b3c4d5e", {}),
    ],
)
def test_which_commits_a_message_blames(text, named):
    assert messages.named_origins(f"Mend\n\n{text}") == named


def test_a_revert_does_not_quote_its_target_when_blind():
    assert (
        messages.without_origin('Revert "Add zebras"\n\nThis reverts commit 1a2b3c4d.') == "Revert"
    )


@pytest.mark.parametrize(
    "text",
    [
        "int other(void)\n{\n}\nstatic int\nwanted(int a,\n"
        "       int b)\n{\nout:\n  if(a) {\n    HERE;",
        "class A:\n    def other(self):\n        pass\n"
        "    def wanted(self):\n        if a:\n            HERE",
        "class A {\n  public int wanted(int a) {\n    while (a) {\n      HERE;",
        "func (s *Server) wanted(a int) error {\n\tHERE",
    ],
)
def test_the_function_around_a_line(text):
    lines = text.split("\n")
    assert source.function_name(lines[source.enclosing(lines, len(lines)) - 1]) == "wanted"
