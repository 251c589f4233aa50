"""Libraries written for other tools, from a folder, an archive or a git URL."""

import io
import shutil
import tarfile
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from arena.core.errors import UsageError
from arena.core.text import estimate_tokens
from arena.roles.expertise import expertise
from arena.roles.importing.adding import add, remove
from arena.settings import Home
from tests.roles.samples import CRAFTS, ODD, ODD_IDS, added, folder, library, role, savings
from tests.support.project import Repo


def add_words(source, **options):
    return add(Home.find(), str(source), words_only=True, **options)


@pytest.mark.parametrize("form", ["folder", "zip", "gztar", "git", "bare"])
def test_every_source_gives_the_same_roles_and_nothing_else(tmp_path, form):
    repo = Repo(tmp_path / "odd")
    repo.commit(ODD)
    if form == "bare":
        repo.git("clone", "--bare", ".", "../odd.git")
    sources = {"folder": repo.path, "git": repo.path.as_uri(), "bare": tmp_path / "odd.git"}
    result = add_words(sources.get(form) or shutil.make_archive(repo.path, form, tmp_path, "odd"))
    assert (result.library, result.skipped) == ("odd", ())
    assert set(library().imported) == {f"odd/{id}" for id in ODD_IDS}
    assert not repo.git("status", "--porcelain")


def test_a_package_is_named_by_its_manifest_and_subagents_by_their_project(tmp_path):
    folder(tmp_path / "package", {"package.json": '{"name": "team-zh"}', **CRAFTS})
    archive = shutil.make_archive(tmp_path / "download", "gztar", tmp_path, "package")
    assert add_words(archive).library == "team-zh"
    shop = folder(tmp_path / "shop", {".claude/agents/tester.md": role("tester", "Tests")})
    assert add_words(shop / ".claude" / "agents").library == "shop"
    assert add_words(shop).replaced


def test_imported_text_stays_text_inside_arenas_contract(tmp_path):
    roles = added(tmp_path / "odd", ODD)
    release, prompt = roles.get("release"), roles.prompt("release")
    assert (release.name, release.description) == (
        "CI/CD & Release",
        "Ships builds: fast, and often",
    )
    assert prompt.endswith("Use {{ secret }}, {% raw %} and ${HOME}.\n\n---\n\nAfter the rule.")
    assert prompt.index("Never weaken a test") < prompt.index("## Expertise")


def test_imported_tools_only_narrow(tmp_path):
    roles = added(tmp_path / "odd", ODD)
    assert roles.get("one/debugger").tools == ("read", "search")
    assert roles.get("reality-checker+two/debugger").tools == ("read", "run")
    with pytest.raises(UsageError, match="odd/one/debugger, odd/two/debugger"):
        roles.get("debugger")


@pytest.mark.parametrize(
    ("listed", "tools"),
    [
        ("['search', 'edit/editFiles']", ("read", "search", "edit")),
        ("[read_file, search_file_content, run_shell_command]", ("read", "search", "run")),
        ("Read, TodoWrite, WebSearch, mcp__db__write, Bash(git log:*)", ("read",)),
        ("\n  bash: false\n  read: true", ("read", "search", "edit")),
        ("[figma, githubRepo]", None),
        ("['*']", None),
    ],
)
def test_other_programs_names_for_tools_are_understood(tmp_path, listed, tools):
    roles = added(tmp_path / "one", {"a.md": role("A", "Works", extra=f"tools: {listed}\n")})
    assert roles.get("a").tools == tools


def test_one_long_part_does_not_crowd_out_the_rest(tmp_path):
    body = f"## Identity\n{'You are witty. ' * 900}\n## Critical rules\nNever lock a table."
    roles = added(tmp_path / "long", {"dba.md": role("DBA", "Tunes databases", body)})
    prompt = roles.prompt("coder+dba", max_tokens=600)
    assert estimate_tokens(prompt) <= 600
    assert "Never lock a table." in prompt and "Never weaken a test" in prompt


@given(
    st.lists(st.sampled_from(["## Rules\n", "```\n", "Go on. ", "中文。", "\n", "x" * 90])),
    st.integers(0, 150),
)
def test_expertise_never_exceeds_its_room(pieces, tokens):
    assert estimate_tokens(expertise("DBA", "Tunes it.", "".join(pieces), tokens)) <= tokens


@pytest.mark.parametrize("saved", savings(CRAFTS["finance/tax-adviser.md"]))
def test_a_role_reads_the_same_however_it_was_saved(tmp_path, saved):
    found = added(tmp_path / "one", {"tax.md": saved}).imported["one/tax"]
    assert (found.name, found.language) == ("税务顾问", "zh")


def test_one_unreadable_role_is_reported_and_the_rest_added(tmp_path):
    bad = role("Bad", "Broken", extra="tools: [Read\n")
    result = add_words(folder(tmp_path / "crafts", {**CRAFTS, "bad.md": bad}))
    assert result.roles == len(CRAFTS) and result.skipped[0].startswith("bad.md:4: ")


def test_a_link_brings_in_no_file(tmp_path):
    crafts = folder(tmp_path / "crafts", CRAFTS)
    (crafts / "link.md").symlink_to(folder(tmp_path, {"own.md": role("A", "B")}) / "own.md")
    assert add_words(crafts).roles == len(CRAFTS)


def test_adding_again_replaces_but_a_namesake_does_not(tmp_path):
    assert not add_words(folder(tmp_path / "a" / "agents", CRAFTS)).replaced
    assert add_words(tmp_path / "a" / "agents").replaced
    assert add_words(folder(tmp_path / "b" / "agents", ODD)).library == "agents-2"
    remove(Home.find(), "agents")
    assert list(library().libraries) == ["agents-2"]
    with pytest.raises(UsageError, match="Choose from agents-2"):
        remove(Home.find(), "..")


def test_a_bad_source_is_explained_and_what_was_there_stays(tmp_path):
    added(tmp_path / "crafts", CRAFTS)
    folder(tmp_path, {"empty/notes.md": "# Notes", "cut.tgz": b"\x1f\x8b\x08\x00"})
    with zipfile.ZipFile(tmp_path / "climb.zip", "w") as zipped:
        zipped.writestr("../up.md", role("A", "B"))
    with tarfile.open(tmp_path / "root.tar", "w") as tar:
        tar.addfile(tarfile.TarInfo(f"{tmp_path}/up.md"), io.BytesIO())
    for source, message in {
        tmp_path / "absent": "There is no folder or file",
        tmp_path / "empty": "There are no roles",
        tmp_path / "cut.tgz": "damaged",
        tmp_path / "climb.zip": "leads outside",
        tmp_path / "root.tar": "leads outside",
        (tmp_path / "absent").as_uri(): "Check the URL",
    }.items():
        with pytest.raises(UsageError, match=message):
            add_words(source, name="crafts")
    assert len(library().imported) == len(CRAFTS) and not list(tmp_path.rglob("up.md"))


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_a_zip_that_does_not_name_its_encoding_keeps_chinese_names(tmp_path, encoding):
    name, file = "前端开发".encode(encoding), tmp_path / "team.zip"
    with zipfile.ZipFile(file, "w") as zipped:
        zipped.writestr("X" * len(name) + ".md", role("A", "B"))
    file.write_bytes(file.read_bytes().replace(b"X" * len(name), name))
    add_words(file)
    assert list(library().imported) == ["team/前端开发"]
