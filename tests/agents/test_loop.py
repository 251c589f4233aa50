import json
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.agents.toolloop.markup import before_results, calls_in
from arena.agents.toolloop.session import MOST_REPEATS, MOST_STEPS
from arena.agents.toolloop.tools import NAMES, Toolbox
from arena.core.chat import ToolCall
from arena.core.errors import OverBudget
from tests.agents.stage import Folder, Script, fenced, says, tool, uses

CODE = "def add(a, b):\n    return a - b\n\n\ndef one():\n    return 1\n"
FIXED = CODE.replace("a - b", "a + b")
EDIT = {"path": "a.py", "hunks": [{"old": "a - b", "new": "a + b"}]}
HUNKS = json.dumps(EDIT["hunks"])
AS_JSON = json.dumps({"name": "edit", "arguments": EDIT})
MARKUP = {
    "hermes": f"<tool_call>\n{AS_JSON}\n</tool_call>",
    "bare": fenced(AS_JSON + "\n", "json"),
    "smollm3": fenced(f"{ {'name': 'edit', 'arguments': EDIT}!r}\n", "xml"),
    "python": f"<tool_call>{ {'name': 'edit', 'arguments': EDIT}!r}</tool_call>",
    "mistral": f"[TOOL_CALLS]edit[ARGS]{json.dumps(EDIT)}",
    "llama": f"<function=edit>{json.dumps(EDIT)}</function>",
    "qwen": "<tool_call><function=edit><parameter=path>\na.py\n</parameter>"
    f"<parameter=hunks>\n{HUNKS}\n</parameter></function></tool_call>",
    "invoke": '<invoke name="edit"><parameter name="path">a.py</parameter>'
    f'<parameter name="hunks">{HUNKS}</parameter></invoke>',
    "dsml": '<｜DSML｜function_calls><｜DSML｜invoke name="edit">'
    '<｜DSML｜parameter name="path" string="true">a.py</｜DSML｜parameter>'
    f'<｜DSML｜parameter name="hunks" string="false">{HUNKS}</｜DSML｜parameter></｜DSML｜invoke>',
    "deepseek": f"<｜tool▁call▁begin｜>edit<｜tool▁sep｜>{json.dumps(EDIT)}<｜tool▁call▁end｜>",
    "deepseek v3": f"function<｜tool▁sep｜>edit\n```json\n{json.dumps(EDIT)}\n```",
}


@pytest.fixture
def desk(tmp_path):
    return Folder(tmp_path, {"a.py": CODE, "文档 1/说明.txt": "加法\n".encode("gbk")})


def test_each_tool_does_its_job(desk):
    model = Script(
        uses("search", text="加法"),
        uses("read", path="a.py", start=5, end="5"),
        uses("edit", **EDIT),
        uses("write", path="new/b.py", content="B = 1\n"),
        uses("delete", path="文档 1/说明.txt"),
        uses("list"),
        uses("run", command="python -c 'import a; print(a.add(2, 3))'"),
        "Mended add.",
    )
    attempt = desk.solve(model, role="You are a plumber.")
    assert [model.heard(n) for n in (1, 2, 6, 7)] == [
        "文档 1/说明.txt:1: 加法",
        "5\tdef one():",
        "a.py\nnew/b.py",
        "Exit status 0\n5\n",
    ]
    assert (attempt.summary, desk.read("a.py")) == ("Mended add.", FIXED)
    assert model.requests[0].messages[0].text.startswith("You are a plumber.")
    assert "edit a.py" in desk.notes


@pytest.mark.parametrize(("old", "count"), [("return 2", 0), ("return", 2)])
def test_if_the_second_hunk_fails_neither_lands(desk, old, count):
    model = Script(uses("edit", path="a.py", hunks=[*EDIT["hunks"], {"old": old, "new": ""}]), "Hm")
    desk.solve(model)
    assert desk.read("a.py") == CODE
    assert f"hunk 2 stands {count} times" in model.heard()


@pytest.mark.parametrize("dialect", MARKUP)
def test_a_call_in_the_text_is_carried_out(desk, dialect):
    model = Script("I will mend it.\n" + MARKUP[dialect], "Done.")
    assert desk.solve(model).summary == "Done."
    assert desk.read("a.py") == FIXED
    assert model.requests[1].messages[-1].role == "user"


def test_an_edit_that_the_summary_quotes_is_not_made_again(desk):
    hunks = [{"old": "def one", "new": "TWO = 2\n\n\ndef one"}]
    edit = json.dumps({"name": "edit", "arguments": {"path": "a.py", "hunks": hunks}}, indent=2)
    model = Script(fenced(edit + "\n", "json"), "It is added.\n" + fenced(edit + "\n", "json"))
    assert desk.solve(model).summary == "It is added."
    assert desk.read("a.py").count("TWO = 2") == 1


def test_unreadable_markup_is_asked_again_and_never_the_answer(desk):
    model = Script('<tool_call>{"name": "edit", "arguments": {"path": ')
    assert "tool_call" not in desk.solve(model).summary
    assert len(model.requests) == 3
    assert "nothing ran" in model.heard()


@pytest.mark.parametrize("native", [True, False])
def test_only_what_arena_ran_counts(desk, native):
    call = json.dumps({"name": "run", "arguments": {"command": "exit 7"}})
    fiction = f"\n<tool_response>3 passed</tool_response>\n{MARKUP['hermes']}"
    first = says(fiction, tool("run", command="exit 7")) if native else says(call + fiction)
    model = Script(first, "Done.")
    desk.solve(model)
    assert "Exit status 7" in model.heard()
    assert not any("3 passed" in message.text for message in model.requests[1].messages)
    assert desk.read("a.py") == CODE


