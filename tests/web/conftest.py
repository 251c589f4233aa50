import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.project import Repo
from tests.web import stage


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """One project with a finished run, and the home whose key signed it. Tests get copies."""
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ARENA_HOME", str(folder / "home"))
        return folder, stage.mended(Repo(folder / "project").with_median())


@pytest.fixture
def run(finished, repo, home):
    folder, run = finished
    shutil.rmtree(repo.path)
    shutil.copytree(folder / "project", repo.path, symlinks=True)
    shutil.copytree(folder / "home", home, dirs_exist_ok=True)
    return run


@pytest.fixture
def board(repo, run):
    with stage.Board(repo) as board:
        yield board


@pytest.fixture
def empty_board(repo):
    repo.commit({"README": "A project.\n"})
    with stage.Board(repo) as board:
        yield board


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=stage.PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def tab(browser):
    """A page on which a script's error, or anything that the policy blocks, fails the test."""
    context, errors = browser.new_context(locale="en-GB", reduced_motion="reduce"), []
    context.set_default_timeout(stage.PATIENCE * 1000)
    page = context.new_page()
    page.on("pageerror", lambda error: errors.append(error.message))
    page.on("console", lambda said: "Security Policy" in said.text and errors.append(said.text))
    yield page
    context.close()
    assert not errors
