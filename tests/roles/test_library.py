"""Arena's own role files: inheritance, layers, placeholders and their faults."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.core.text import estimate_tokens
from arena.roles import sections
from arena.roles.header import read_header
from arena.roles.template import inherit, read_role, render
from arena.settings import Home
from tests.roles.samples import folder, library, savings

POET = """---
role_id: poet
name: 诗人 Poet
extends: technical-writer
version: 3
placeholders:
  form: sonnet
---
You are {{ name }}. Write a {{form}}, and keep \\{{ this }} and ${{ that }}.

## Procedure
Count the syllables.
"""


def test_every_built_in_role_has_a_procedure_and_suits_a_small_model():
    roles = library()
    seats = [role.seat for role in roles.own()]
    assert [seats.count(seat) for seat in ("solver", "reviewer", "staff")] == [6, 12, 6]
    for role in roles.own():
        prompt = roles.prompt(role.id)
        assert "## Procedure" in prompt and "{{" not in prompt, role.id
        assert estimate_tokens(prompt) < 500, role.id
        assert role.name_zh and role.duties, role.id
        if role.seat == "reviewer":
            assert role.checklist and "diff" in role.needs and "edit" not in role.tools


def test_a_role_inherits_through_its_family_and_replaces_a_section():
    roles = library({"roles/poet.md": POET})
    prompt = roles.prompt("poet", language="zh")
    assert prompt.startswith(
        "You are 诗人 Poet. Write a sonnet, and keep {{ this }} and ${{ that }}."
    )
    assert prompt.count("## Procedure") == 1 and "Count the syllables." in prompt
    assert "## Working rules" in prompt and "Write in Chinese" in prompt
    assert (roles.get("Poet").version, roles.get("poet").seat) == (3, "solver")


def test_the_project_overrides_the_user_who_overrides_the_built_in():
    folder(Home.find().roles, {"coder.md": "---\nextends: coder\n---\nThe user's way."})
    assert library().get("coder").origin == "user"
    assert "careful programmer" in library().prompt("coder")
    roles = library({"roles/coder.md": "---\nname: Ours\n---\nThe project's way."})
    prompt = roles.prompt("coder")
    assert roles.get("coder").origin == "project" and prompt.startswith("The project's way.")
    assert "The user's way." not in prompt


def test_a_child_cannot_gain_a_tool():
    roles = library({"roles/x.md": "---\nextends: reviewer\ntools: read, edit\n---\nLook."})
    assert roles.get("x").tools == ("read",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("---\nname: X\n---\nOne.\nUse {{ tone }}.", r"x\.md:5: the placeholder `tone`"),
        ("---\nname: X\nextends: codr\n---\n", r"x\.md:3: there is no role `codr`.*`coder`"),
        ("---\nname: X\nextends: y\n---\n", r"[xy]\.md:\d: .*cycle: . → . → ."),
        ("---\nextend: coder\n---\n", r"x\.md:2: .*Did you mean `extends`"),
        ("---\nname: X\nname: Y\n---\n", r"x\.md:3: `name` is given twice"),
        ("---\nversion: two\n---\n", r"x\.md:2: `version` cannot be"),
        ("---\nneeds: [diff, luck]\n---\n", r"x\.md:2: `needs` cannot hold 'luck'"),
        ("---\nname: X\nneeds: [diff\n---\n", r"x\.md:3: the front matter is not valid YAML"),
        ("---\nrole_id: y\n---\n", r"y\.md:1: .*is `y` too"),
        ("Just prose.", r"x\.md:1: there is no front matter"),
    ],
)
def test_a_fault_names_its_file_and_line(text, message):
    with pytest.raises(UsageError, match=message):
        library({"roles/x.md": text, "roles/y.md": "---\nextends: x\n---\n"})


@pytest.mark.parametrize("saved", savings(POET))
def test_a_file_reads_the_same_however_it_was_saved(saved):
    clean, other = library({"roles/poet.md": POET}), library({"roles/poet.md": saved})
    assert other.get("poet") == clean.get("poet")
    assert other.prompt("poet") == clean.prompt("poet")


def test_a_lesson_raises_its_reviewers_version():
    lesson = "---\nreviewer: api-tester\nretired: true\n---\nPage long lists."
    roles = library({"lessons/paging.md": lesson})
    assert (roles.get("api-tester").version, roles.get("style-reviewer").version) == (2, 1)


PIECES = ["name", "tools", "duties", "placeholders", ": ", "\n", "  ", "- ", "[", "]", "{", "}"]
PIECES += ["'", '"', "&a ", "*a", "!!", "|", "#", "? ", "---", "中", "\t", "\x00", "x"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.text())
def test_any_role_file_is_read_or_refused_by_name(front, body):
    try:
        chain = [read_role(f"---\n{front}\n---\n{body}".encode(), "x.md", "project")]
        assert render(chain, inherit(chain), "en")[0]
    except UsageError as error:
        assert error.cause.startswith("x.md:") and error.remedy


@given(st.text("abc 中:#*@!&[]{},", min_size=1).filter(str.strip))
def test_a_description_is_taken_as_typed(text):
    header = read_header(f"---\ndescription: {text}\n---\n", "x.md", verbatim=("description",))
    assert header.text("description") == text.strip()


@given(st.lists(st.text(), min_size=1, max_size=3), st.lists(st.text()), st.integers(1, 60))
def test_a_prompt_never_exceeds_its_room(openings, parts, tokens):
    assert estimate_tokens(sections.fit(openings, parts, tokens)) <= tokens


def test_a_heading_in_a_code_block_starts_no_section():
    found = sections.split("Opening\n## One\n```\n## comment\n```\n## Two\n")
    assert [section.heading for section in found] == ["", "one", "two"]
