"""The task matrix, and the team that comes of it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.core.task import KINDS, Task
from arena.engine.hiring import candidates
from arena.roles.library import Library
from arena.roles.matrix import PHASES, read_matrix
from arena.roles.role import EVIDENCE
from arena.roles.search.hiring import rank
from arena.roles.staffing import staff
from arena.settings import Home
from tests.roles.samples import CRAFTS, added, library, role, savings

TASK = Task.of("Write an article about tides")
SLOW = Task.of("This slow SQL query does a sequential scan in Postgres; which index helps?")
MATRIX = '# 写作\n[kinds.writing]\nsolver = "researcher"\nreviewers = ["style-reviewer"]\n'


@pytest.fixture(scope="module")
def built_in(tmp_path_factory):
    root = tmp_path_factory.mktemp("home")
    return Library.load(Home(root, root, root), {})


def ids(team):
    return [team.solver.role, *(hire.role for hire in team.reviewers)]


def test_the_smallest_team_is_one_solver_and_one_reviewer():
    team = staff(library(), TASK, kind="writing")
    assert ids(team) == ["technical-writer", "reality-checker"]
    assert team.understudy.role == "researcher" and "writing tasks" in team.solver.why


def test_names_and_reasons_are_in_the_tasks_language():
    solver = staff(library(), Task.of("修复排序函数"), kind="code").solver
    assert (solver.name, solver.why) == ("程序员", "任务矩阵为代码类任务指定")


@given(
    st.sampled_from(KINDS), st.sampled_from([None, *PHASES]), st.sets(st.sampled_from([*EVIDENCE]))
)
def test_every_team_has_a_reviewer_and_none_without_its_evidence(built_in, kind, phase, available):
    roles = built_in
    team = staff(
        roles, TASK, kind=kind, phases=[phase] * bool(phase), available=frozenset(available)
    )
    assert team.reviewers and roles.get(team.solver.role).seat == "solver"
    assert all(set(roles.get(hire.role).needs) <= {"diff", *available} for hire in team.reviewers)


def test_evidence_or_a_cue_brings_a_specialist():
    page = staff(library(), TASK, kind="design", available=frozenset({"accessibility"}))
    assert ids(page)[-1] == "accessibility-auditor"
    for text, hired in (("Port the firmware", True), ("Port the confirmware", False)):
        team = staff(library(), Task.of(text), kind="code", phases=["hardening"])
        assert ("embedded-qa" in ids(team)) is hired


def test_named_roles_stand_and_a_wrong_one_is_explained():
    team = staff(library(), TASK, kind="code", solver="Architect", reviewers=["style_reviewer"])
    assert ids(team) == ["architect", "style-reviewer"] and team.understudy is None
    with pytest.raises(UsageError, match="`coder` is not a reviewer"):
        staff(library(), TASK, kind="code", reviewers=["coder"])
    with pytest.raises(UsageError, match=r"timings.*--check '@speed"):
        staff(library(), TASK, kind="code", reviewers=["performance-benchmarker"])


def test_an_imported_role_lends_expertise_only_when_it_is_picked_or_named(tmp_path):
    roles = added(tmp_path / "crafts", CRAFTS)
    picked = staff(roles, SLOW, kind="code", expert="crafts/database-tuner")
    assert picked.solver.role == "coder+crafts/database-tuner"
    assert staff(roles, SLOW, kind="code").solver.role == "coder"
    named = staff(roles, TASK, kind="code", reviewers=["contract-lawyer"])
    assert ids(named)[1] == "reality-checker+crafts/contract-lawyer"


def test_a_role_that_may_not_edit_is_not_hired_unasked(tmp_path):
    path = "engineering/database-tuner.md"
    reader = role("Tuner", SLOW.text, extra="tools: Read\n")
    roles = added(tmp_path / "crafts", CRAFTS | {path: reader})
    assert rank(roles, SLOW).matches and not candidates(roles, SLOW)


@pytest.mark.parametrize("saved", [MATRIX, *savings(MATRIX)])
def test_the_projects_matrix_overrides_field_by_field(saved):
    roles = library({"roles/matrix.toml": saved})
    assert ids(staff(roles, TASK, kind="writing")) == ["researcher", "style-reviewer"]
    assert "api-tester" in roles.matrix.kinds["writing"].specialists


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\n[kinds.code]\nsolver = "codr"', r"toml:3: There is no role `codr`.*`coder`"),
        ('[kinds.code]\nreviewers = "coder"', r"toml:2: `coder` is not a reviewer"),
        ("[kinds.code]\nreviewers = []", r"toml:2: `reviewers` is empty"),
        ("[kinds.writting]", r"toml:1: .*Did you mean `writing`"),
        ("[kinds.code]\nsolver = 3", r"toml:2: `solver` cannot be 3"),
        ("[kinds.code]\nsolver = coder", r"not valid TOML.*line 2"),
    ],
)
def test_a_fault_in_the_matrix_names_its_line(text, message):
    with pytest.raises(UsageError, match=message):
        staff(library({"roles/matrix.toml": text}), TASK, kind="code")


KEYS = st.sampled_from(["kinds", "phases", "cues", "code", "all", "solver", "reviewers", "x"])


@given(
    st.lists(KEYS, min_size=1, max_size=4), st.sampled_from(['"coder"', '""', "[]", "[1]", "{}"])
)
def test_any_matrix_is_read_or_refused_by_name(built_in, keys, value):
    try:
        matrix = read_matrix([("m.toml", f"{'.'.join(keys)} = {value}".encode())], built_in.get)
        assert set(matrix.kinds) == set(KINDS)
    except UsageError as error:
        assert error.cause.startswith("m.toml:1: ")
