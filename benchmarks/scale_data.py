"""Large projects and long journals, made once and kept for the next measurement."""

import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from arena.engine.storage.run_store import RunStore
from arena.journal.chain import Head, Link
from arena.journal.database import Execute
from arena.journal.log import read_links
from arena.journal.views import summary
from tests.support.cast import QUICK, UNIT_TESTS, company, project
from tests.support.project import BUGGY, TASK, Repo
from tests.support.scripted import Scripted

_IN_A_FOLDER = 20
_FUNCTION = "def scale_{n}_{k}(values):\n    return [value * {k} + {n} for value in values]\n\n\n"
_TEST = "def test_scale_{n}_{k}():\n    assert scale_{n}_{k}([0]) == [{n}]\n\n\n"


def kept(path: Path, make: Callable[[Repo], None]) -> Repo:
    """What an interrupted benchmark left half made is made again."""
    finished = path.with_suffix(".done")
    if not finished.exists():
        shutil.rmtree(path, ignore_errors=True)
        make(Repo(path))
        finished.touch()
    return Repo(path, git=False)


def fill_project(repo: Repo, count: int) -> None:
    """One commit, packed as after a clone, around the usual failing test."""
    stream = ["commit refs/heads/main\ncommitter test <test@example.invalid> 1 +0000\ndata 0\n"]
    stream += [f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in files(count)]
    importing = ["git", "fast-import", "--quiet"]
    subprocess.run(importing, cwd=repo.path, input="".join(stream).encode(), check=True)
    repo.git("read-tree", "--reset", "-u", "HEAD")
    # Git reads again each file that is as young as the index, until its first `git status`.
    time.sleep(1)
    repo.git("status")


def files(count: int) -> Iterator[tuple[str, str]]:
    """Of ten files, seven are source, two are tests and one is a document. No two are alike."""
    fixed = {
        "stats.py": BUGGY,
        "test_stats.py": UNIT_TESTS,
        ".gitignore": "*.log\nbuild/\n",
        ".gitattributes": "* text=auto\n",
    }
    yield from fixed.items()
    for n in range(count - len(fixed)):
        top, kind, number = "src", "module_{}.py", n // (10 * _IN_A_FOLDER)
        text, folder = _FUNCTION, n // _IN_A_FOLDER % 10
        if folder in (7, 8):
            top, kind, text = "tests", "test_module_{}.py", _TEST
        elif folder == 9:
            top, kind = "docs", "page_{}.md"
        name = f"{top}/package_{number}/part_{folder}/{kind.format(n)}"
        yield name, "".join(text.format(n=n, k=k) for k in range(12))


def fill_journal(repo: Repo, count: int) -> None:
    """One real run and its copies, each with a signed chain, a summary and a folder of its own."""
    with Scripted(company()) as server:
        assert project(repo).arena("run", TASK, "--check", QUICK, *server.flags).status == 0
    with RunStore.open(repo.path) as run_store:
        journal = run_store.journal
        [row] = journal.summaries()
        links = read_links(journal.database.query, row.run)

        def fill(execute: Execute) -> None:
            for number in range(1, count):
                # Real ids are random, so their rows lie all over an index.
                run = f"{number * 0x9E3779B97F4B % 16**12:012x}"
                head = _copy_chain(execute, links, run, earlier=number).signed(journal.keys)
                execute("INSERT INTO heads VALUES (?, ?, ?, ?, ?)", *head)
                kind = ("code", "writing", "design")[number % 3]
                copy = replace(row, run=run, started=row.started - number, kind=kind)
                summary.store(execute, copy)
                run_store.project.run_folder(run).mkdir()

        journal.database.query("PRAGMA cache_size = -500000")
        journal.database.transaction(fill)


def _copy_chain(execute: Execute, links: list[Link], run: str, earlier: int) -> Head:
    previous = ""
    for old in links:
        link = old._replace(run=run, time=old.time - earlier, data=old.data.replace(old.run, run))
        previous = link.digest(previous)
        execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)", *link[:-1], previous)
    return Head(run, len(links), previous)
