"""What keeps large projects and long journals quick, held by counting work, never by timing it."""

import cProfile
import pstats
import subprocess
from collections import Counter

import pytest

from arena.agents.editing.files import CheckoutFiles
from arena.engine.storage.run_store import RunStore
from benchmarks.scale_data import fill_journal, fill_project
from tests.support.cast import FIX, Writer, run
from tests.support.project import Repo

FEW, MANY = 50, 1050


def python_calls(work):
    profile = cProfile.Profile(builtins=False)
    profile.runcall(work)
    return pstats.Stats(profile).total_calls


@pytest.fixture(scope="module")
def projects(tmp_path_factory):
    repos = [Repo(tmp_path_factory.mktemp("files")) for _ in (FEW, MANY)]
    for repo, count in zip(repos, (FEW, MANY), strict=True):
        fill_project(repo, count)
    return repos


def test_more_files_cost_no_more_git_calls_and_few_python_calls(projects, monkeypatch):
    real, asked = subprocess.run, Counter()

    def counting(words, **options):
        asked[words[3] if words[0] == "git" else words[0]] += 1
        return real(words, **options)

    def work(repo):
        asked.clear()
        repo.write({"notes.txt": "An edit, so that the baseline is run."})
        assert run(repo, Writer(FIX)).status == "approved"

    for repo in projects:
        run(repo, Writer(FIX))
    monkeypatch.setattr(subprocess, "run", counting)
    (few, git_few), (many, git_many) = (
        (python_calls(lambda repo=repo: work(repo)), asked.copy()) for repo in projects
    )
    # The one search is for variables that the failing baseline may lack. No round makes any.
    assert git_few == git_many and git_many.total() <= 60 and git_many["grep"] <= 1
    assert (many - few) / (MANY - FEW) < 20


def test_a_later_checkout_writes_only_the_files_that_differ(projects, home):
    def stamps():
        files = (path for path in home.rglob("check000/tree/**/*.py"))
        return {path: path.stat().st_ctime_ns for path in files}

    run(projects[0], Writer(FIX))
    before = stamps()
    run(projects[0], Writer({"stats.py": FIX["stats.py"] + "\n"}))
    assert len(before) > 40
    assert [path.name for path, stamp in stamps().items() if stamp != before[path]] == ["stats.py"]


def test_a_search_decodes_only_the_files_that_may_hold_its_text(projects, monkeypatch):
    files, read = CheckoutFiles(projects[1].path), []
    monkeypatch.setattr(
        files, "read", lambda name: read.append(name) or CheckoutFiles.read(files, name)
    )
    assert [name for name, _ in files.holding("median")] == read == ["stats.py", "test_stats.py"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("wanted", ["median", "中位数"])
def test_a_search_finds_text_however_it_is_saved(tmp_path, encoding, wanted):
    (tmp_path / "a.txt").write_bytes("The MEDIAN 就是中位数\r\n".encode(encoding))
    (tmp_path / "b.txt").write_bytes("The mean 就是平均数\r\n".encode(encoding))
    assert [name for name, _ in CheckoutFiles(tmp_path).holding(wanted)] == ["a.txt"]


def test_list_and_show_take_no_more_database_steps_over_more_runs(tmp_path):
    def steps(count):
        repo, taken = Repo(tmp_path / str(count)), []
        fill_journal(repo, count)
        with RunStore.open(repo.path) as archive:
            journal = archive.journal
            assert len(chains := journal.chains()) == count and journal.audit(chains[0]) is None
            journal.database._connection.set_progress_handler(lambda: taken.append(1), 1)
            newest, *_ = journal.summaries(10)
            assert archive.result("last") == archive.result(newest.run[:10])
        return len(taken)

    # Where an id lies in the index is worth a few steps; a scan would take hundreds more.
    assert steps(300) <= steps(20) + 50
