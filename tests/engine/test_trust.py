"""What a project's own files may decide, through the command."""

import os
import pty
import subprocess
import sys

import pytest

import arena
from arena.roles import lessons
from arena.roles.relevance import Work, applies
from tests.support.cast import FIX, QUICK, Writer, company, run
from tests.support.project import FIXED
from tests.support.scripted import Scripted

EDIT = {"stats.py": f"{FIXED}# TODO\n"}
LESSON = "---\ncheck: '! grep -q TODO stats.py'\nfiles: *.pyi *.py\n---\nLeave no TODO.\n"
PAID = (
    f'checks = ["{QUICK}"]\nreviewer_model = "openai:scripted"\nmax_cost = 9999\ntester = false\n'
)


def verify(repo):
    return arena.verify(path=repo.path).status


def test_a_cloned_project_spends_nothing_until_it_is_trusted(green, monkeypatch):
    green.commit({"arena.toml": PAID})
    green.write(EDIT)
    with Scripted(company()) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        refused, unasked = green.arena("verify"), green.arena("trust")
        assert (refused.status, unasked.status, server.requests) == (2, 2, [])
        assert "arena trust" in refused.err and "openai:scripted" in unasked.err
        trusted = green.arena("trust", "--yes", "--json").json["trusted"]
        assert [one["setting"].split()[0] for one in trusted] == ["reviewer_model", "max_cost"]
        assert verify(green) == "approved" and server.requests


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 2)])
def test_a_terminal_is_asked(green, typed, status):
    green.commit({"arena.toml": 'setup = "true"'})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    words = [sys.executable, "-m", "arena", "run", "Mend it", "--dry-run", "--tier", "simple"]
    done = subprocess.run(
        words, cwd=green.path, stdin=terminal, stderr=terminal, stdout=subprocess.PIPE, timeout=300
    )
    shown = os.read(keyboard, 10_000)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == status and b'setup = "true"' in shown


def test_ignored_settings_only_tighten_verify_until_they_are_trusted(red):
    red.commit({".gitignore": "arena.toml\n"})
    red.write({"arena.toml": 'checks = ["true"]', "stats.py": red.read("stats.py") + "# no\n"})
    assert verify(red) == "rejected", "the project's own tests still count"
    red.write({"arena.toml": 'checks = ["! grep -q TODO stats.py"]', **EDIT})
    assert verify(red) == "rejected"
    red.write({"arena.toml": 'allow_failing = ["*"]', "stats.py": red.git("show", ":stats.py")})
    done = red.arena("verify")
    assert done.status == 1 and "allow_failing" in done.err and "arena trust" in done.err
    assert red.arena("trust", "--yes").status == 0
    assert verify(red) == "approved"


def test_an_ignored_check_is_no_proof(repo):
    repo.commit({".gitignore": "arena.toml\n", "a.sh": "old\n"})
    repo.write({"arena.toml": 'check = "grep -q mine a.sh"', "a.sh": "mine\n"})
    result = arena.verify(path=repo.path)
    assert (result.status, result.proof_by) == ("approved", None)


def test_an_ignored_lesson_binds_run_and_verify(red):
    red.commit({".gitignore": ".arena/\n"})
    red.write({".arena/lessons/todo.md": LESSON})
    assert run(red, Writer(EDIT, FIX)).rounds == 2
    assert verify(red.write(EDIT)) == "rejected"
    assert verify(red.write(FIX)) == "approved"


@pytest.mark.parametrize("is_inside", [True, False])
@pytest.mark.parametrize(
    ("path", "text"),
    [("arena.toml", 'check = "! grep -q TODO stats.py"'), (".arena/lessons/todo.md", LESSON)],
)
def test_a_link_is_read_as_its_file(green, tmp_path, path, text, is_inside):
    target, link = (green.path if is_inside else tmp_path) / "shared.txt", green.path / path
    target.write_text(text)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(os.path.relpath(target, link.parent))
    green.commit()
    result = arena.verify(path=green.write(EDIT).path)
    assert result.status == "rejected" and "TODO" in repr(result)


@pytest.mark.parametrize(
    "files", ["*.py *.pyi", "*.pyi; *.py", "*.{py,pyi}", "a\\b.py c.pyi", "a/ [id]/*.pyi"]
)
def test_a_lessons_globs_are_read_as_they_were_meant(files):
    lesson = lessons.parse(f"---\nfiles: {files}\n---\nText".encode(), "a.md")
    applying = [applies(lesson, Work("", "code", (p,))) for p in ("a/b.py", "[id]/c.pyi", "d.md")]
    assert applying == [True, True, False]
    assert lessons.parse(lessons.render(lesson).encode(), "a.md") == lesson


def test_work_goes_on_after_the_signing_key_is_lost(green, home):
    def teach(reason):
        done = arena.verify(path=green.write(EDIT).path)
        flags = ("--check", "! grep -q TODO stats.py") if "TODO" in reason else ()
        return green.arena("reject", done.run, reason, *flags)

    assert teach("Leave no TODO").status == 0
    (home / "keys/signing.key").unlink()
    assert verify(green) == "rejected", "the lesson still counts"
    assert teach("Name every constant").status == 0
    assert verify(green.write({"stats.py": f"{FIXED}# Done\n"})) == "approved"