def test_the_echo_goes_back_and_the_prefix_is_stable(desk):
    model = Script(says("", tool("list"), echo={"reasoning_content": ""}), uses("list"), "Done.")
    desk.solve(model)
    first, second, third = (request.messages for request in model.requests)
    assert second[2].echo == {"reasoning_content": ""}
    assert (second[:2], third[:4]) == (first, second)


def test_steps_and_context_are_bounded_on_a_large_project(tmp_path):
    files = {f"pkg{n % 30}/m{n}.py": "x = 1\n" for n in range(600)} | {"big": "一行 x\n" * 50_000}
    model = Script(*(uses("read", path="big", start=n) for n in range(MOST_STEPS)), context=32_000)
    attempt = Folder(tmp_path, files).solve(model)
    assert len(model.requests) == MOST_STEPS
    assert str(MOST_STEPS) in attempt.summary
    assert all(r.estimated_tokens + r.max_tokens < 32_000 for r in model.requests)
    assert "pkg7/ (20 files)" in model.requests[0].messages[1].text
    assert all(request.messages[2].role == "assistant" for request in model.requests[1:])
    grown = [b.messages[: len(a.messages)] == a.messages for a, b in pairwise(model.requests)]
    assert sum(grown) > len(grown) / 2


def test_a_model_that_repeats_one_step_to_no_effect_is_stopped_and_its_work_kept(desk):
    model = Script(uses("edit", **EDIT), uses("read", path="a.py"))
    assert "repeating" in desk.solve(model).summary
    assert (len(model.requests), desk.read("a.py")) == (1 + MOST_REPEATS, FIXED)


def test_one_call_may_be_repeated_while_its_result_changes(desk):
    count = uses("run", command="echo x >> log; wc -l < log")
    assert desk.solve(Script(*[count] * 2 * MOST_REPEATS, "Done.")).summary == "Done."


def test_a_cut_off_call_is_never_carried_out(desk):
    attempt = desk.solve(Script(says("", tool("write", path="a.py", content="de"), cut_off=True)))
    assert attempt.cut_off
    assert desk.read("a.py") == CODE


def test_a_role_narrows_the_tools(desk):
    model = Script(uses("run", command="true"), uses("edit", **EDIT), fenced(FIXED))
    desk.solve(model, tools=("read",))
    assert [offered.name for offered in model.requests[0].tools] == ["read", "give_up", "ask"]
    assert (desk.commands, desk.read("a.py")) == ([], CODE)


def test_giving_up_at_the_first_failure_is_sent_back_once(desk):
    model = Script(uses("read", path="b.py"), uses("give_up", reason="No such file."))
    attempt = desk.solve(model)
    assert (attempt.gave_up, attempt.summary, len(model.requests)) == (True, "No such file.", 3)
    assert "b.py cannot be read" in model.heard()
    assert desk.solve(Script(uses("give_up", reason="They contradict it."))).gave_up


def test_a_final_reply_is_applied_only_if_nothing_was_edited(desk):
    typed = "Here:\n" + fenced("def add(a, b):\n    return a * b\n")
    desk.solve(Script(uses("edit", **EDIT), typed))
    assert desk.read("a.py") == FIXED
    desk.solve(Script(typed))
    assert desk.read("a.py") == CODE.replace("a - b", "a * b")


def test_a_final_reply_can_create_the_file_that_it_names(desk):
    desk.solve(Script("**b.py**\n" + fenced("def two():\n    return 2\n")))
    assert (desk.read("a.py"), desk.read("b.py")) == (CODE, "def two():\n    return 2\n")


@pytest.mark.parametrize(
    "reply",
    [
        "All done and committed.",
        "In a.py, try:\n" + fenced("print(add(1, 2))\n"),
        "Run a.py:\n" + fenced("python a.py\n", "bash"),
        "```python\ndef add(a, b):\n    return a",
    ],
)
def test_a_snippet_in_a_final_reply_changes_nothing(desk, reply):
    desk.solve(Script(reply), "add() is wrong")
    assert desk.read("a.py") == CODE


def test_the_engines_errors_pass_through(desk):
    with pytest.raises(OverBudget):
        desk.solve(Script(uses("list"), OverBudget("Spent")))


@given(st.text(max_size=60), st.text(max_size=20).filter(lambda text: not set(text) & set("<{[")))
def test_a_call_in_text_keeps_its_arguments(content, chatter):
    arguments = {"path": "a", "content": content + "\n<tool_response> Observation:"}
    text = f"{chatter}<tool_call>{json.dumps({'name': 'write', 'arguments': arguments})}"
    assert [json.loads(call.arguments) for call in calls_in(text, NAMES)] == [arguments]


@given(st.sampled_from(list(MARKUP.values())), st.integers(0, 300))
def test_markup_cut_anywhere_gives_the_whole_call_or_none(markup, cut):
    assert before_results(markup[:cut]) == markup[:cut]
    for call in calls_in(markup[:cut], NAMES):
        assert call.name == "edit"
        assert "a + b" in call.arguments


VALUES = st.recursive(
    st.none()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=8)
    | st.just("a.py"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["old", "new"]), inner),
    max_leaves=4,
)
KEYS = st.sampled_from(["path", "start", "end", "text", "hunks", "content", "old", "new"])


@given(
    st.sampled_from([name for name in NAMES if name != "run"]),
    st.dictionaries(KEYS, VALUES).map(json.dumps) | st.text(max_size=10),
)
def test_any_arguments_get_a_short_answer(desk, name, arguments):
    outcome = Toolbox(desk, None, 2000).use(ToolCall("1", name, arguments))
    assert 0 < len(outcome.text.encode()) < 10_000
