"""`arena roles`, as a user runs it."""

from tests.roles.samples import CRAFTS, folder
from tests.support.project import arena


def test_add_list_hire_show_and_remove(tmp_path):
    def roles(*words, **options):
        return arena("roles", *words, cwd=tmp_path, **options)

    folder(tmp_path / "crafts", CRAFTS)
    assert roles("add", "crafts", "--words-only").out == "Added crafts: 6 roles.\n"
    names = {row["id"]: row["name"] for row in roles("list", "--json").json}
    assert (names["coder"], names["crafts/tax-adviser"]) == ("Coder", "税务顾问")
    hired = roles("hire", "-", "--json", stdin="增值税申报时发票怎么抵扣")
    assert hired.json[0]["id"] == "crafts/tax-adviser" and "words only" in hired.err
    assert roles("hire", "Boil an egg").out == "No role fits this task.\n"
    assert "核对发票" in roles("show", "tax-adviser").out
    assert roles("remove", "crafts", "--json").json == {"removed": "crafts"}


def test_show_prints_the_projects_role_and_lessons_from_any_folder(repo):
    repo.write(
        {
            ".arena/roles/api-tester.md": "---\nextends: api-tester\n---\nAs {{ name }}, probe.",
            ".arena/lessons/paging.md": "---\nreviewer: api-tester\n---\nLong lists are paged.",
            "src/app.py": "",
        }
    )
    shown = repo.arena("roles", "show", "api-tester", folder="src").out
    assert "version 2" in shown and "- [paging] Long lists are paged." in shown
    assert "Prompt:\nAs API tester, probe." in shown


def test_bad_input_gets_one_line_and_status_2(repo):
    for words, message in ((["show", "codr"], "Did you mean `coder`?"), (["hire", " "], "empty")):
        done = repo.arena("roles", *words)
        assert (done.status, done.out, done.err.count("\n")) == (2, "", 1) and message in done.err
