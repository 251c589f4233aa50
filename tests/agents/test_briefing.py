import pytest

from arena.core.evidence import CheckRun
from tests.agents.stage import Folder, Script

TEST = "from shop import price, tax\n\n\ndef test_total():\n    assert price.total([1]) == 1\n"
PROJECT = {
    "shop/price.py": "def total(items):\n    return 0  # PRICE\n",
    "shop/tax.py": "def rate():\n    return 0  # TAX\n",
    "old/total.py": "def other():\n    return 0  # OLD\n",
    "tests/test_price.py": TEST,
    "notes.md": "```\nNOTES\n```\n",
}
MARKS = ("PRICE", "TAX", "OLD", "NOTES")


def failing(output=""):
    tests = {"tests/test_price.py::test_total": "failed"}
    return (CheckRun(command="pytest", tree="t", passed=False, tests=tests, output=output),)


def first_request(tmp_path, task="Mend it.", project=PROJECT, **brief):
    model = Script("Done.")
    Folder(tmp_path, project).solve(model, task, **brief)
    return model.requests[0]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ({}, []),
        ({"task": "Shorten notes.md, and write new.md."}, ["NOTES"]),
        ({"files": ("shop/tax.py", "absent.py")}, ["TAX"]),
        ({"checks": failing()}, ["PRICE"]),
        ({"checks": failing("shop/tax.py:2: in rate")}, ["PRICE", "TAX"]),
        ({"checks": failing(), "tools": ("search", "edit")}, []),
    ],
)
def test_only_files_that_the_work_points_at_are_shown(tmp_path, given, shown):
    text = first_request(tmp_path, **given).messages[-1].text
    assert [mark for mark in MARKS if mark in text] == shown


def test_a_shown_file_cannot_end_its_own_fence(tmp_path):
    text = first_request(tmp_path, "Shorten notes.md.").messages[-1].text
    assert text.endswith("````\n```\nNOTES\n```\n````")


def test_few_and_short_files_are_shown(tmp_path):
    files = {"long.py": "x = 1\n" * 5000} | {f"m{n}.py": "SHORT = 1\n" for n in range(9)}
    text = first_request(tmp_path, f"Tidy {' '.join(files)}", files).messages[-1].text
    assert (text.count("SHORT"), text.count("x = 1")) == (3, 0)


def test_a_link_out_of_the_project_is_not_shown(tmp_path):
    (tmp_path / "secret").write_text("SECRET")
    (tmp_path / "project").mkdir()
    (tmp_path / "project/link.py").symlink_to(tmp_path / "secret")
    text = first_request(tmp_path / "project", "Mend link.py.").messages[-1].text
    assert "link.py\n" in text and "SECRET" not in text


@pytest.mark.parametrize(("count", "is_offered"), [(5, False), (200, True)])
def test_list_is_offered_where_the_first_message_cannot_name_every_file(
    tmp_path, count, is_offered
):
    request = first_request(tmp_path, project={f"a/m{n}.py": "x = 1\n" for n in range(count)})
    assert ("list" in [tool.name for tool in request.tools]) is is_offered
